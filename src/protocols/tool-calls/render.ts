// A step as provider messages. Whatever the model sent, every call has a legal name, an unused id, an object as its
// arguments, and exactly one result: one bad message in the history would make every later request fail.

import type { Message } from "../../core/contracts/model.ts";
import type { Turn } from "../../core/contracts/protocol.ts";
import { asText, isObject, type Json } from "../../core/json.ts";
import { withoutControlTokens } from "../reading/reasoning.ts";
import { FINISH, RELAY, type Toolbox } from "../reading/toolbox.ts";
import { NO_REPLY } from "../wording.ts";

export interface Setting {
  toolbox: Toolbox;
  mustFinish: boolean;
  /** The first letter of the ids that we make up, which keeps those of examples apart. */
  idPrefix: string;
}

export function renderStep(turn: Turn, setting: Setting): Message[] {
  const { step, own, problem } = turn;
  const sent = own?.reply.calls ?? [];
  const results = resultsOf(turn, sent.length, setting);
  // Signed reasoning goes back only with the very calls that it came with.
  const native = results.length === sent.length ? own?.reply.native : undefined;
  const carried = native === undefined ? {} : { native, ...(own?.rebased && { rebased: true as const }) };

  if (results.length === 0) {
    const text = own?.said ?? (step.answer === undefined ? step.thought : asText(step.answer));
    const reply: Message = text.trim()
      ? { role: "assistant", text, ...carried }
      : { role: "assistant", text: NO_REPLY };
    return problem === undefined ? [reply] : [reply, { role: "user", text: problem }];
  }

  const pairs = results.map(({ tool, input, text, images, isError }, index) => {
    const id = wireId(sent[index]?.id, turn.usedIds, setting.idPrefix);
    const { toolbox } = setting;
    const written = sent[index];
    const isRelayed = written ? toolbox.find(written.name).name === RELAY.name : toolbox.isRelayed(tool);
    const name = isRelayed ? RELAY.name : toolbox.alias(tool);
    const result: Message = { role: "tool", id, name, text: withoutControlTokens(text) };
    if (images?.length) result.images = images;
    if (isError) result.isError = true;
    return {
      call: { id, name, arguments: wireArguments(written?.arguments, isRelayed ? { name: tool, input } : input) },
      result,
    };
  });
  const calls = pairs.map(({ call }) => call);
  return [
    { role: "assistant", text: own?.said ?? step.thought, calls, ...carried },
    ...pairs.map(({ result }) => result),
  ];
}

/** A call of `finish` is no action, so its result is written here. */
function resultsOf({ step, results, problem }: Turn, sent: number, { mustFinish }: Setting): Turn["results"] {
  if (results.length > 0) return results;
  const count = sent || (mustFinish && step.answer !== undefined ? 1 : 0);
  const input = step.answer === undefined ? {} : { answer: step.answer };
  const result = { tool: FINISH, input, text: problem ?? "The answer was given.", isError: problem !== undefined };
  return Array.from({ length: count }, () => result);
}

/** Nine letters or digits is the one shape that every provider accepts. */
function wireId(own: string | undefined, used: Set<string>, prefix: string): string {
  let id = own !== undefined && /^[!-~]+$/.test(own) ? own : undefined;
  for (let n = used.size; id === undefined || used.has(id); n++) id = prefix + n.toString(36).padStart(8, "0");
  used.add(id);
  return id;
}

/** The model's own bytes where they are valid, since a server's cache holds those. */
function wireArguments(sent: string | undefined, input: Json): string {
  try {
    if (sent !== undefined && isObject(JSON.parse(sent))) return sent;
  } catch {
    // What we read from them stands in.
  }
  return JSON.stringify(isObject(input) ? input : {});
}
