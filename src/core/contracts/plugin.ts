import type { ModelError } from "../errors.ts";
import type { Json } from "../json.ts";
import type { Call, LiveEvent, Observation, Origin, Risk, RunEvent, Verdict } from "../record/events.ts";
import type { State } from "../record/state.ts";
import type { Brief, Reading } from "./protocol.ts";
import type { RunView, Tool } from "./tool.ts";

export type { RunView };

type Awaitable<Value> = Value | Promise<Value>;
type Verdicts<Kind extends Verdict["kind"]> = Awaitable<
  Extract<Verdict, { kind: Kind | "flag" | "mark" }> | Extract<Verdict, { kind: Kind | "flag" | "mark" }>[] | undefined
>;

/**
 * Experimental. Hooks read the run and return verdicts, which are journaled with their cause. So a plugin keeps no
 * state, and behaves the same after a resume. One that throws ends the run as `failed`.
 */
export interface Plugin {
  /** A plugin with the name of a default guard takes its place. */
  name: string;
  /** Added to the agent's tools. */
  tools?: Record<string, Tool>;
  /** Tools that a prompt has only once `brief` adds them, or an `offer` names them. Other tools win a name clash. */
  reserve?: Record<string, Tool>;
  /** Whenever a process begins to work on the run: at its start, and after a crash, a pause or a fork. */
  open?(run: RunView): Verdicts<"note">;
  /** When the prompt is written. What it gives is added to the instructions. */
  instructions?(run: RunView): Awaitable<string | undefined>;
  /** Adapts the prompt's inputs to the model. It may drop or defer tools, and add those of its `reserve`. */
  brief?(brief: Brief): Brief;
  /** Before the model is asked for a step. */
  beforeRequest?(run: RunView): Verdicts<"note" | "mask" | "summary" | "stop">;
  /** When a request has failed and will not be retried. After a `mask` or a `summary`, it is made again. */
  onModelError?(run: RunView, error: ModelError): Verdicts<"mask" | "summary">;
  /** When a reply has been parsed, before its calls run or its answer is checked. */
  afterReply?(run: RunView, reading: Reading): Verdicts<"note" | "reject" | "stop">;
  /** Where the values of a call in the latest reply came from. They are stored with the call. */
  origins?(run: RunView, call: Omit<Call, "callId">): Origin[];
  /** Before a valid call runs. Approval comes afterwards, and no verdict can waive it. */
  beforeAction?(run: RunView, call: Call, risk: Risk): Verdicts<"deny" | "ask" | "stop">;
  /** When a call has a result. `observation.text` is what the plugins before this one left. */
  afterAction?(run: RunView, call: Call, observation: Observation): Verdicts<"note" | "reshape" | "offer" | "stop">;
  /** Before an answer that has passed its checks is journaled as the ending. A replay does not call it. */
  onDone?(run: RunView, answer: Json): Verdicts<never>;
  /** After each event is stored. It sees this run's events and its children's. */
  onEvent?(event: LiveEvent): void;
}

/** A value reduced from a run's events. Each event is read once, so a hook costs the same at any length of run. */
export function derived<Value>(
  initial: () => Value,
  fold: (value: Value, event: RunEvent) => void,
): (state: State) => Value {
  const cache = new WeakMap<State, { value: Value; read: number }>();
  return (state) => {
    const entry = cache.get(state) ?? { value: initial(), read: 0 };
    if (entry.read === 0) cache.set(state, entry);
    while (entry.read < state.events.length) fold(entry.value, state.events[entry.read++] as RunEvent);
    return entry.value;
  };
}
