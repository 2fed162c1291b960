// A reply in the model's own call format: the grammar that it is written under, and how it is read.

import type { Constraint, ModelCall, ModelRequest, Reply } from "../../core/contracts/model.ts";
import type { CallFormat } from "./format.ts";
import { either, Grammar, inClass, repeat } from "./schema-grammar.ts";

/** Prose may hold anything but this many characters of a call's opening. */
const OPENING_CHARS = 10;

const openingOf = ({ open }: CallFormat): string => open.slice(0, OPENING_CHARS);

/** The request as the model is to see it. */
export function asSeen<Request extends ModelRequest>(request: Request): Request {
  const text = request.constraint?.codeBlock?.request;
  return text
    ? { ...request, system: "", messages: [{ role: "user", text }], tools: [], examples: undefined }
    : request;
}

/** Has the model go on from `begun` under `grammar`, for at most `limit` tokens, and gives only what it adds. */
export type Write = (
  part: { begun: string; grammar?: string; stop?: string[]; limit?: number },
  call: ModelCall,
) => Promise<Reply>;

/** A model that begins a call without its markup is stopped, and asked for the real one. */
const BARE_CALLS = ['```json\n{"name"', '\n\n{"name"'];

const FENCE = "```";
/** A thought about code that is longer than this is going round in circles. */
const TOKENS_BEFORE_CODE = 120;

type Offer = Pick<ModelRequest, "tools" | "constraint">;

/**
 * A model that may not stop when it wants to rambles on. So it may stop after its thought, and is then asked for the rest.
 */
export async function writeReply(offer: Offer, format: CallFormat, write: Write, call: ModelCall): Promise<Reply> {
  const { constraint } = offer;
  const quiet = withCallDeltas(call, format);
  if (constraint?.codeBlock) return writeCodeBlock(constraint, constraint.codeBlock, format, write, quiet);
  // An answer may hold such JSON.
  const stop = constraint && constraint.answer === undefined ? BARE_CALLS : undefined;
  const first = withCallRead(await write({ grammar: replyGrammar(offer, format), begun: "", stop }, quiet), format);
  const hasAnswered = constraint?.answer !== undefined && first.text.includes(constraint.answer);
  if (!constraint || first.calls || first.stop !== "end" || hasAnswered) return first;

  const gap = first.text.endsWith("\n") ? "" : "\n";
  quiet.onDelta?.("text", gap);
  const noThought = { constraint: { ...constraint, thought: { min: 0, max: 0 } } };
  const rest = await write({ grammar: replyGrammar(noThought, format), begun: first.text + gap }, quiet);
  return withCallRead({ ...rest, text: first.text + gap + rest.text, usage: usageOf(first, rest) }, format);
}

/** The usage of a reply that was written in two parts. The second part's prompt is not counted again. */
export const usageOf = ({ usage }: Reply, rest: Reply): Reply["usage"] =>
  usage && { ...usage, outputTokens: usage.outputTokens + (rest.usage?.outputTokens ?? 0) };

/** A thought, which ends where code or a call would begin, and then the block. The reply has it as an ordinary call. */
async function writeCodeBlock(
  { tools: [tool], thought: { opening = "" } }: Constraint,
  { heading, language, openings = [], input, field }: NonNullable<Constraint["codeBlock"]>,
  format: CallFormat,
  write: Write,
  call: ModelCall,
): Promise<Reply> {
  // After the paragraph that it was led into, a model returns to the thought that has already failed.
  const stop = [FENCE, openingOf(format), ...(opening ? ["\n\n"] : BARE_CALLS)];
  if (opening) call.onDelta?.("text", opening);
  const thought = await write({ begun: opening, stop, limit: TOKENS_BEFORE_CODE }, call);
  if (thought.stop !== "end" && thought.stop !== "length") return thought;
  const text = (opening + thought.text).trim();
  // Left to name the language and to begin as it likes, the model often writes a tool call into the block.
  const starts = openings.map((start) => JSON.stringify(start));
  const grammar = starts.length > 0 ? new Grammar().write(`${either(starts)} [^\\x00]*`) : undefined;
  const part = { begun: `${text}\n\n${heading}\n${FENCE}${language}\n`.trimStart(), stop: [`\n${FENCE}`] };
  const block = await write({ ...part, grammar }, { signal: call.signal });
  const code = block.text.startsWith(FENCE) ? "" : `${block.text}\n`;
  const reply = { ...block, text, usage: usageOf(thought, block) };
  if (block.stop !== "end") return reply;
  if (!code.trim()) return { ...reply, stop: "invalid", detail: "its code block was empty" };
  return { ...reply, calls: [{ name: tool?.name ?? "", arguments: JSON.stringify({ ...input, [field]: code }) }] };
}

