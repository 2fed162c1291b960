import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { revealHidden } from "../text/visible.ts";
import { askChoice } from "./ask.ts";
import {
  contextOption,
  defined,
  type LimitFlags,
  limitsOf,
  type ModelFlags,
  modelFlagsOf,
  modelOptions,
  providerOf,
} from "./options.ts";
import { type Recipe, recipeIn, type StoredRecipe } from "./recipe.ts";
import { isInteractive, tell } from "./terminal.ts";
import { isTrusted, trust } from "./trust.ts";

export interface RebuildFlags extends ModelFlags, LimitFlags {
  agent?: string;
  trust?: boolean;
  context?: unknown;
  /** A replay needs no working copy. */
  replays?: boolean;
  /** A new turn can start on a fresh working copy. */
  newTurn?: boolean;
}

export function rebuildOptions(command: Command): Command {
  return contextOption(modelOptions(command, "the run's own"))
    .option("--agent <file>", "the module that exports the run's agent (default: the one that the run started with)")
    .option("--trust", "load the agent file and settings stored in a run that was imported or made on another machine");
}

const noAgent = (message: string) => new ThoughtloopError("agent-needed", message);

/**
 * The recipe for a stored run's agent, overridden by `flags`. It moves this process to the folder where the run
 * began. Rejects as `agent-needed` if the user must supply `--agent`, `--trust` or `--base-url`.
 */
export async function recipeFor(journal: Pick<Journal, "read">, id: string, flags: RebuildFlags): Promise<Recipe> {
  const events = await journal.read(id);
  const stored = recipeIn(events[0]?.type === "start" ? events[0].meta : undefined);
  if (stored?.kind === "fix" && !flags.replays) {
    (await import("../workspace/copy/locate.ts")).checkCopyIsHere(events, id, flags.newTurn);
  }
  const given = defined({
    ...modelFlagsOf(flags),
    file: flags.agent && resolve(flags.agent),
    model: flags.model === stored?.model ? flags.model : withAbsolutePath(flags.model),
  });
  const ignoresStored = stored?.kind !== "run" || !(flags.trust || isTrusted(id, stored));
  if (flags.agent && ignoresStored) return { kind: "run", ...given, limits: limitsOf(flags) };
  if (!stored) throw noAgent(`Run ${id} was not started from the command line. Give its agent with --agent FILE.`);
  if (!isTrusted(id, stored)) await confirmTrust(id, stored, flags);

  const { baseUrl, baseUrlWithheld, contextTokens, temperature, effort, ...rest } = stored;
  // One provider's key must not go to another's server.
  const sameProvider = !flags.model || providerOf(flags.model) === providerOf(stored.model ?? stored.fallbackModel);
  if (baseUrlWithheld && sameProvider && !flags.baseUrl) {
    throw noAgent(`The base URL of run ${id} held credentials, so it was not stored. Give --base-url again.`);
  }
  if (existsSync(stored.cwd)) process.chdir(stored.cwd);
  else if (!flags.agent)
    tell(`The folder where the run began is gone, so it continues in ${revealHidden(process.cwd())}.`);
  const server = sameProvider ? defined({ baseUrl, contextTokens, temperature, effort }) : {};
  return { ...rest, ...server, ...given, limits: { ...stored.limits, ...limitsOf(flags) } };
}

/** The path of a local model is relative to the user's folder, not to the one where the run began. */
function withAbsolutePath(spec: string | undefined): string | undefined {
  const path = /^local:(.+)/.exec(spec ?? "")?.[1];
  return path && existsSync(path) ? `local:${resolve(path)}` : spec;
}

async function confirmTrust(id: string, recipe: StoredRecipe, flags: RebuildFlags): Promise<void> {
  if (!flags.trust) {
    tell(
      `Run ${id} was imported or made elsewhere. Its agent would be built from this, which may run code and send your API key:`,
    );
    tell(revealHidden(JSON.stringify(recipe, null, 2)));
    if (!isInteractive() || (await askChoice("Trust it?", ["yes", "no"], "no")) !== "yes") {
      throw noAgent("Nothing was run. Give your own agent with --agent FILE, or accept the stored one with --trust.");
    }
  }
  trust(recipe, id);
}
