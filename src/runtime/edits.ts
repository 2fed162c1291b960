import type { Journal } from "../core/contracts/journal.ts";
import { compileSchema } from "../core/contracts/schema.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { EventBody } from "../core/record/events.ts";
import { stateOf } from "../core/record/fold.ts";
import { openActions, type State } from "../core/record/state.ts";

/**
 * Refuses an approval whose input does not fit the tool's schema on record, so that the call still waits after a typo.
 * This needs no agent. The tool's own schema, which may be stricter, is checked before the call runs.
 */
export async function checkEdits(journal: Journal, state: State, events: readonly EventBody[]): Promise<void> {
  for (const event of events) {
    if (event.type !== "decision" || event.decision.type !== "approve" || event.decision.input === undefined) continue;
    const { callId, input } = event.decision;
    const caller = event.askedIn === state.id ? state : await stateOf(journal, event.askedIn);
    const tool = openActions(caller).find((action) => action.callId === callId)?.tool;
    const spec = caller.prompt?.tools.find(({ name }) => name === tool);
    const fit = await (spec && compileSchema(spec.input, `The input of ${tool}`))?.validate(
      input,
      new AbortController().signal,
    );
    if (fit?.problem === undefined) continue;
    throw new ThoughtloopError(
      "invalid-decision",
      `The input does not fit ${tool}, so the call still waits. ${fit.problem}`,
    );
  }
}
