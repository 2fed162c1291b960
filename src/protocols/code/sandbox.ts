// The engine's state follows from the journal: it is what comes of running every recorded slice again, with its
// clock and with the results of its calls. That is how a script goes on in another process, and how values are kept.

import { createHash } from "node:crypto";
import { derived } from "../../core/contracts/plugin.ts";
import type { Sandbox, ScriptProgress } from "../../core/contracts/sandbox.ts";
import type { RunView } from "../../core/contracts/tool.ts";
import { clip } from "../../core/json.ts";
import type { Call, EventOf, Prompt } from "../../core/record/events.ts";
import { type Action, codeOf, type Step } from "../../core/record/state.ts";
import { resultsOverLimit, SCRIPT_LIMITS } from "../../core/step/limits.ts";
import { counted } from "../../text/format.ts";
import type { Command, Report } from "./guest.ts";
import { functionNames } from "./signatures.ts";
import { Thread } from "./thread.ts";
import { answerIn, callsIn, replyTo } from "./values.ts";
import type { Done } from "./worker.ts";

const MAX_LOG_CHARS = 1_000_000;
/** Of all the inputs of a script's calls and its answer, which go into the journal. */
const MAX_SENT_CHARS = 8_000_000;
const MAX_ERROR_CHARS = 2000;
const SAMPLES = { tools: 3, chars: 300 };
const LOST =
  "Error: the work of the scripts so far could not be restored, so this one was stopped and no variable is kept. Look up what you need again.";

/** The script that the engine is in. */
interface Script {
  step: Step;
  prompt: Prompt;
  lines: string[];
  firstLine: number;
  /** How many of the step's actions it has had the results of. The first action is the script itself. */
  answered: number;
  /** And how many it has made. */
  made: number;
  sentChars: number;
  log: string;
  ms: number;
}

/** The slices since the last reset, each with the number of its step and the prompt that it ran under. */
const recordOf = derived(
  () => ({ n: 0, prompt: undefined as Prompt | undefined, slices: [] as [EventOf<"script">, number, Prompt][] }),
  (record, event) => {
    if (event.type === "prompt") record.prompt = event.prompt;
    else if (event.type === "step") record.n = event.n;
    else if (event.type === "script" && event.reset) record.slices = [];
    else if (event.type === "script") record.slices.push([event, record.n, record.prompt as Prompt]);
  },
);

export class QuickJsSandbox implements Sandbox {
  #thread: Thread | undefined;
  #script: Script | undefined;
  /** How many slices the engine has run. */
  #played = 0;

