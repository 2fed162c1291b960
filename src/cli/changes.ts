// A run's changes at the command line: which run is meant, its diff, and keeping or discarding it.
import { realpathSync } from "node:fs";
import type { Journal } from "../core/contracts/journal.ts";
import { isThoughtloopError, ThoughtloopError } from "../core/errors.ts";
import type { Result } from "../index.ts";
import { counted } from "../text/format.ts";
import { isInside } from "../workspace/copy/disk.ts";
import { workingCopyDiff, workingCopyState } from "../workspace/diff.ts";
import { discardChanges, keepChanges } from "../workspace/keep.ts";
import { undoTurn } from "../workspace/undo.ts";
import { askChoice } from "./ask.ts";
import type { FixRecipe } from "./fix-recipe.ts";
import { commandLine, findRun } from "./journal.ts";
import { table } from "./layout.ts";
import type { JournalFlags } from "./options.ts";
import { recipeIn } from "./recipe.ts";
import { isInteractive, oneLine, type Paint, paint, plain, printJson, tell } from "./terminal.ts";
import { diffStyle } from "./trace/rows.ts";

const LINES_SHOWN = 120;
const IN_CONVERSATION = "Type /diff, /keep, /discard, /undo or /exit, or another message.";

/** The run that is named, or else the latest of `fix` on the folder that the user is in. */
export async function runWithChanges(journal: Journal, prefix: string | undefined): Promise<string> {
  if (prefix !== undefined) return (await findRun(journal, prefix)).id;
  const here = realpathSync(".");
  for (const { id } of await journal.list({ agent: "software-engineer" })) {
    const [start] = await journal.read(id);
    const recipe = recipeIn(start?.type === "start" ? start.meta : undefined) as FixRecipe | undefined;
    if (recipe?.folder && !recipe.readOnly && isInside(recipe.folder, here)) return id;
  }
  throw new ThoughtloopError(
    "run-not-found",
    "No recent run of `fix` worked on this folder. Name one: `thoughtloop runs` lists them.",
  );
}

export function paintedDiff(patch: string, colour: Paint): string[] {
  let inHeader = false;
  return patch
    .split(/\r?\n/)
    .slice(0, -1)
    .map((line) => {
      if (line.startsWith("diff ") || line.startsWith("@@")) inHeader = line.startsWith("diff ");
      const style = inHeader ? "bold" : diffStyle(line);
      return style ? colour(style, plain(line)) : plain(line);
    });
}

/** After an ending: the diff, and what to do with it. */
export async function offerChanges(
  journal: Journal,
  result: Result,
  flags: JournalFlags & { interactive?: boolean },
): Promise<void> {
  const patch = result.status === "paused" ? undefined : await openPatch(journal, result.id);
  if (patch === undefined) return;
  if (flags.interactive) return patch ? tell(paint("dim", `Not applied yet. ${IN_CONVERSATION}`)) : undefined;
  if (!patch) return remindOfChanges(journal, result.id, flags);
  const lines = paintedDiff(patch, paint);
  const more =
    lines.length > LINES_SHOWN ? [paint("dim", `… and ${counted(lines.length - LINES_SHOWN, "more line")}`)] : [];
  const verified = result.status === "done" && result.verified;
  const state = verified
    ? result.warnings
      ? paint("yellow", "These changes are verified, with the warnings above.")
      : "The tests pass with these changes."
    : paint("yellow", "These changes have not passed the tests.");
  tell(["", ...lines.slice(0, LINES_SHOWN), ...more, "", `${state} Your files are unchanged.`].join("\n"));
  const asks = verified && more.length === 0 && isInteractive() && !flags.json;
  const choice = asks ? await askChoice("Apply them?", ["keep", "discard", "later"], "later") : undefined;
  if (choice === "keep" || choice === "discard") return settle(journal, result.id, choice, flags);
  await remindOfChanges(journal, result.id, flags);
}

/** Nothing, once the changes are kept or discarded. */
async function openPatch(journal: Journal, id: string): Promise<string | undefined> {
  return workingCopyState(await journal.read(id), id) === "open" ? workingCopyDiff(journal, id) : undefined;
}

/** The commands for a copy that stays open when the program ends. */
export async function remindOfChanges(journal: Journal, id: string, flags: JournalFlags): Promise<void> {
  const patch = await openPatch(journal, id);
  if (patch === undefined) return;
  const command = (name: string) => commandLine(flags, name, id);
  if (!patch) return tell(`\nNothing was changed. To free the copy's space: ${command("discard")}`);
  const choices: [string, string][] = [
    ["To read them:", "diff"],
    ["To apply them:", "keep"],
    ["To drop them:", "discard"],
  ];
  tell(table(choices.map(([label, name]) => [`  ${paint("dim", label)}`, command(name)])).join("\n"));
}

export async function settle(
  journal: Journal,
  id: string,
  how: "keep" | "discard",
  flags: JournalFlags,
): Promise<void> {
  const settled = await (how === "keep" ? keepChanges : discardChanges)(journal, id);
  const { folder, files, verified, warnings = [] } = settled;
  if (flags.json) printJson({ id, changes: how === "keep" ? "kept" : "discarded", ...settled });
  const what = `the changes of run ${oneLine(id)} to ${counted(files.length, "file")}`;
  if (how === "discard") return tell(`Discarded ${what}. ${oneLine(folder)} is unchanged.`);
  tell([`Applied ${what} in ${oneLine(folder)}`, ...files.map((path) => `  ${oneLine(path)}`)].join("\n"));
  if (!verified && files.length > 0) tell(paint("yellow", "They have not passed the tests."));
  for (const warning of warnings) tell(paint("yellow", `Warning: ${plain(warning)}`));
}

/** Runs a command such as "/keep" in a conversation. A failure is printed, and does not end the conversation. */
export async function runSlashCommand(word: string, journal: Journal, id: string, flags: JournalFlags): Promise<void> {
  if (!["/diff", "/keep", "/discard", "/undo"].includes(word)) return tell(IN_CONVERSATION);
  const state = workingCopyState(await journal.read(id), id);
  if (state === "kept" || state === "discarded") return tell(`The changes were ${state}, and there are none since.`);
  try {
    if (word === "/diff") {
      const patch = await workingCopyDiff(journal, id);
      tell(patch ? paintedDiff(patch, paint).join("\n") : "Nothing was changed.");
    } else if (word === "/undo") {
      const files = await undoTurn(journal, id);
      tell(
        files
          ? `Undid the latest turn's changes to ${oneLine(files.join(", ")) || "the copy"}.`
          : "Nothing is left to undo.",
      );
    } else await settle(journal, id, word === "/keep" ? "keep" : "discard", flags);
  } catch (error) {
    if (!isThoughtloopError(error)) throw error;
    tell(paint("red", plain(error.message)));
  }
}
