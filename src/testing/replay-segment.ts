// A segment is the part of a run between two events from outside. It is played by the real loop, from the recorded
// state before it, with the record in the place of the model, the tools and a pattern's children.

import type { Journal, Lease } from "../core/contracts/journal.ts";
import type { Model, Reply } from "../core/contracts/model.ts";
import type { Scope } from "../core/contracts/pattern.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import type { Tool } from "../core/contracts/tool.ts";
import { ModelError } from "../core/errors.ts";
import type { Json } from "../core/json.ts";
import type { EventOf, RunEvent } from "../core/record/events.ts";
import { fold, stateOf } from "../core/record/fold.ts";
import { resultOf } from "../core/record/result.ts";
import type { State } from "../core/record/state.ts";
import type { AsideCall } from "../core/step/ask-model.ts";
import { MAX_KEPT_CHARS } from "../core/step/observe.ts";
import type { Host } from "../core/step/run.ts";
import type { Setup, VerifyContext } from "../core/step/setup.ts";
import { within } from "../core/wait.ts";
import { memoryJournal } from "../journals/memory.ts";
import { hostOf } from "../runtime/agent.ts";
import { drive } from "../runtime/driver.ts";

export type Recording = Pick<Journal, "read" | "blob">;

export interface Segment {
  id: string;
  source: Recording;
  before: readonly RunEvent[];
  recorded: readonly RunEvent[];
}

/** Stands for what plugins add to the instructions, which may come from outside the run. */
export const PLUGIN_TEXT = "\u0000";

/** A plugin with an `open` hook holds something outside the run, such as a working copy. */
export const holdsResources = (plugin: Plugin): boolean => plugin.open !== undefined;

/** Lets calls that run concurrently finish, when one of them is not on record. */
const SETTLE_MS = 20;
const NO_LEASE: Lease = { append: async () => {}, onLetter: () => {}, release: async () => {} };

/** The events that today's agent adds to `before`, and what it wanted that is not on record. */
export async function play(
  setup: Setup,
  segment: Segment,
  { context, recordedChecks }: { context?: unknown; recordedChecks?: boolean },
): Promise<{ events: RunEvent[]; wanted: string | undefined }> {
  const { id, source, before } = segment;
  const journal = Object.assign(memoryJournal(), {
    create: async () => NO_LEASE,
    blob: (hash: string) => source.blob(hash),
  });
  const playback = new Playback(segment);
  const host = {
    ...hostOf(journal, { context, signal: playback.signal }),
    runChild: playback.runChild,
    clock: playback.clock,
  };
  const first = { bodies: [], copied: before.map(withoutOutsideLimits) };
  const { events } = await drive(host, id, { setup: playback.standIn(setup, recordedChecks), first });
  return { events: events.slice(before.length), wanted: playback.wanted };
}

/** These limits depend on the clock and on other runs, so the record says where they were reached. */
function withoutOutsideLimits(event: RunEvent): RunEvent {
  if (event.type !== "start" && event.type !== "resume") return event;
  const { tokens: _tokens, usd: _usd, timeMs: _timeMs, ...limits } = event.limits ?? {};
  return { ...event, limits };
}

class Playback {
  wanted: string | undefined;
  readonly #stop = new AbortController();
  /** Aborts when the record has run out. */
  readonly signal = this.#stop.signal;
  readonly #segment: Segment;
  /** As the record has it at the end of the segment. */
  readonly #after: State;
  /** What came of each request, in order. Attempts that were retried are left out. */
  readonly #outcomes: EventOf<"step" | "aside" | "model-error">[];
  readonly #observations: Map<string, EventOf<"observation">["observation"]>;

