// Running a pattern's code, which starts children under keys and gives an ending.

import { asText, type Json, mapTexts } from "../json.ts";
import { firstHalt, type Halt } from "../record/endings.ts";
import type { Ending } from "../record/events.ts";
import type { Result } from "../record/result.ts";
import type { State } from "../record/state.ts";
import { onAbort, within } from "../wait.ts";
import { type ChildOptions, type Loop, runChild, type Settled } from "./children.ts";
import type { Run } from "./run.ts";
import type { Setup } from "./setup.ts";

/** What a pattern works with. Given the same results it must ask for the same keys, since it is run again on a resume. */
export interface Scope {
  /** The user's latest message, after the conversation so far. */
  readonly task: string;
  readonly signal: AbortSignal;
  readonly context: unknown;
  /**
   * Runs a member, or gives the result that it has on record. If the child pauses, or is cut short by a shared limit,
   * a cancel or an outage, this never settles: the parent ends in the same way, and can be resumed.
   */
  child(key: string, member: string, task: string, options?: ChildOptions): Promise<Result>;
  /** Records what `produce` gives, under `name`, and gives the same after a resume. */
  once<Data extends Json>(key: string, name: string, produce: () => Data | Promise<Data>): Promise<Data>;
}

/** Runs a pattern's code until it gives an ending, or until all that it waits for has halted. */
export function conduct(run: Run, pattern: NonNullable<Setup["pattern"]>, loop: Loop): Promise<Halt | undefined> {
  const { state, signal, context } = run;
  const keyOf = (key: string): string => `${state.turn.n}/${key}`;
  return new Promise((resolve, reject) => {
    const halts: (Halt | undefined)[] = [];
    const errors: unknown[] = [];
    let ending: Ending | undefined;
    let busy = 0;
    // A turn of the event loop later, the pattern has had its chance to start more work.
    const closeIfIdle = (): void =>
      void setImmediate(() => {
        if (busy > 0) return;
        if (errors.length > 0) reject(errors[0]);
        else if (ending || run.interruption || halts.length > 0)
          resolve(run.interruption ?? ending ?? firstHalt(halts));
      });
    const track = <Value>(work: Promise<Settled<Value>>): Promise<Value> =>
      new Promise((give) => {
        busy++;
        work
          .then((settled) => ("value" in settled ? give(settled.value) : halts.push(settled.halt)))
          .catch((error) => errors.push(error))
          .finally(() => {
            busy--;
            closeIfIdle();
          });
      });
    const scope: Scope = {
      task: conversationOf(state),
      signal,
      context,
      child: (key, member, task, options) => track(runChild(run, { ...options, key: keyOf(key), member, task }, loop)),
      once: (key, name, produce) => track(once(run, keyOf(key), name, produce)),
    };
    onAbort(signal, closeIfIdle);
    pattern
      .conduct(scope)
      .then((given) => {
        ending = given;
      })
      .catch((error) => run.fail(error, "pattern-error", `The ${pattern.name} pattern threw`))
      .finally(closeIfIdle);
  });
}

const UNFINISHED = "(That was left unfinished. Part of it may have been done.)";

function conversationOf({ start, events, turn }: State): string {
  if (turn.n === 1) return start.task;
  const lines = ["Earlier in this conversation:"];
  let [said, outcome] = [start.task, UNFINISHED];
  for (const event of events) {
    if (event.type === "end" && event.ending.status === "done") outcome = `Answer: ${asText(event.ending.answer)}`;
    if (event.type !== "message" || event.steer) continue;
    lines.push(`User: ${said}`, outcome);
    [said, outcome] = [event.text, UNFINISHED];
  }
  return [...lines, `\nNow: ${turn.task}`].join("\n");
}

async function once<Data extends Json>(
  run: Run,
  key: string,
  name: string,
  produce: () => Data | Promise<Data>,
): Promise<Settled<Data>> {
  if (!run.state.marks.has(key)) {
    let data: Json;
    try {
      data = mapTexts(await within(produce(), run.signal), run.setup.redact);
    } catch (error) {
      run.fail(error, "pattern-error", `The ${name} step threw`);
      return { halt: undefined };
    }
    await run.record([{ type: "mark", key, name, data }]);
  }
  return { value: run.state.marks.get(key) as Data };
}
