// What a replay compares: the events that follow from an agent's own code, written out as text, step by step.

import { asText } from "../core/json.ts";
import type { Call, Ending, Prompt, RunEvent } from "../core/record/events.ts";
import type { Step } from "../core/record/state.ts";

export interface Fact {
  /** 0 for the prompt, and for a pattern. */
  step: number;
  /** Says what the fact is about, and is unique in its step. */
  title: string;
  text: string;
  /** Calls that run concurrently end in any order, so a step's facts are sorted by this. */
  rank: number;
}

const RANK = { prompt: -2, reply: -1, rest: Number.MAX_SAFE_INTEGER };

/** Whether the event came from people, or from a process starting or stopping. A replay takes these as given. */
export function isFromOutside(event: RunEvent): boolean {
  if (event.type === "observation")
    return event.observation.error === "skipped" || event.observation.error === "unknown";
  return ["start", "fork", "message", "resume", "decision"].includes(event.type);
}

/** Whether the agent's code came to this ending by itself. A pause shows as the question that caused it. */
export function isOwnEnding(ending: Ending): boolean {
  if (ending.status === "stopped") return ending.reason !== "cancelled" && (ending.limit ?? "steps") === "steps";
  return ending.status === "done" || (ending.status === "failed" && !ending.error.provider);
}

/** `latest` is the last step before `events`. `counts` says whose verdicts are compared. */
export function factsOf(
  events: readonly RunEvent[],
  latest: Pick<Step, "n" | "actions"> | undefined,
  counts: (plugin: string) => boolean,
): Fact[] {
  const facts: Fact[] = [];
  const repeats = new Map<string, number>();
  let step = latest?.n ?? 0;
  let calls: Call[] = latest?.actions ?? [];
  for (const event of events) {
    if (event.type === "step") [step, calls] = [event.n, event.calls ?? []];
    else if (event.type === "script") calls = [...calls, ...(event.calls ?? [])];
    if (event.type === "verdict" && !counts(event.plugin)) continue;
    const call = "callId" in event ? calls.findIndex(({ callId }) => callId === event.callId) : -1;
    const ofCall = (calls[0]?.script ? call > 0 : calls.length > 1 && call >= 0) ? ` (call ${call + 1})` : "";
    const rank =
      event.type === "prompt" ? RANK.prompt : event.type === "step" ? RANK.reply : call >= 0 ? call : RANK.rest;
    for (const [subject, text] of statements(event)) {
      const count = (repeats.get(`${step} ${subject}${ofCall}`) ?? 0) + 1;
      repeats.set(`${step} ${subject}${ofCall}`, count);
      facts.push({ step, title: `${subject}${ofCall}${count > 1 ? ` ${count}` : ""}`, text, rank });
    }
  }
  return facts.sort((a, b) => a.step - b.step || a.rank - b.rank);
}

function statements(event: RunEvent): [subject: string, text: string][] {
  switch (event.type) {
    case "prompt":
      return promptStatements(event.prompt);
    case "step": {
      const calls = (event.calls ?? []).map(({ tool, input }): [string, string] => [
        "Action",
        `${tool} ${asText(input)}`,
      ]);
      const outcome: [string, string] =
        event.fault === undefined ? ["Answer", asText(event.answer)] : ["Fault", event.fault];
      return [["Thought", event.thought], ...(calls.length > 0 ? calls : [outcome])];
    }
    case "script":
      return (event.calls ?? []).map(({ tool, input }) => ["Script's call", `${tool} ${asText(input)}`]);
    case "verdict": {
      const { verdict } = event;
      if (verdict.kind === "mark" || verdict.kind === "reshape") return [];
      if (verdict.kind === "offer") return [[`Plugin ${event.plugin}`, `offer: ${verdict.tools.join(", ")}`]];
      const through = "throughStep" in verdict ? `through step ${verdict.throughStep}, ` : "";
      return [[`Plugin ${event.plugin}`, `${verdict.kind}: ${through}${verdict.text}`]];
    }
    case "ask":
      return [["Waits for", event.why]];
    case "action":
      return [["Risk", event.risk]];
    case "observation":
      return [["Observation", event.observation.text]];
    case "check":
      return [["Check", event.problem ?? `passed${event.by === "none" ? "" : ` ${event.by}`}`]];
    case "child":
      // A team's child shows as its call. A child may be announced twice, when it is handed to workers again.
      return event.callId ? [] : [[`Child ${event.key}`, `${event.member}: ${event.task}`]];
    case "end":
      return isOwnEnding(event.ending) ? [["Ending", endingText(event.ending)]] : [];
    default:
      return [];
  }
}

function promptStatements({ protocol, system, examples, tools, output, parallel }: Prompt): [string, string][] {
  const shown = (value: unknown) => JSON.stringify(value, null, 2);
  return [
    ["Protocol", `${protocol}${parallel ? ", parallel" : ""}`],
    ["System prompt", system],
    ...examples.map((message): [string, string] => ["Example", JSON.stringify(message)]),
    ...tools.map(({ name, description, risk, input }): [string, string] => [
      `Tool ${name}`,
      `${description}\nrisk: ${risk}\ninput: ${shown(input)}`,
    ]),
    ...(output ? [["Output", shown(output)] as [string, string]] : []),
  ];
}

export const isOfPrompt = (fact: Fact): boolean => fact.rank === RANK.prompt;

function endingText(ending: Ending): string {
  if (ending.status === "done") return `done${ending.verified ? ", verified" : ""}: ${asText(ending.answer)}`;
  if (ending.status === "failed") return `failed (${ending.error.code}): ${ending.error.message}`;
  return ending.status === "stopped" ? `stopped (${ending.reason})` : ending.status;
}

export interface Mismatch {
  step: number;
  /** The title of the first fact that differs. */
  subject: string;
  recorded: string;
  today: string;
}

/** The first step that differs. If the record ends early, whatever today's agent does after that point is ignored. */
export function firstMismatch(
  recorded: readonly Fact[],
  today: readonly Fact[],
  endsEarly: boolean,
): Mismatch | undefined {
  const [before, after] = [byStep(recorded), byStep(today)];
  const lastStep = recorded.at(-1)?.step ?? -1;
  const wouldBeOnRecord = (fact: Fact) => !endsEarly || fact.step < lastStep || isOfPrompt(fact);
  for (const step of [...new Set([...before.keys(), ...after.keys()])].sort((a, b) => a - b)) {
    const [old = [], now = []] = [before.get(step), after.get(step)];
    const changed = old.find(({ title, text }) => !now.some((fact) => fact.title === title && fact.text === text));
    const added = now.find((fact) => wouldBeOnRecord(fact) && !old.some(({ title }) => title === fact.title));
    const subject = (changed ?? added)?.title;
    if (subject !== undefined) return { step, subject, recorded: written(old), today: written(now) };
  }
  return undefined;
}

function byStep(facts: readonly Fact[]): Map<number, Fact[]> {
  const steps = new Map<number, Fact[]>();
  for (const fact of facts) steps.set(fact.step, [...(steps.get(fact.step) ?? []), fact]);
  return steps;
}

function written(facts: readonly Fact[]): string {
  return facts.map(({ title, text }) => `${title}:${text.includes("\n") ? "\n" : " "}${text}\n`).join("");
}
