// Help for a weak model, around any protocol. The prompt names the aids in use, so a run keeps them when it is resumed.

import type { Message } from "../core/contracts/model.ts";
import type { Brief, Protocol, Turn } from "../core/contracts/protocol.ts";
import { asText } from "../core/json.ts";
import type { Prompt } from "../core/record/events.ts";
import { SENT_BACK } from "../guards/actions.ts";
import { renderExamples } from "../protocols/examples.ts";
import { instructionsIn, WORDING } from "../protocols/wording.ts";
import { aidsFor, isCalculator, uses } from "./aids.ts";
import { constraintFor } from "./constraint.ts";
import { tinyExamples } from "./tiny-examples.ts";
import { tinySchema } from "./tiny-schema.ts";
import { ANSWER_LABEL, adviceFor, CHANGE_EXAMPLE, PLAIN_WORDING, QUESTION_EXAMPLE, UNDONE } from "./wording.ts";

/** A longer task is a document, and costs too much to read again at each step. */
const MAX_REMINDER_CHARS = 400;
const MAX_REMINDED_INSTRUCTIONS = 120;
const STOP_CHARS = 24;

const reminderOf = (task: string): string => `\n\nTask: ${task}`;

export function withAids(protocol: Protocol): Protocol {
  function render(turn: Turn, prompt: Prompt): Message[] {
    const { step, task, own, results, problem } = turn;
    const told =
      results.length > 0
        ? results.map(({ text, isError }) => (isError || text === UNDONE ? text : ""))
        : [problem ?? ""];
    // A small model copies its own mistakes, so of a step that was sent back it is shown only why.
    if (uses(prompt, "forget-mistakes") && told.every((text) => text.startsWith(SENT_BACK))) {
      return [{ role: "user", text: told.map((text) => `Note:${text.slice(SENT_BACK.length)}`).join("\n") }];
    }
    const messages = protocol.render(turn, prompt);
    const [reply] = messages;
    if (reply && uses(prompt, "think-first") && !own) {
      const answer = step.answer === undefined || prompt.mustFinish ? "" : `${ANSWER_LABEL} ${asText(step.answer)}`;
      if (step.thought || answer) reply.text = `${step.thought}\n${answer}`;
    }
    const last = messages.at(-1);
    if (last && uses(prompt, "task-reminder") && results.length > 0 && task.length <= MAX_REMINDER_CHARS) {
      const instructions = own ? instructionsIn(prompt.system.replace(adviceFor(prompt), "")).trim() : "";
      last.text += `${reminderOf(task)}${instructions && instructions.length <= MAX_REMINDED_INSTRUCTIONS ? `\n${instructions}` : ""}`;
    }
    return messages;
  }

  return {
    ...protocol,

    prompt(brief) {
      const aids = aidsFor(brief);
      if (aids.length === 0) return protocol.prompt(brief);
      const aided = {
        ...brief,
        wording: wordingFor(brief, { aids }),
        examples: [...examplesFor(brief, { aids }), ...brief.examples],
      };
      const written = { ...protocol.prompt(aided), aids };
      if (!uses(written, "think-first")) return written;
      const { info, output, mustFinish } = brief;
      const prompt: Prompt = {
        ...written,
        model: "",
        info,
        protocol: "native",
        tools: [...brief.tools],
        output,
        ...(mustFinish && { mustFinish }),
      };
      return { ...written, examples: renderExamples(aided.examples, (turn) => render(turn, prompt)) };
    },

    render,

    request(state, prompt) {
      const request = protocol.request(state, prompt);
      if (!prompt.aids) return request;
      if (request.schema) return { schema: tinySchema(state, prompt) };
      const constraint = prompt.protocol === "native" && request.tools && constraintFor(state, prompt, request.tools);
      if (!constraint) return request;
      // Greedy decoding would write the same code again.
      const isRetry = constraint.codeBlock && state.turn.steps > 0;
      // A model may run on from its answer into a copy of the reminder.
      const stop = uses(prompt, "task-reminder") && [reminderOf(state.turn.task.slice(0, STOP_CHARS))];
      return { ...request, constraint, ...(stop && { stop }), ...(isRetry && { seed: state.steps.length }) };
    },

    read(reply, prompt) {
      const reading = protocol.read(reply, prompt);
      const at = uses(prompt, "think-first") ? reply.text.indexOf(ANSWER_LABEL) : -1;
      if (at < 0 || "fault" in reading) return reading;
      const before = reply.text.slice(0, at);
      // An answer that stands before a call is a guess, and is not shown to the model again.
      const thought = before.trim() || (reply.reasoning ?? "");
      if ("calls" in reading) return reply.calls ? { ...reading, thought, said: before } : reading;
      return { thought: before.trim() || reading.thought, answer: reply.text.slice(at + ANSWER_LABEL.length).trim() };
    },
  };
}

/** A sentence that the user has replaced stays the user's. */
function wordingFor({ protocol, wording, tools, mustFinish }: Brief, setting: Pick<Prompt, "aids">): Brief["wording"] {
  const advice = uses(setting, "advice") ? { native: adviceFor({ tools, mustFinish }) } : {};
  const sentences: Partial<Brief["wording"]> = uses(setting, "plain-wording") ? PLAIN_WORDING : advice;
  const sentence = sentences[protocol];
  return sentence && wording[protocol] === WORDING[protocol] ? { ...wording, [protocol]: sentence } : wording;
}

function examplesFor({ tools, deferred = [] }: Brief, setting: Pick<Prompt, "aids">): Brief["examples"] {
  if (uses(setting, "examples")) return tinyExamples(tools);
  if (!uses(setting, "worked-example")) return [];
  if (tools.every(isCalculator)) return [];
  return [[...tools, ...deferred].every(({ risk }) => risk === "read") ? QUESTION_EXAMPLE : CHANGE_EXAMPLE];
}
