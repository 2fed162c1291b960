// The flags that `acp` and `mcp` share. They have no `--json`, since standard output is the protocol's.
import type { Command } from "commander";
import {
  contextOption,
  defined,
  journalOption,
  type LimitFlags,
  limitOptions,
  limitsOf,
  type ModelFlags,
  modelFlagsOf,
  modelOptions,
  type ProtocolFlags,
  protocolOptions,
} from "./options.ts";
import type { Recipe } from "./recipe.ts";

export interface ServedFlags extends ModelFlags, ProtocolFlags, LimitFlags {
  journal?: string;
  context?: unknown;
}

export const servedOptions = (command: Command): Command =>
  journalOption(limitOptions(protocolOptions(modelOptions(contextOption(command)))));

export function servedRecipe(flags: ServedFlags): Omit<Recipe, "kind"> {
  return defined({ ...modelFlagsOf(flags), protocol: flags.protocol, limits: limitsOf(flags) });
}
