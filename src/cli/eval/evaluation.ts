// `eval`, and `resume` for an evaluation.
import { resolve } from "node:path";
import type { Journal } from "../../core/contracts/journal.ts";
import { bridge } from "../../eval/bridge.ts";
import { evaluate } from "../../eval/evaluate.ts";
import type { EvaluateOptions } from "../../eval/options.ts";
import { reportIn } from "../../eval/report.ts";
import { commandScorer } from "../../eval/scoring/command.ts";
import { judgeScorer } from "../../eval/scoring/judge.ts";
import { type Score, scorerFor } from "../../eval/scoring/scorer.ts";
import { checkTasks, readTasks, type Task } from "../../eval/tasks.ts";
import { createModel } from "../../models/index.ts";
import { interruptible } from "../interrupt.ts";
import { withJournal } from "../journal.ts";
import { importFile } from "../load-agent.ts";
import { defined, type JournalFlags, providerOf, wrongCall } from "../options.ts";
import { type RebuildFlags, recipeFor } from "../rebuild.ts";
import { type Built, type Recipe, recipeIn, recipeMeta } from "../recipe.ts";
import type { EvalFlags } from "./flags.ts";
import { checkOut, printReport } from "./output.ts";
import { showProgress } from "./progress.ts";
import { resolveFlags, variantsOf } from "./variants.ts";

/** The base URL is kept outside `flags`, where every recipe has it, so that its credentials are not stored. */
interface EvalRecipe extends Recipe {
  tasks: string;
  flags: EvalFlags;
}

export async function start(file: string, flags: EvalFlags): Promise<void> {
  checkOut(flags);
  const tasks = tasksIn(file, flags);
  const chosen = await resolveFlags(flags);
  await withJournal(flags, (journal) => runEvaluation(journal, file, tasks, chosen));
}

/** `--max-usd` and `--max-tokens` cover a run and its children, so here they are the total budget. */
export async function resume(journal: Journal, id: string, given: JournalFlags & RebuildFlags): Promise<void> {
  const { journal: location, json, trust, baseUrl, maxUsd, maxTokens, ...others } = given;
  if (Object.keys(defined(others)).length > 0) {
    throw wrongCall(
      `Run ${id} is an evaluation. It takes only --max-usd or --max-tokens, as its budget, and --base-url.`,
    );
  }
  const events = await journal.read(id);
  const report = reportIn(events);
  if (report && !report.incomplete) return printReport(report, given);
  if (events[0]?.type !== "start" || !recipeIn(events[0].meta)) {
    throw wrongCall(`Evaluation ${id} was started from the library. Call evaluate() again to resume it.`);
  }
  const recipe = (await recipeFor(journal, id, defined({ trust, baseUrl }))) as EvalRecipe;
  const changes = defined({
    journal: location,
    json,
    baseUrl: recipe.baseUrl,
    budget: maxUsd,
    budgetTokens: maxTokens,
  });
  const flags = { ...recipe.flags, ...changes, id };
  await runEvaluation(journal, recipe.tasks, tasksIn(recipe.tasks, flags), flags);
}

/** Errors in the file are reported before any model is fetched or any server started. */
function tasksIn(file: string, flags: EvalFlags): Task[] {
  const tasks = checkTasks(readTasks(file).slice(0, flags.first));
  if ((flags.check ?? flags.scorer ?? flags.judge ?? flags.env) === undefined) scorerFor(flags.score, tasks);
  return tasks;
}

async function runEvaluation(journal: Journal, file: string, tasks: Task[], flags: EvalFlags): Promise<void> {
  const opened: Built[] = [];
  try {
    const scoring = await scoringOf(flags);
    const variants = await variantsOf(flags, journal, opened);
    const { id, fresh, detach, concurrency, repeat } = flags;
    const budget = defined({ usd: flags.budget, tokens: flags.budgetTokens });
    const record = { id, fresh, title: `Evaluation of ${file}`, meta: recipeMeta(recipeOf(file, flags)) };
    const { onProgress, close } = showProgress(tasks.length, variants);
    const report = await interruptible((signal) =>
      evaluate(variants, { tasks, ...scoring, ...record, detach, concurrency, repeat, budget, signal, onProgress }),
    ).finally(close);
    printReport(report, flags);
  } finally {
    for (const built of opened) await built.close?.();
  }
}

function recipeOf(tasks: string, given: EvalFlags): EvalRecipe {
  const { journal: _journal, json: _json, csv: _csv, id: _id, fresh: _fresh, baseUrl, ...flags } = given;
  if (/[@?#]/.test(flags.judgeBaseUrl ?? "")) {
    throw wrongCall("--judge-base-url would be stored, so it cannot hold credentials. Set the provider's key instead.");
  }
  return { kind: "eval", tasks, baseUrl, flags };
}

async function scoringOf(flags: EvalFlags): Promise<Pick<EvaluateOptions, "scorer" | "environment">> {
  const { check, env, judge, scorer } = flags;
  if ((check ?? env)?.trim() === "")
    throw wrongCall(`--${env === undefined ? "check" : "env"} is empty. Give a command.`);
  if (env !== undefined) return { environment: bridge(env) };
  if (check !== undefined) return { scorer: commandScorer(check) };
  if (judge !== undefined) {
    const isSameProvider = flags.model?.every((model) => providerOf(model) === providerOf(judge));
    const baseUrl = flags.judgeBaseUrl ?? (isSameProvider ? flags.baseUrl : undefined);
    return { scorer: judgeScorer(createModel(judge, defined({ baseUrl }))) };
  }
  if (scorer === undefined) return { scorer: flags.score };
  const score = (await importFile(resolve(scorer), "scorer")).default;
  if (typeof score === "function") return { scorer: score as Score };
  throw wrongCall(`${scorer} exports no function. Write: export default (answer, { task }) => answer === task.answer`);
}
