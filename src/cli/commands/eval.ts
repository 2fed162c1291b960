import { type Command, InvalidArgumentError, Option } from "commander";
import type { EvalFlags } from "../eval/flags.ts";
import { commaList, dollars, journalOptions, limitOptions, PROTOCOLS, repeated, wholeNumber } from "../options.ts";

function listOf(choices: readonly string[]): typeof commaList {
  return (text, earlier) => {
    const names = commaList(text, earlier);
    if (names.length > 0 && names.every((name) => choices.includes(name))) return names;
    throw new InvalidArgumentError(`Give one or more of ${choices.join(", ")}.`);
  };
}

function share(text: string): number {
  const value = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (/\d/.test(text) && value >= 0 && value <= 1) return value;
  throw new InvalidArgumentError("Give a share from 0 to 1, such as 0.8, or 80%.");
}

export function define(command: Command): void {
  command
    .description("Score an agent on a file of tasks, or compare protocols, patterns and models")
    .argument("<file>", "JSONL, JSON or CSV, with a question (or task) and an answer in each row")
    .optionsGroup("What to compare (each takes several values):")
    .option("-m, --model <a,b>", "provider:id (default: THOUGHTLOOP_MODEL, else a model that is available)", commaList)
    .option("--protocol <a,b>", PROTOCOLS.join(", "), listOf(PROTOCOLS))
    .option("--pattern <a,b>", "none, plan, reflect, search, vote, cot or hybrid", commaList)
    .option("--agent <file>", "a module that exports an agent; may be repeated", repeated)
    .option(
      "--baselines <a,b>",
      "direct, cot, retrieve, act, all or none (default: all, with several models, protocols or patterns)",
      listOf(["direct", "cot", "retrieve", "act", "all", "none"]),
    )
    .optionsGroup("Agent:")
    .option("--tools <a,b>", "calculate, wikipedia, fetch_url, web_search, or none", commaList)
    .option("--docs <path>", "search these documents; may be repeated", repeated)
    .option("--mcp <file>", "add the tools of the MCP servers in this file")
    .option("--instructions <text>", "added to the system prompt")
    .option("--base-url <url>", "the model server's address, with its /v1")
    .option("--context-tokens <n>", "the model's context window, if the server does not report it", wholeNumber(1))
    .option("--no-aids", "turn off the aids for small and local models");
  scoringOptions(command.optionsGroup("Scoring:"));
  limitOptions(command.optionsGroup("Limits for each run:"))
    .optionsGroup("The whole evaluation:")
    .option("--budget <dollars>", "stop when all runs together have cost this much", dollars)
    .option("--budget-tokens <n>", "stop when all runs together have used this many tokens", wholeNumber(1))
    .option("--first <n>", "only the first n tasks", wholeNumber(1))
    .option("--repeat <k>", "try each task k times; it is right only if every try is", wholeNumber(1))
    .option("--concurrency <n>", "runs at once (default: 4, or 1 with a local: model)", wholeNumber(1))
    .option("--id <id>", "name the evaluation; an existing one is resumed or scored again")
    .addOption(new Option("--fresh", "start over, even if the same evaluation is unfinished").conflicts("id"))
    .option("--detach", "queue the tasks for workers, and return");
  journalOptions(command.optionsGroup("Output:"))
    .addOption(new Option("--csv", "print the table as CSV").conflicts("json"))
    .option("--out <file>", "write every task's result to a .csv or .json file")
    .action(async (file: string, flags: EvalFlags) => (await import("../eval/evaluation.ts")).start(file, flags));
}

function scoringOptions(command: Command): void {
  const ways = [
    new Option("--score <how>", "how to match answers (default: chosen from the expected answers)").choices([
      "exact",
      "f1",
      "label",
      "number",
      "contains",
    ]),
    new Option(
      "--check <command>",
      "a shell command that gets $TASK, $EXPECTED and $ANSWER, and exits with 0 if right, 1 if wrong",
    ),
    new Option("--scorer <file>", "a module whose default export is a function that scores an answer"),
    new Option("--judge <model>", "a model that says whether each answer is right"),
    new Option("--env <command>", "an environment that speaks JSON lines; its reward is the score"),
  ];
  for (const way of ways)
    command.addOption(way.conflicts(ways.filter((other) => other !== way).map((other) => other.name())));
  command
    .option("--judge-base-url <url>", "the judge's server (default: --base-url, for the same provider)")
    .option("--min-score <share>", "exit with 1 if a variant's mean score is lower, such as 0.8", share);
}
