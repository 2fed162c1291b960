// What chat templates leave in a reply's text: reasoning between tags, and the token that ends a turn.

const END_TOKEN = /(?:<[|｜][\w▁]{1,30}[|｜]>|<\/s>|<end_of_turn>|<eos>)$/;
const OPENING = /^\s*(?:<(think|thinking|reasoning)>|\[THINK\])/i;
const LONE_CLOSING = "</think>";

export interface Parted {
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
export function partReasoning(reply: string): Parted {
  const opening = OPENING.exec(reply);
  if (opening) {
    const closing = opening[1] ? `</${opening[1]}>` : "[/THINK]";
    const end = reply.indexOf(closing);
    if (end < 0) return { reasoning: reply.slice(opening[0].length).trim(), text: "" };
    return { reasoning: reply.slice(opening[0].length, end).trim(), text: reply.slice(end + closing.length).trim() };
  }
  // Some templates write the opening tag themselves. A tag in the middle of a sentence is only talked about.
  const end = reply.indexOf(LONE_CLOSING);
  if (end < 0 || reply.lastIndexOf("<think>", end) >= 0) return { reasoning: "", text: reply };
  const lone = end + LONE_CLOSING.length;
  const isMentioned = /[^\n]/.test(reply.charAt(end - 1)) && /[ `"'.,)\\]/.test(reply.charAt(lone));
  if (isMentioned) return { reasoning: "", text: reply };
  return { reasoning: reply.slice(0, end).trim(), text: reply.slice(lone).trim(), lone };
}

/** Breaks up the control tokens in a tool's output, with which it could open a turn of its own on a local server. */
export function withoutControlTokens(text: string): string {
  return text.replace(
    /<(?=[|｜][\w▁]{1,30}[|｜]>|(?:start|end)_of_turn>|\/tool_response>)|\[(?=\/?(?:INST|TOOL_RESULTS|TOOL_CALLS)\])/g,
    "$& ",
  );
}
