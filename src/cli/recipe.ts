// A recipe says how the command line built a run's agent, so that a later process can build it again.

import { isObject, type JsonObject } from "../core/json.ts";
import type { Limits } from "../core/record/events.ts";
import type { Agent } from "../index.ts";
import { environmentSecrets, redactor } from "../text/secrets.ts";
import type { ModelFlags, ProtocolFlags } from "./options.ts";
import { trust } from "./trust.ts";

/** Plain JSON without secrets. A kind adds its own fields; `fork` may change the ones here. */
export interface Recipe extends ModelFlags, ProtocolFlags {
  kind: string;
  /** The model that the run began with, for an agent file that names none. */
  fallbackModel?: string;
  instructions?: string;
  /** On the agent, not only on the run, so that they reach the members of a pattern. */
  limits?: Limits;
  /** For a replay, which needs no key. Never stored. */
  replays?: boolean;
}

export interface Built {
  agent: Agent;
  /** Ends what the agent started, such as MCP servers. */
  close?(): Promise<void>;
}

/** As stored in a run's `meta`. */
export interface StoredRecipe extends Recipe {
  /** Where the run began. Relative paths in the recipe, and in the tools' inputs, start there. */
  cwd: string;
  /** The base URL held credentials, and was left out. */
  baseUrlWithheld?: true;
}

/** The `meta` for a new run. Its recipe is trusted from now on, by this user on this machine. */
export function recipeMeta(recipe: Recipe): JsonObject {
  const withheld = /[@?#]/.test(recipe.baseUrl ?? "");
  const address = withheld ? { baseUrl: undefined, baseUrlWithheld: true } : { baseUrlWithheld: undefined };
  const redact = redactor(environmentSecrets()); // As the journal would, so that the hash is of what it stores.
  const stored = JSON.parse(redact(JSON.stringify({ ...recipe, cwd: process.cwd(), ...address })));
  trust(stored);
  return { recipe: stored };
}

export function recipeIn(meta: JsonObject | undefined): StoredRecipe | undefined {
  const recipe: unknown = meta?.recipe;
  const fits = isObject(recipe) && typeof recipe.kind === "string" && typeof recipe.cwd === "string";
  return fits ? (recipe as unknown as StoredRecipe) : undefined;
}
