// `text`: the paper's Thought, Action and Observation, for any model that can write.

import type { Message, Reply } from "../../core/contracts/model.ts";
import type { Protocol, Reading, Turn } from "../../core/contracts/protocol.ts";
import type { Prompt } from "../../core/record/events.ts";
import { renderExamples } from "../examples.ts";
import { assistantMessage } from "../messages.ts";
import { CUT } from "../reading/cursor.ts";
import { leadInOf } from "../reading/lead-in.ts";
import { containsMarkup } from "../reading/markup.ts";
import { FINISH, toolboxOf } from "../reading/toolbox.ts";
import { systemPrompt } from "../wording.ts";
import { findLabel } from "./labels.ts";
import { type Found, scanReply, thoughtOf } from "./scan.ts";
import { writeAnswer, writeCall, writeObservation, writeThought, writeTool } from "./write.ts";

const STOP = ["\nObservation:"];
const NO_STEP =
  'The reply has no action and no answer. Write a line Action: tool(name="value"), or a line Final Answer: the answer.';
const SHOWN =
  "The call reads as an example, so nothing ran. To make it, write a Thought line and then an Action line. To show it, put it in a code fence after Final Answer:";
const MARKUP =
  "The Final Answer holds a call or a chat template's markup, so it was not taken. To act, write an Action line. To show markup, put it in a code fence.";

export const textProtocol: Protocol = {
  prompt(brief) {
    const tools = brief.tools.length > 0 ? ["Tools:", ...brief.tools.map(writeTool)].join("\n") : "There are no tools.";
    const output = brief.output ? `The answer must be JSON that fits this schema: ${JSON.stringify(brief.output)}` : "";
    return {
      system: systemPrompt(brief, tools, brief.wording.text, output),
      examples: renderExamples(brief.examples, render),
    };
  },

  render,

  // The stop sequence may itself be what cut the last call, if an argument held it.
  request(state) {
    const last = state.steps.at(-1);
    return (last?.problem ?? last?.actions[0]?.fault) === CUT.fault ? {} : { stop: STOP };
  },

  read,
};

function read(reply: Reply, prompt: Prompt): Reading {
  const toolbox = toolboxOf(prompt);
  // Some servers extract a tagged call from the text, although they were offered no tools.
  const [extracted] = reply.calls ?? [];
  const written = extracted ? `${reply.text}\nAction: ${extracted.name}(${extracted.arguments})` : reply.text;
  const scanned = scanReply(written, toolbox);
  const { text, step } = scanned;
  const [call] = step && "calls" in step ? step.calls : [];

  const isWhole = step && !("fault" in step) && call?.fault === undefined;
  const end = isWhole ? step.end : findLabel(text, step?.start ?? 0, "observation")?.start;
  const said = text.slice(0, end).trim();
  const thought = thoughtOf(scanned) || reply.reasoning?.trim() || scanned.reasoning;
  const spoken = said === reply.text ? { thought } : { thought, said };

  if (step && "answer" in step) {
    const isMarkup = !prompt.output && containsMarkup(step.answer);
    return { ...spoken, ...(isMarkup ? { fault: MARKUP } : toolbox.typedAnswer(step.answer)) };
  }
  if (step && call && !extracted && isShown(step, text)) return { ...spoken, fault: SHOWN };
  if (!call) return { ...spoken, fault: step && "fault" in step ? step.fault : NO_STEP };
  if (call.tool !== FINISH) return { ...spoken, calls: [call] };
  return { ...spoken, ...toolbox.answerIn(call) };
}

/** A label is what this protocol asks for, so only a sentence that leads into it can make it an example. */
function isShown({ start, end, form, fenced }: Found, text: string): boolean {
  if (form !== "label" || fenced) return leadInOf(text, start, end).shows;
  const { shows, announces, runsOn } = leadInOf(text.slice(0, start), start, start);
  return shows && runsOn && !announces;
}

function render({ step, results, problem, own }: Turn): Message[] {
  const thought = writeThought(step.thought);
  const assistant = (text: string) => assistantMessage(text, own);

  if (results.length === 0) {
    const reply = assistant(
      own?.said ?? (thought + (step.answer === undefined ? "" : writeAnswer(step.answer))).trim(),
    );
    return problem === undefined ? [reply] : [reply, { role: "user", text: writeObservation(problem) }];
  }
  // A step of another protocol may have had several calls. Here each is a step.
  return results.flatMap(({ tool, input, text, images }, index): Message[] => [
    assistant(own?.said ?? `${index === 0 ? thought : ""}Action: ${writeCall(tool, input)}`),
    { role: "user", text: writeObservation(text), ...(images?.length ? { images } : {}) },
  ]);
}
