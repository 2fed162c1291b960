// Decides from a test judgement whether the agent's answer is accepted.
import type { RunView } from "../../core/contracts/plugin.ts";
import type { VerifyContext } from "../../core/step/setup.ts";
import { lastMark } from "../copy/locate.ts";
import type { Judgement } from "./judge.ts";

/** What the user has asked for on the present copy. A turn before that was kept or discarded. */
export function taskOf({ state: { events } }: RunView): string {
  const baseline = lastMark(events)?.baseline;
  const made = events.findIndex((event) => lastMark([event])?.baseline === baseline);
  const texts = events.map((event) => (event.type === "start" ? event.task : event.type === "message" && event.text));
  return texts
    .slice(
      Math.max(
        0,
        texts.findLastIndex((text, at) => text && at <= made),
      ),
    )
    .filter(Boolean)
    .join("\n");
}

/** An answer that cannot be verified, and need not be wrong, is sent back once. */
export function acceptsAnswer({ passed, findings }: Judgement, { steps, report }: VerifyContext): boolean {
  const previous = steps.at(-2);
  if (!findings || !(passed || (previous?.answer !== undefined && previous.problem !== undefined))) return false;
  report(findings);
  return true;
}