/** Prose, and then at most one call. */
export function replyGrammar({ tools = [], constraint }: Offer, format: CallFormat): string {
  const grammar = new Grammar();
  const text = JSON.stringify;
  const prose = grammar.add(characterOutside(openingOf(format)));
  const choices = (constraint?.tools ?? tools).map(
    ({ name, input }) => `${text(name + format.between)} ${grammar.rule(input, input)}`,
  );
  const call = choices.length > 0 ? [`${text(format.open)} ${either(choices)} ${text(format.close)}`] : [];
  if (!constraint) return grammar.write(`${prose}* ${either([...call, '""'])}`);
  const { thought, answer } = constraint;
  const answering = answer === undefined ? [] : [`${text(answer)} ${prose}+`];
  const endings = either([...call, ...answering, ...(thought.max > 0 ? ['""'] : [])]);
  // llama.cpp limits how often one rule may repeat, so the characters are counted in tens.
  const tens = repeat(grammar.add(`${prose}{10}`), Math.floor(thought.min / 10), Math.floor(thought.max / 10) - 1);
  const characters = thought.max > 0 ? `${tens} ${prose}{0,10}` : "";
  return grammar.write(`${text(thought.opening ?? "")} ${characters} ${endings}`);
}

/** One character, or a few that begin like `opening` and then depart from it. */
function characterOutside(opening: string): string {
  const [first = "", ...rest] = opening;
  const departures = rest.reduceRight((further, character) => {
    const departure = `[^${inClass(first)}${inClass(character)}]`;
    return further ? `(${departure} | ${JSON.stringify(character)} ${further})` : departure;
  }, "");
  return `[^${inClass(first)}]${departures && ` | ${JSON.stringify(first)}+ ${departures}`}`;
}

/** Moves the call out of the text. Anything but one whole call stays text, for the protocol to judge. */
function withCallRead(reply: Reply, { open, between, close }: CallFormat): Reply {
  const text = reply.text.trimEnd();
  const start = text.indexOf(open);
  const nameEnd = text.indexOf(between, start + open.length);
  if (reply.stop !== "end" || start < 0 || nameEnd < 0 || !text.endsWith(close)) return reply;
  const name = text.slice(start + open.length, nameEnd);
  const input = text.slice(nameEnd + between.length, text.length - close.length);
  return { ...reply, text: text.slice(0, start), calls: [{ name, arguments: input }] };
}

/** Passes on the prose of a reply and its call's input as they are written, and none of the markup. */
function withCallDeltas(call: ModelCall, format: CallFormat): ModelCall {
  const { onDelta } = call;
  if (!onDelta) return call;
  const opening = openingOf(format);
  let held = "";
  let name: string | undefined;
  const showInput = (): void => {
    if (name === undefined) {
      const nameEnd = held.indexOf(format.between, format.open.length);
      if (nameEnd < 0) return;
      name = held.slice(format.open.length, nameEnd);
      held = held.slice(nameEnd + format.between.length);
    }
    // The last characters may be those that close the call.
    const safe = held.trimEnd().length - format.close.length;
    if (safe <= 0) return;
    onDelta("input", held.slice(0, safe), { index: 0, name });
    held = held.slice(safe);
  };
  return {
    ...call,
    onDelta(channel, delta) {
      if (channel !== "text") return onDelta(channel, delta);
      held += delta;
      if (name !== undefined) return showInput();
      let safe = 0;
      while (safe < held.length && !opening.startsWith(held.slice(safe, safe + opening.length))) safe++;
      if (safe > 0) onDelta(channel, held.slice(0, safe));
      held = held.slice(safe);
      if (held.startsWith(opening)) showInput();
    },
  };
}
