// ReAct: a thought, an action, an observation, until there is an answer.
//
//     look at the state → do the one next thing → append what happened
//
// Nothing is carried from one turn of the loop to the next but the journal's events. So a run that crashed, paused or
// was forked continues in the same code that started it.

import { isModelError, type ModelError } from "../errors.ts";
import { asText, type Json, mapTexts } from "../json.ts";
import { digest, failed, firstHalt, type Halt, paused, stopped } from "../record/endings.ts";
import type { Ending, Findings, Prompt } from "../record/events.ts";
import { stepsOf } from "../record/result.ts";
import { type Action, openActions } from "../record/state.ts";
import { usageOf } from "../record/usage.ts";
import { after, allOf, within } from "../wait.ts";
import { ask, askAhead, askApprover, outcomeOfDecision } from "./approval.ts";
import { askModel, callIdOf, providerFailure } from "./ask-model.ts";
import { advanceScript } from "./code.ts";
import { judge } from "./judge.ts";
import { budgetSpent, type Reached, reached, turnLimitReached } from "./limits.ts";
import { delegate, NEVER_BEGUN, observe, runTool } from "./observe.ts";
import { extendPrompt, newlyOffered, writePrompt } from "./prompt.ts";
import { read } from "./reading.ts";
import type { Run } from "./run.ts";

/** How many of each may come in a row before the run gives up. */
const MAX_IN_A_ROW = { unusable: 3, refusals: 2, unverified: 3 };
/** How many of a script's reads run at once. It may ask for a thousand. */
const SCRIPT_READS = 16;

/** The one next thing. It gives nothing while the run continues. */
type Next = (run: Run) => Promise<Halt | undefined>;

export async function react(run: Run): Promise<Halt> {
  await run.record(await run.consult("open", (plugin) => plugin.open?.(run)));
  return loop(run, next);
}

/** Repeats until the run ends, pauses or is handed to workers. */
export async function loop(run: Run, next: Next): Promise<Halt> {
  for (;;) {
    const halt = await withTimeLimit(run, next);
    if (halt && !(halt.status === "paused" && (await askApprover(run, halt.pending)))) return halt;
  }
}

async function next(run: Run): Promise<Halt | undefined> {
  while (run.inbox.steers.length > 0) await run.recordSteers();
  const { state } = run;
  const { turn, prompt } = state;
  if (run.interruption) return run.interruption;
  if (turn.stop) return stopped(state, turn.stop.reason, turn.stop.text);
  if (!prompt || state.needsPrompt) return writePrompt(run);

  const open = openActions(state);
  const calls = open.filter(({ script }) => !script);
  if (calls.length > 0) {
    const halt = firstHalt(await allOf(nextBatch(run, calls).map((action) => act(run, action, prompt))));
    return halt?.status === "paused" ? paused(await askAhead(run, halt.pending, prompt)) : halt;
  }
  if (open[0]) return advanceScript(run, open[0]);
  if (turn.proposed) return check(run, turn.proposed.answer ?? null);
  if (turn.accepted) return { status: "done", ...turn.accepted };

  const ending = afterTooManyFailures(run) ?? (await atLimit(run));
  if (ending) return ending;
  if (newlyOffered(run, prompt).length > 0) return extendPrompt(run, prompt);
  return run.host.handBack?.aborted ? { status: "handoff", until: "worker" } : think(run, prompt);
}

/** Thought: ask the model, and record its reply beside what was read from it. */
async function think(run: Run, prompt: Prompt): Promise<Ending | undefined> {
  const { state } = run;
  await run.record(await run.consult("beforeRequest", (plugin) => plugin.beforeRequest?.(run)));
  if (state.turn.stop || state.needsPrompt) return undefined;
  const transcript = await run.transcript(prompt);
  const n = state.steps.length + 1;
  const request = await transcript.request();
  const toolNamed = (written: string) => transcript.protocol.toolNamed?.(written, prompt);
  const asked = await askModel(run, request, { step: n, toolNamed });
  if (!asked) return undefined;
  if (isModelError(asked)) return recover(run, asked, prompt);

  const reading = read(asked.reply, transcript.protocol, prompt);
  const usage = usageOf(asked.reply, reading.thought, prompt.info.price, () => JSON.stringify(request).length);
  const calls =
    "calls" in reading
      ? reading.calls.map((call, index) => ({ callId: callIdOf(run.id, n, index), ...call }))
      : undefined;
  await run.findOrigins(calls ?? []);
  const verdicts = await run.consult("afterReply", (plugin) => plugin.afterReply?.(run, reading));
  await run.record([{ type: "step", n, ...asked, ...reading, calls, usage }, ...verdicts]);
  return undefined;
}

/** Action and observation: a call is validated, judged, approved if need be, put on record, and only then run. */
async function act(run: Run, action: Action, prompt: Prompt): Promise<Halt | undefined> {
  const { callId, started } = action;
  const decided = outcomeOfDecision(action);
  if (decided) return observe(run, action, decided);
  const judged = await judge(run, action, prompt);
  if (run.interruption) return undefined;
  if ("refusal" in judged) return observe(run, action, judged.refusal, judged.verdicts);
  if ("waitsFor" in judged) return paused([await ask(run, action, judged.waitsFor, judged.verdicts)]);

  const { tool, input, risk, verdicts } = judged;
  if (risk === "read") await run.record(verdicts);
  else await run.record([...verdicts, { type: "action", callId, risk }], { sync: true });

  // Interrupted while the intent was written. Only this process knows that the call never began.
  if (run.interruption) return started || risk === "read" ? undefined : observe(run, action, NEVER_BEGUN);
  if (run.setup.members.has(action.tool)) return delegate(run, action);
  const outcome = await runTool(run, tool, action, input, risk !== "read");
  return outcome && observe(run, action, outcome);
}

