// `code`: a thought, then one block of JavaScript in which the tools are functions.

import type { Message, Reply } from "../../core/contracts/model.ts";
import type { Protocol, Reading, Turn } from "../../core/contracts/protocol.ts";
import type { Prompt } from "../../core/record/events.ts";
import { codeOf } from "../../core/record/state.ts";
import { NO_OUTPUT } from "../../core/step/observe.ts";
import { fenced } from "../../text/fence.ts";
import { renderExamples } from "../examples.ts";
import { assistantMessage } from "../messages.ts";
import { splitReasoning, withoutControlTokens, withoutEndTokens } from "../reading/reasoning.ts";
import { systemPrompt } from "../wording.ts";
import { findBlock } from "./block.ts";
import { functionNames, writeSignatures, writeType } from "./signatures.ts";

/** The name that a script has as a call. It is no tool's. */
const SCRIPT = "script";
const STOP = { atFence: ["\n```\n"], later: ["\nObservation:"] };
const NOT_CLOSED =
  "The block has no closing fence, so it may have been cut off, and nothing ran. Send it whole, or a shorter one, and close it with ```.";
const NO_CODE =
  "The reply has no JavaScript block, so nothing ran. Write one that opens with ```js. To give the answer, call finish with it inside such a block.";

export const codeProtocol: Protocol = {
  prompt(brief) {
    const names = functionNames([...brief.tools, ...(brief.deferred ?? [])]);
    const finish = `// Ends the task with your answer.\nfunction finish(answer: ${brief.output ? writeType(brief.output) : "string"})`;
    const tools = ["Tools:", "```ts", ...writeSignatures(brief.tools, names), finish, "```"].join("\n");
    return {
      system: systemPrompt(brief, tools, brief.wording.code),
      examples: renderExamples(brief.examples, (turn) => render(turn, names)),
    };
  },

  render: (turn, prompt) => render(turn, functionNames(prompt.tools)),

  // The stop sequence also matches a fence that opens with no language, or one in a string. It may thus have
  // caused an unreadable reply, and is left out of the next request.
  request({ steps }, prompt) {
    const last = steps.at(-1);
    const wasUnreadable = last?.actions.length === 0 || last?.actions[0]?.observation?.error === "invalid";
    return wasUnreadable ? {} : { stop: stopsAtFence(prompt) ? STOP.atFence : STOP.later };
  },

  read,
};

/**
 * A server leaves out the stop sequence, and some hosted ones say that a reply ended where they cut it. So the closing
 * fence is the only proof that a block is whole. A local model reports truncation reliably, and stopping it early saves time.
 */
const stopsAtFence = ({ info }: Prompt): boolean => info.local === true;

function read(reply: Reply, prompt: Prompt): Reading {
  const { text, reasoning } = splitReasoning(withoutEndTokens(reply.text));
  const block = findBlock(text);
  const written = (block?.before ?? text).replace(/^\W{0,4}Thought\W{0,2}:\**|^Code:\s*$/gim, "").trim();
  const thought = written || reply.reasoning?.trim() || reasoning;
  const isWhole = block?.isClosed || stopsAtFence(prompt);
  const said = block && isWhole ? block.through : text;
  const spoken = said === reply.text ? { thought } : { thought, said };
  if (!block?.code.trim()) return { ...spoken, fault: NO_CODE };
  if (!isWhole) return { ...spoken, fault: NOT_CLOSED };
  return { ...spoken, calls: [{ tool: SCRIPT, input: { code: block.code }, script: true }] };
}

function render({ step, results, problem, own }: Turn, names: ReadonlyMap<string, string>): Message[] {
  const lines = results.map(({ tool, input, script }) =>
    script ? codeOf({ script, input }) : `console.log(await ${names.get(tool) ?? tool}(${JSON.stringify(input)}));`,
  );
  if (lines.length === 0 && step.answer !== undefined) lines.push(`finish(${JSON.stringify(step.answer)});`);
  const text = own?.said ?? [step.thought, lines.length > 0 ? fenced(lines.join("\n"), "js") : ""].join("\n").trim();
  const reply = assistantMessage(text, own);

  // An accepted answer gets no observation: the user speaks next.
  if (problem === undefined && (results.length === 0 || step.answer !== undefined)) return [reply];
  const told = [
    ...results.map((result) => result.text).filter((shown) => !problem || shown !== NO_OUTPUT),
    problem ?? "",
  ]
    .filter(Boolean)
    .join("\n");
  const images = results.flatMap((result) => result.images ?? []);
  return [
    reply,
    { role: "user", text: `Observation: ${withoutControlTokens(told)}`, ...(images.length > 0 && { images }) },
  ];
}
