import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunFilter } from "../../core/contracts/journal.ts";
import { findRun, missingJournal, withJournal } from "../journal.ts";
import { defined, duration, type JournalFlags, journalOptions, wholeNumber } from "../options.ts";
import { runsTable, STATUSES } from "../runs-table.ts";
import { oneLine, paint, print, printJson, tell } from "../terminal.ts";

interface RunsFlags extends JournalFlags, Pick<RunFilter, "status" | "model" | "group" | "search"> {
  name?: string;
  parent?: string;
  since?: number;
  until?: number;
  after?: string;
  limit: number;
}

export function define(command: Command): void {
  command
    .description("List runs, newest first")
    .addOption(new Option("--status <status>", "only runs with this status").choices(STATUSES))
    .option("--search <text>", "only runs with these words in their task, messages, answers or errors")
    .option("-m, --model <spec>", "only runs of this model")
    .option("--name <name>", "only runs of the agent with this name")
    .option("--group <label>", "only runs in this group, such as an evaluation's id")
    .option("--parent <id>", "only the child runs of this run")
    .option("--since <when>", "only runs started after a date or an age, such as 2026-03-01 or 2h", moment)
    .option("--until <when>", "only runs started before a date or an age", moment)
    .option("-n, --limit <n>", "how many to list", wholeNumber(1), 20)
    .option("--after <id>", "list the runs after this one, for the next page");
  journalOptions(command).action(list);
}

function moment(text: string): number {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return Date.now() - duration(text);
  const at = Date.parse(text.length === 10 ? `${text}T00:00` : text);
  if (Number.isNaN(at)) throw new InvalidArgumentError("Give a date as 2026-03-01 or 2026-03-01T14:30.");
  return at;
}

async function list(flags: RunsFlags): Promise<void> {
  const missing = missingJournal(flags);
  if (missing) {
    if (flags.json) printJson([]);
    return tell(`No runs: there is no journal at ${oneLine(missing)}.`);
  }
  return withJournal(flags, async (journal) => {
    const idOf = async (prefix: string | undefined) =>
      prefix === undefined ? undefined : (await findRun(journal, prefix)).id;
    const { status, model, group, search, name: agent, since: startedAfter, until: startedBefore, limit } = flags;
    const pages = { parentId: await idOf(flags.parent), cursor: await idOf(flags.after) };
    const filter = defined({ status, model, group, search, agent, startedAfter, startedBefore, ...pages });
    const found = await journal.list({ ...filter, limit: limit + 1 });
    const runs = found.slice(0, limit);
    if (flags.json) return printJson(runs);
    if (runs.length === 0)
      return tell(Object.keys(filter).length ? "No run matches." : 'No runs yet. Start one: thoughtloop run "…"');
    print(runsTable(runs).join("\n"));
    if (found.length > limit) tell(paint("dim", `For older ones, add: --after ${oneLine(runs.at(-1)?.id ?? "")}`));
  });
}