/** Calls run one by one, in order. With `parallel`, and in a script, adjacent reads run concurrently. */
function nextBatch({ state, tools }: Run, open: Action[]): Action[] {
  const next = open.slice(0, open[0]?.parent ? SCRIPT_READS : state.prompt?.parallel ? undefined : 1);
  const firstOther = next.findIndex((action) => tools.get(action.tool)?.risk !== "read");
  return firstOther < 0 ? next : next.slice(0, Math.max(1, firstOther));
}

/** An answer must fit `output` and pass `verify`. A failure goes back to the model. */
async function check(run: Run, proposed: Json): Promise<undefined> {
  const { setup, state, signal, context } = run;
  const fit = (await setup.output?.validate(proposed, signal)) ?? { value: proposed };
  if (run.interruption) return;
  if (fit.problem !== undefined) {
    await run.record([{ type: "check", by: "output", problem: `The answer does not fit its schema. ${fit.problem}` }]);
    return;
  }
  const answer = setup.output ? (JSON.parse(JSON.stringify(fit.value ?? null)) as Json) : proposed;
  let verdict: unknown = true;
  const findings: Findings = {};
  const report = ({ warnings, evidence, verified }: Findings): void => {
    if (warnings?.length) findings.warnings = [...(findings.warnings ?? []), ...warnings.map(setup.redact)];
    if (evidence !== undefined) findings.evidence = mapTexts(evidence, setup.redact);
    if (verified === false) findings.verified = false;
  };
  try {
    if (setup.verify)
      verdict = await within(
        setup.verify(answer, { steps: stepsOf(state), task: state.turn.task, signal, context, report, run }),
        signal,
      );
  } catch (error) {
    run.fail(error, "verify-error", "verify threw");
    return;
  }
  const by = setup.verify ? "verify" : setup.output ? "output" : "none";
  const problem = typeof verdict === "string" && verdict ? setup.redact(verdict) : "The answer did not pass its check.";
  await run.record([
    verdict === true
      ? { type: "check", by, ...(setup.output && { answer }), ...findings }
      : { type: "check", by, problem },
  ]);
}

/** A request failed for good. A server without tools gets the text protocol, and plugins may compact the history. */
async function recover(run: Run, error: ModelError, prompt: Prompt): Promise<Ending | undefined> {
  const { state } = run;
  const mayChoose = run.setup.protocol === "auto" || prompt.modelIndex !== undefined;
  if (error.code === "tools-unsupported" && mayChoose && prompt.protocol !== "text") return writePrompt(run, "text");
  const { mask, summary } = state;
  await run.record(await run.consult("onModelError", (plugin) => plugin.onModelError?.(run, error)));
  const shrank = JSON.stringify([mask, summary]) !== JSON.stringify([state.mask, state.summary]);
  return shrank || run.interruption ? undefined : failed(state, providerFailure(run, error));
}

function afterTooManyFailures({ state }: Run): Ending | undefined {
  const { turn } = state;
  const step = state.steps.at(-1);
  const last = step?.problem ?? step?.actions.at(-1)?.observation?.text;
  if (turn.refusals >= MAX_IN_A_ROW.refusals)
    return stopped(state, "refused", `The model refused the task. It was told: ${last}`);
  if (turn.unverified >= MAX_IN_A_ROW.unverified) {
    return stopped(
      state,
      "unverified",
      `No answer passed the check. The last one, ${asText(step?.answer)}, was sent back: ${last}`,
    );
  }
  if (turn.unusable < MAX_IN_A_ROW.unusable) return undefined;
  const message = `${turn.unusable} replies in a row could not be used. Try another protocol or model. The last fault: ${last}`;
  return failed(state, { code: "unusable-replies", message });
}

/** At a limit the run stops. Out of steps, the model may say what it found; any other limit leaves nothing to spend. */
async function atLimit(run: Run): Promise<Ending | undefined> {
  const { state } = run;
  const hit: Reached | undefined = (await budgetSpent(run.budgets)) ?? turnLimitReached(state);
  if (!hit) return undefined;
  let { why } = hit;
  if (hit.limit === "steps" && !state.start.parent) {
    const request = `Task: ${state.turn.task}\n\nSteps:\n${digest(stepsOf(state), 6000)}\n\nThe steps have run out. In a few sentences, say what the observations showed and what is still open.`;
    const account = await run.aside("report", request);
    if (account) why += `\nThe model's own account, unchecked: ${account}`;
  }
  return stopped(state, "limit", why, hit.limit);
}

/** Interrupts `work` when `timeMs` runs out. The wait for a person's decision does not count. */
function withTimeLimit(run: Run, work: Next): Promise<Halt | undefined> {
  const { limits, turn } = run.state;
  if (limits.timeMs === undefined) return work(run);
  const timeUp = (): void => run.interrupt(stopped(run.state, "limit", reached("timeMs", limits).why, "timeMs"));
  if (turn.ms >= limits.timeMs && !turn.proposed && !turn.accepted) timeUp();
  const timer = after(limits.timeMs - turn.ms, timeUp);
  return work(run).finally(() => clearTimeout(timer));
}
