// What chat templates leave in a reply's text: reasoning between tags, and the token that ends a turn.

const END_TOKEN = /(?:<[|｜][\w▁]{1,30}[|｜]>|<\/s>|<end_of_turn>|<turn\|>|<eos>|<\/?seed:eos>)$/;

const THOUGHT = "(think|thinking|thought|reasoning)";
/** How reasoning opens at the start of a reply, and what then closes it. */
const CHANNELS: [opening: RegExp, closing: (name: string) => RegExp][] = [
  // <think>, <seed:think>, [THINK], ◁think▷, <|START_THINKING|>, <|begin_of_thought|> and their like.
  [
    new RegExp(`^(?:<[|｜]?(?:\\w{1,10}:|(?:begin|start)_(?:of_)?)?|◁|\\[(?=THINK\\]))${THOUGHT}[|｜]?[>▷\\]]`, "i"),
    (name) => new RegExp(`[<◁[][|｜]?(?:/(?:\\w{1,10}:)?|end_(?:of_)?)${name}[|｜]?[>▷\\]]`, "i"),
  ],
  // Gemma.
  [/^<\|channel>(?:thought)?/, () => /<channel\|>/],
  // gpt-oss, with its tokens and without.
  [
    /^(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>/,
    () => /<\|end\|>|(?=<\|start\|>assistant|<\|channel\|>)/,
  ],
  [
    /^analysis(?=(?:We|The|User|Need|I) |\S[\s\S]*assistant(?:final|commentary))/,
    () => /(?=assistant(?:final|commentary))/,
  ],
];
const MAX_CHANNELS = 8;
/** Some templates write the opening themselves. */
const LONE_CLOSING = /<\/(?:\w{1,10}:)?think>|<channel\|>|<\|end\|>(?=<\|start\|>assistant)/;
const ANSWER_OPENING =
  /^(?:(?:<\|start\|>assistant)?<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>|assistantfinal|<\|(?:begin_of_solution|START_RESPONSE)\|>)/;

export interface SplitReply {
  reasoning: string;
  text: string;
  /** Where the text began in the reply, if only a closing tag marked the reasoning. */
  lone?: number;
}

export function withoutEndTokens(reply: string): string {
  let text = reply.trim();
  for (let round = 0; round < 4; round++) {
    const token = END_TOKEN.exec(text.slice(-40));
    if (!token || (token[0] === "</s>" && text.includes("<s>"))) break;
    text = text.slice(0, -token[0].length).trimEnd();
  }
  return text;
}

/** Reasoning that was never closed takes the whole reply, and leaves no text. */
export function splitReasoning(reply: string): SplitReply {
  const thoughts: string[] = [];
  let text = reply.trimStart();
  while (thoughts.length < MAX_CHANNELS) {
    const channel = leadingChannel(text);
    if (!channel) break;
    thoughts.push(channel.reasoning);
    text = channel.text;
  }
  const split = thoughts.length > 0 ? { reasoning: thoughts.join("\n\n").trim(), text } : beforeLoneClosing(reply);
  const opening = ANSWER_OPENING.exec(split.text)?.[0];
  return opening ? { ...split, text: split.text.slice(opening.length).trim() } : split;
}

function leadingChannel(text: string): SplitReply | undefined {
  for (const [opening, closingOf] of CHANNELS) {
    const [opener, name = ""] = opening.exec(text) ?? [];
    if (opener === undefined) continue;
    const rest = text.slice(opener.length);
    const closer = closingOf(name).exec(rest);
    if (!closer) return { reasoning: rest.trim(), text: "" };
    return { reasoning: rest.slice(0, closer.index).trim(), text: rest.slice(closer.index + closer[0].length).trim() };
  }
  return undefined;
}

/** A tag in the middle of a sentence, or in a code fence, is only talked about. */
function beforeLoneClosing(reply: string): SplitReply {
  const closer = LONE_CLOSING.exec(reply);
  const before = reply.slice(0, closer?.index);
  if (!closer || /think>|<\|channel\|?>/.test(before)) return { reasoning: "", text: reply };
  const lone = closer.index + closer[0].length;
  const isMentioned = /[^\n]/.test(before.slice(-1)) && /[ `"'.,)\\]/.test(reply.charAt(lone));
  const isFenced = before.split("\n```").length % 2 === 0 && reply.includes("\n```", lone);
  if (isMentioned || isFenced) return { reasoning: "", text: reply };
  return { reasoning: before.trim(), text: reply.slice(lone).trim(), lone };
}

/** Breaks up the control tokens in a text, with which it could open a turn of its own on a local server. */
export function withoutControlTokens(text: string): string {
  return text.replace(
    /<(?=[|｜][\w▁]{1,30}[|｜]?>|(?:start|end)_of_turn>|\/tool_response>|\w{1,30}\|>)|\[(?=\/?(?:INST|TOOL_RESULTS|TOOL_CALLS)\])/g,
    "$& ",
  );
}
