// In every protocol, a reply that is empty, cut off or refused is neither a call nor an answer.

import type { Reply } from "../contracts/model.ts";
import type { Protocol, Reading } from "../contracts/protocol.ts";
import type { Prompt } from "../record/events.ts";

const EMPTY = "Your reply was empty. Take an action, or give the answer.";

/** What to tell the model, if no protocol should read this reply. */
export function unusable({ stop, detail, text, calls }: Reply): string | undefined {
  const said = detail ? ` (${detail})` : "";
  if (stop === "length")
    return "Your reply was cut off at the output limit, so nothing in it was used. Send a shorter one.";
  if (stop === "refusal") return `Your reply was a refusal${said}. If you can help with the task, go on.`;
  if (stop !== "end") return `The server could not use your reply${said}. Try again.`;
  return calls?.length || text.trim() ? undefined : EMPTY;
}

export function read(reply: Reply, protocol: Protocol, prompt: Prompt): Reading {
  const fault = unusable(reply);
  if (fault) return { thought: "", fault };
  const reading = protocol.read(reply, prompt);
  const isBlank = "answer" in reading && typeof reading.answer === "string" && !reading.answer.trim();
  return isBlank ? { thought: reading.thought, said: reading.said, fault: EMPTY } : reading;
}