  constructor(segment: Segment) {
    this.#segment = segment;
    this.#after = fold(segment.id, [...segment.before, ...segment.recorded]);
    this.#outcomes = this.#all("step", "aside", "model-error").filter(
      (event) => !("waitMs" in event && event.waitMs !== undefined),
    );
    this.#observations = new Map(this.#all("observation").map(({ callId, observation }) => [callId, observation]));
  }

  /** Today's agent, with its models, tools and approvals replaced by the record. */
  standIn(today: Setup, recordedChecks = today.plugins.some(holdsResources)): Setup {
    const setup = this.#after.prompt && !this.#after.agent ? asInFirstRelease(today) : today;
    const { pattern } = setup;
    const checks = this.#all("check").filter(({ by }) => by === "verify");
    const recordedCheck = async (_: unknown, { report }: VerifyContext): Promise<true | string> => {
      const check = checks.shift() ?? (await this.#missing("the outcome of verify"));
      report(check);
      return check.problem ?? true;
    };
    const decisions = this.#all("decision").map(({ decision }) => decision);
    // As many as the record used, since today's agent did not cause the outage.
    const fallbacks = Math.max(
      0,
      ...this.#after.events.flatMap((event) => (event.type === "fallback" ? event.index : [])),
    );
    return {
      ...setup,
      model: this.#model(setup, 0),
      fallbacks: Array.from({ length: fallbacks }, (_, index) => this.#model(setup, index + 1)),
      tools: new Map([...setup.tools].map(([name, tool]) => [name, this.#tool(name, tool)])),
      plugins: this.#plugins(setup.plugins),
      verify: setup.verify && (recordedChecks ? recordedCheck : setup.verify),
      approve: ({ callId }) => (decisions[0]?.callId === callId ? decisions.shift() : undefined),
      members: new Map(),
      pattern: pattern && { name: pattern.name, script: (scope) => pattern.script(this.#scope(scope)) },
    };
  }

  #all<Type extends RunEvent["type"]>(...types: Type[]): EventOf<Type>[] {
    return this.#segment.recorded.filter((event): event is EventOf<Type> => types.includes(event.type as Type));
  }

  /** Ends the segment. The loop stops waiting, so this never has to settle. */
  #missing(what: string): Promise<never> {
    this.wanted ??= what;
    setTimeout(() => this.#stop.abort(), SETTLE_MS);
    return new Promise(() => {});
  }

  #model({ model }: Setup, index: number): Model {
    const written = this.#all("prompt").find(({ prompt }) => (prompt.modelIndex ?? 0) === index)?.prompt;
    const current = written ?? this.#after.prompt;
    const wasDescribed = written !== undefined || this.#all("aside").length > 0;
    return {
      spec: current?.model ?? model.spec,
      retries: 0,
      describe: async () => {
        // Without a prompt on record, this request failed as any other may, or the record ends here.
        if (!wasDescribed && (index > 0 || this.#outcomes[0]?.type === "model-error")) await this.#reply(undefined);
        return current?.info ?? {};
      },
      generate: async (_request, { purpose }: AsideCall) => this.#reply(purpose),
    };
  }

  #reply(purpose: string | undefined): Reply | Promise<never> {
    const outcomes = this.#outcomes;
    while (purpose === undefined && outcomes[0]?.type === "aside") outcomes.shift();
    const [next] = outcomes;
    const fits = next?.type === "model-error" || (next?.type === "aside" ? next.purpose : undefined) === purpose;
    if (!next || !fits) {
      if (purpose === undefined) return this.#missing("another reply from the model");
      throw new ModelError("not-recorded", `The record has no request for a ${purpose} here.`);
    }
    outcomes.shift();
    if (next.type !== "model-error") return next.reply;
    const retryable = this.#all("fallback").some(({ seq }) => seq === next.seq + 1);
    throw new ModelError(next.code, next.message, { retryable });
  }

  /** It gives the tool's own output, so that today's plugins shape it. */
  #tool(name: string, tool: Tool): Tool {
    const { source } = this.#segment;
    const run: Tool["run"] = async (_input, { callId }) => {
      const observation = this.#observations.get(callId);
      const ran = observation && observation.error !== "invalid" && observation.error !== "denied";
      if (!ran) return this.#missing(`to run ${name}`);
      const { value, whole = value, images = [], sources = [] } = observation;
      const text = atFullLength((whole && (await source.blob(whole))) || observation.text);
      const loaded = images.map(async ({ mediaType, hash }) => ({ mediaType, data: (await source.blob(hash)) ?? "" }));
      return { text, images: await Promise.all(loaded), sources };
    };
    return { ...tool, run, timeoutMs: undefined };
  }

  #plugins(plugins: readonly Plugin[]): Plugin[] {
    const record: Plugin = {
      name: "replay",
      instructions: () => (plugins.some((plugin) => plugin.instructions) ? PLUGIN_TEXT : undefined),
      // A tool cannot return a failure with the very text on record, so the failure is put back here. So is a value's type.
      afterAction: (_run, { callId }, observation) => {
        const { error, json } = this.#observations.get(callId) ?? {};
        if (json) observation.json = json;
        if (error === "failed" || error === "timeout") observation.error ??= error;
        return undefined;
      },
    };
    const withoutEffects = { instructions: undefined, onDone: undefined, onEvent: undefined };
    const kept = plugins.filter((plugin) => !holdsResources(plugin));
    const standIns = plugins.filter(holdsResources).map((plugin) => this.#recordedPlugin(plugin));
    return [record, ...kept.map((plugin): Plugin => Object.assign(Object.create(plugin), withoutEffects)), ...standIns];
  }

  /** Shapes the prompt as `real` does, and does to each call what that did then. */
  #recordedPlugin(real: Plugin): Plugin {
    const { name, reserve = {} } = real;
    const given = this.#all("verdict").filter(({ plugin }) => plugin === name);
    const on = (callId: string) => given.flatMap((event) => (event.callId === callId ? [event.verdict] : []));
    return {
      name,
      reserve: Object.fromEntries(Object.entries(reserve).map(([key, tool]) => [key, this.#tool(key, tool)])),
      brief: real.brief?.bind(real),
      beforeAction: (_run, { callId }) =>
        on(callId).filter((verdict) => verdict.kind === "deny" || verdict.kind === "ask"),
      afterAction: (_run, { callId }) => {
        const text = this.#observations.get(callId)?.text ?? "";
        return on(callId).some(({ kind }) => kind === "reshape") ? { kind: "reshape", text } : undefined;
      },
    };
  }

  readonly clock: Host["clock"] = (callId, made) => {
    const slices = this.#all("script").filter((event) => event.callId === callId);
    return (slices.find(({ calls }) => calls?.[0]?.callId === `${callId}.${made + 1}`) ?? slices.at(-1))?.now;
  };

  /** A pattern's child answers from the record, and is replayed on its own. */
  readonly runChild: Host["runChild"] = async (parent, { key, member, task }) => {
    const known = this.#after.children.get(key);
    const childId = known?.runId ?? "";
    if (!parent.state.children.has(key)) await parent.record([{ type: "child", key, childId, member, task }]);
    const state = known?.status === "final" ? await stateOf(this.#segment.source, childId) : undefined;
    const end = state?.events.findLast((event) => event.type === "end");
    if (state && end) return { value: resultOf(state, end.ending) };
    await Promise.allSettled([within(this.#missing(`the result of ${member}`), parent.signal)]);
    return { halt: undefined };
  };

  /** `once` answers from the record, since it may run the user's checks. */
  #scope(scope: Scope): Scope {
    const { marks, turn } = this.#after;
    const once = async <Data extends Json>(key: string, name: string): Promise<Data> =>
      marks.has(`${turn.n}/${key}`) ? (marks.get(`${turn.n}/${key}`) as Data) : this.#missing(`its ${name}`);
    return { ...scope, once };
  }
}

/** For a run of the first release, whose prompts have no checksums. Leaves out the tools that the runtime now adds. */
function asInFirstRelease(setup: Setup): Setup {
  return {
    ...setup,
    tools: new Map([...setup.tools].filter(([name]) => !setup.extras.includes(name))),
    plugins: setup.plugins.map((plugin) =>
      plugin.reserve ? Object.assign(Object.create(plugin), { reserve: undefined, brief: undefined }) : plugin,
    ),
  };
}

/** The journal keeps only the ends of a very large output. Its length is put back, since guards report it. */
function atFullLength(text: string): string {
  if (text.length <= MAX_KEPT_CHARS) return text;
  const half = MAX_KEPT_CHARS / 2;
  const total = Number(/\n\[truncated, (\d{1,8}) chars total\]\n/.exec(text.slice(half - 2, half + 50))?.[1] ?? 0);
  return total > text.length ? text.slice(0, half).padEnd(total - half) + text.slice(-half) : text;
}
