// A pattern's script survives a pause or a crash: it is run again from its start, and its finished calls return their
// results from the journal. A call that halts never settles, so there is no exception for the script to swallow.

import { type Json, mapTexts } from "../core/json.ts";
import { firstHalt, type Halt } from "../core/record/endings.ts";
import type { Run, Settled } from "../core/step/run.ts";
import { onAbort, within } from "../core/wait.ts";

/** What a script must send all its waits through. */
export interface Calls {
  /** `work` is journaled, as a child run is, and gives its value from the record once it has one. */
  call<Value>(work: Promise<Settled<Value>>): Promise<Value>;
  /** For anything else that varies: what `produce` gives is recorded as a mark, and it is not asked again. */
  once<Data extends Json>(key: string, name: string, produce: () => Data | Promise<Data>): Promise<Data>;
}

/**
 * Runs `script` until it gives a value, or until all that it waits for has halted. No call outlives it.
 * If it throws, the run fails with the code `pattern-error`.
 */
export function runScript<Value>(
  run: Run,
  name: string,
  script: (calls: Calls) => Promise<Value>,
): Promise<Settled<Value>> {
  return new Promise((resolve, reject) => {
    const halts: (Halt | undefined)[] = [];
    const errors: unknown[] = [];
    let returned: { value: Value } | undefined;
    let busy = 0;
    // A turn of the event loop later, the script has had its chance to start more work.
    const settleIfIdle = (): void =>
      void setImmediate(() => {
        if (busy > 0 || !(errors.length > 0 || run.interruption || returned || halts.length > 0)) return;
        unwatch();
        if (errors.length > 0) reject(errors[0]);
        else resolve(returned && !run.interruption ? returned : { halt: run.interruption ?? firstHalt(halts) });
      });
    const unwatch = onAbort(run.signal, settleIfIdle);
    const call: Calls["call"] = (work) =>
      new Promise((give) => {
        busy++;
        work
          .then((settled) => ("value" in settled ? give(settled.value) : halts.push(settled.halt)))
          .catch((error) => errors.push(error))
          .finally(() => {
            busy--;
            settleIfIdle();
          });
      });
    script({ call, once: (key, name, produce) => call(mark(run, key, name, produce)) })
      .then((value) => {
        returned = { value };
      })
      .catch((error) => run.fail(error, "pattern-error", `The ${name} pattern threw`))
      .finally(settleIfIdle);
  });
}

async function mark<Data extends Json>(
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
