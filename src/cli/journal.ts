import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { Journal, ListedRun } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { dataFolder } from "../package/paths.ts";
import { type JournalFlags, wrongCall } from "./options.ts";
import { hideCredentials, oneLine, print, printJson, shellWord, tell } from "./terminal.ts";

/** A path or a URL, which may hold a password: print it only through `hideCredentials`. */
export function journalLocation(flags: JournalFlags): string {
  if (flags.journal === "") throw wrongCall("--journal is empty. Give a file or a PostgreSQL URL, or leave it out.");
  const location = flags.journal ?? (process.env.THOUGHTLOOP_JOURNAL || dataFolder("journal.db"));
  // A resume moves to the folder where its run began.
  return /^([a-z][\w+.-]+:|:memory:$)/i.test(location) ? location : resolve(location);
}

export async function withJournal<Value>(
  flags: JournalFlags,
  work: (journal: Journal) => Promise<Value>,
): Promise<Value> {
  const { openJournal } = await import("../journals/open.ts");
  const journal = await openJournal(journalLocation(flags));
  try {
    return await work(journal);
  } finally {
    await journal.close();
  }
}

/** The path of a journal file that was named with `--journal` and is not there. */
export function missingJournal(flags: JournalFlags): string | undefined {
  const location = journalLocation(flags);
  return flags.journal !== undefined && isAbsolute(location) && !existsSync(location) ? location : undefined;
}

/** For a command that needs runs to be there already, so that a misspelt path creates no journal. */
export async function withRuns<Value>(flags: JournalFlags, work: (journal: Journal) => Promise<Value>): Promise<Value> {
  const missing = missingJournal(flags);
  if (missing) throw wrongCall(`There is no journal at ${missing}. Check the path.`);
  return withJournal(flags, work);
}

/** The run with this id, or the only one whose id starts so. */
export async function findRun(journal: Journal, prefix: string): Promise<ListedRun> {
  if (!prefix) throw wrongCall("The run's id is empty. `thoughtloop runs` lists the ids.");
  const exact = await journal.find(prefix);
  if (exact) return exact;
  const [first, ...others] = await journal.list({ idPrefix: prefix, limit: 4 });
  if (!first) {
    const message = `No run has an id that starts with ${prefix}. \`thoughtloop runs\` lists them. If your own program made the run, or it is in another journal, add --journal FILE.`;
    throw new ThoughtloopError("run-not-found", message);
  }
  if (others.length === 0) return first;
  const ids = [first, ...others].map((run) => run.id).join(", ");
  throw new ThoughtloopError("ambiguous-id", `Several runs start with ${prefix}, such as ${ids}. Give more of the id.`);
}

function withoutPassword(location: string): string {
  const url = /^postgres/i.test(location) ? URL.parse(location) : null;
  if (!url?.host) return hideCredentials(location);
  url.password = "";
  for (const name of ["password", "sslpassword"]) url.searchParams.delete(name);
  return url.href;
}

/** A command for the user to paste, with the same journal. */
export function commandLine(flags: JournalFlags, ...words: string[]): string {
  const journal = flags.journal ? ["--journal", withoutPassword(flags.journal)] : [];
  // npx and npm scripts put a project's commands on the PATH, which the user's own shell does not.
  const program = process.env.npm_command ? ["npx", "thoughtloop"] : ["thoughtloop"];
  return [...program, ...words, ...journal].map(shellWord).join(" ");
}

/** The run at the top of the tree that `run` is in. */
export async function rootOf(journal: Journal, run: ListedRun): Promise<ListedRun> {
  const parent = run.parentId === undefined ? undefined : await journal.find(run.parentId);
  return parent ? rootOf(journal, parent) : run;
}

export function printQueued(id: string, flags: JournalFlags): void {
  if (flags.json) printJson({ id, status: "queued" });
  else print(oneLine(id));
  tell(`Queued for the workers. To watch: ${commandLine(flags, "show", id, "--follow")}`);
}
