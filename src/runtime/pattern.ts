// A run whose agent is a pattern. The loop's one next thing is then to run the pattern's script.

import type { Pattern, Scope } from "../core/contracts/pattern.ts";
import { asText } from "../core/json.ts";
import type { Halt } from "../core/record/endings.ts";
import type { State } from "../core/record/state.ts";
import type { Steer } from "../core/step/inbox.ts";
import { loop } from "../core/step/loop.ts";
import type { Run } from "../core/step/run.ts";
import { type Calls, runScript } from "./pattern-script.ts";

const UNFINISHED = "(That was left unfinished. Part of it may have been done.)";

export function runPattern(run: Run): Promise<Halt> {
  const { state, journal, inbox } = run;
  const { name, script } = run.setup.pattern as Pattern;
  // A pattern has no model to hear a steer, so its children do. One that is not stored yet starts with it.
  const passOn = (steer: Steer) =>
    Promise.allSettled([...state.openChildren.values()].map(({ runId }) => journal.post(runId, steer)));
  return loop(run, async () => {
    const unwatch = inbox.onSteer(passOn);
    await Promise.all(inbox.steers.map(passOn));
    await run.recordSteers();
    const settled = run.interruption
      ? { halt: run.interruption }
      : await runScript(run, name, (calls) => script(scopeOf(run, calls)));
    unwatch();
    await run.recordSteers();
    return "value" in settled ? settled.value : settled.halt;
  });
}

function scopeOf(run: Run, calls: Calls): Scope {
  const { state, inbox, signal, context } = run;
  const keyOf = (key: string): string => `${state.turn.n}/${key}`;
  const steers = (): string[] => [...state.turn.steers, ...inbox.steers.map(({ text }) => text)];
  return {
    task: conversationOf(state),
    signal,
    context,
    child(key, member, task, options) {
      // A pattern takes no steps, so a step limit that the user gave it is meant for its members.
      const limits = { ...options?.limits, steps: options?.limits?.steps ?? state.limits.steps };
      return calls.call(run.host.runChild(run, { ...options, key: keyOf(key), member, task, limits, steers }));
    },
    once: (key, name, produce) => calls.once(keyOf(key), name, produce),
  };
}

function conversationOf({ start, events, turn }: State): string {
  if (turn.n === 1 && !start.history) return start.task;
  const earlier = (start.history ?? []).map(({ role, text }) => `${role === "user" ? "User" : "Answer"}: ${text}`);
  const lines = ["Earlier in this conversation:", ...earlier];
  let [said, outcome] = [start.task, UNFINISHED];
  for (const event of events) {
    if (event.type === "end" && event.ending.status === "done") outcome = `Answer: ${asText(event.ending.answer)}`;
    if (event.type !== "message" || event.steer) continue;
    lines.push(`User: ${said}`, outcome);
    [said, outcome] = [event.text, UNFINISHED];
  }
  return [...lines, `\nNow: ${turn.task}`].join("\n");
}