  async advance(run: RunView, now: number): Promise<ScriptProgress> {
    const { steps, prompt } = run.state;
    const limits = { ...SCRIPT_LIMITS, ...run.state.limits };
    if (!(await this.#catchUp(run, limits))) {
      this.close();
      return { text: LOST, error: "failed", broken: "all" };
    }
    const excess = resultsOverLimit(run.state);
    if (excess && this.#script) return { ...overLimit(this.#script, excess), broken: "slice" };
    const { script, done } = await this.#play(run, steps.at(-1) as Step, prompt as Prompt, now, limits);
    if ("broken" in done) {
      this.close();
      return brokenOff(script, done, limits);
    }
    if (script.sentChars > MAX_SENT_CHARS)
      return overLimit(script, `it may pass on only ${MAX_SENT_CHARS} characters in all`);
    const report: Report = JSON.parse(done.report);
    if (report.calls.length === 0) return endOf(script, report);
    if (script.made - 1 + report.calls.length > limits.scriptCalls)
      return overLimit(script, `it may make only ${limits.scriptCalls} calls and asked for more`);
    script.made += report.calls.length;
    return { calls: callsIn(report, script.prompt) };
  }

  close(): void {
    this.#thread?.close();
    this.#thread = undefined;
    this.#script = undefined;
    this.#played = 0;
  }

  /** Whether each slice did again just what it did then. Otherwise results would go to the wrong calls. */
  async #catchUp(run: RunView, limits: typeof SCRIPT_LIMITS): Promise<boolean> {
    const written = (calls: Omit<Call, "callId">[]) => JSON.stringify(calls.map(({ tool, input }) => [tool, input]));
    for (const [{ now, calls = [] }, n, prompt] of recordOf(run.state).slices.slice(this.#played)) {
      // What was done within the limits once must not be lost to a slower machine, or to a lower limit.
      const scriptMs = Math.max(limits.scriptMs, SCRIPT_LIMITS.scriptMs) * 4;
      const generous = { ...limits, scriptMs, scriptCalls: Math.max(limits.scriptCalls, calls.length) };
      const { script, done } = await this.#play(run, run.state.steps[n - 1] as Step, prompt, now, generous);
      if ("broken" in done) return false;
      // A last slice may have asked for calls beyond its limit, which were not made.
      const asked = calls.length > 0 ? callsIn(JSON.parse(done.report), script.prompt) : [];
      if (written(asked) !== written(calls)) return false;
      script.made += calls.length;
    }
    return true;
  }

  async #play(
    run: RunView,
    step: Step,
    prompt: Prompt,
    now: number,
    limits: typeof SCRIPT_LIMITS,
  ): Promise<{ script: Script; done: Done }> {
    const last = this.#script;
    const firstLine = last ? last.firstLine + last.lines.length + 1 : 1;
    const code = codeOf(step.actions[0] as Action);
    const script =
      last?.step === step
        ? last
        : { step, prompt, lines: code.split("\n"), firstLine, answered: 1, made: 1, sentChars: 0, log: "", ms: 0 };
    let command: Command;
    if (script === last) {
      const answered = step.actions.slice(script.answered, script.made);
      command = { replies: await Promise.all(answered.map((action) => replyTo(action, run))) };
      script.answered = script.made;
    } else {
      const digest = createHash("sha256").update(`${step.actions[0]?.callId} ${now}`).digest();
      const seed = [0, 4, 8, 12].map((at) => digest.readInt32LE(at));
      command = { code, ...functionsOf(prompt), seed, firstLine };
    }
    this.#script = script;
    this.#thread ??= new Thread(limits.scriptMb);
    const left = {
      ms: Math.max(1, limits.scriptMs - script.ms),
      calls: limits.scriptCalls,
      logChars: MAX_LOG_CHARS - script.log.length,
    };
    const done = await this.#thread.run({ command: JSON.stringify(command), now, ...left }, run.signal);
    this.#played++;
    script.ms += done.ms;
    script.sentChars += "report" in done ? done.report.length : 0;
    script.log += done.log;
    if (done.log && script.log.length >= MAX_LOG_CHARS) script.log += "[the rest of the log was dropped]\n";
    return { script, done };
  }
}

function functionsOf({ tools, deferred }: Prompt): { listed: string[]; unlisted: string[] } {
  const isDeferred = new Set(deferred);
  const functions = { listed: [] as string[], unlisted: [] as string[] };
  for (const [tool, name] of functionNames(tools)) functions[isDeferred.has(tool) ? "unlisted" : "listed"].push(name);
  return functions;
}

function endOf(script: Script, { answer, error }: Report): ScriptProgress {
  const { log } = script;
  if (error?.isSyntax) return { text: `${errorText(script, error)}\nNothing ran.`, error: "invalid" };
  if (error)
    return {
      text: `${log}${errorText(script, error)}${toolsHint(script, error.message)}${samplesOf(script)}`,
      error: "failed",
    };
  if (answer === undefined) return { text: log.trimEnd() || `The script logged nothing.${samplesOf(script)}` };
  const read = answerIn(answer, script.prompt);
  return "fault" in read ? { text: `${log}Error: ${read.fault}`, error: "invalid" } : { text: log.trimEnd(), ...read };
}

function overLimit({ log, step }: Script, why: string): Exclude<ScriptProgress, { calls: unknown }> {
  const made = step.actions.slice(1).filter(({ observation }) => observation?.error !== "denied");
  const text = `${log}Error: the script was stopped, since ${why}. It made ${counted(made.length, "call")}. Do the rest in another script.`;
  return { text, error: "failed" };
}

function brokenOff(
  script: Script,
  { broken, stack = "" }: Extract<Done, { broken: string }>,
  { scriptMs, scriptMb }: typeof SCRIPT_LIMITS,
): Exclude<ScriptProgress, { calls: unknown }> {
  const causes: Record<string, string> = {
    time: `it computed for more than its limit of ${scriptMs / 1000} s of time`,
    memory: `it ran out of memory, of which it has ${scriptMb} MB`,
  };
  const cause = causes[broken];
  // Any other cause may lie in an earlier script, such as one that replaced a built-in, and would then come every time.
  const message = `the script was stopped: ${cause ?? `${broken}. No variable is kept`}.`;
  return {
    text: script.log + errorText(script, { message, stack }),
    error: broken === "time" ? "timeout" : "failed",
    broken: cause ? "slice" : "all",
  };
}

/** With the innermost line of the stack that is this script's. The line after its last is the wrapper's closing one. */
function errorText({ lines, firstLine }: Script, { message, stack }: NonNullable<Report["error"]>): string {
  const numbers = [...stack.matchAll(/<input>:(\d+)/g)].map(([, line]) => Number(line) - firstLine + 1);
  const found = numbers.find((line) => line >= 1 && line <= lines.length + 1);
  const said = clip(message.replace(/^Error: /, ""), MAX_ERROR_CHARS);
  if (found === undefined) return `Error: ${said}`;
  const line = Math.min(found, lines.length);
  return `Error at line ${line}: ${said}\n${line} | ${clip(lines[line - 1]?.trim() ?? "", 200)}`;
}

/** A model that has made up a tool would otherwise try to write it. */
function toolsHint({ lines, prompt }: Script, message: string): string {
  const name = /^ReferenceError: (\S+) is not defined/.exec(message)?.[1];
  if (!name || !lines.some((line) => line.includes(`await ${name}(`))) return "";
  return `\nThere is no such tool. Use one of these: ${clip(functionsOf(prompt).listed.join(", "), MAX_ERROR_CHARS)}.`;
}

/** A tool declares no type for its result, so a script most often fails by guessing one. */
function samplesOf({ step }: Script): string {
  const latest = new Map<string, string>();
  for (const { tool, observation } of step.actions.slice(1)) {
    if (!observation || observation.error) continue;
    const text = clip(observation.text, SAMPLES.chars);
    latest.set(tool, `\n${tool} gave ${observation.json ? text || "undefined" : JSON.stringify(text)}`);
  }
  return [...latest.values()].slice(-SAMPLES.tools).join("");
}
