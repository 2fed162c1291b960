import type { Journal } from "../core/contracts/journal.ts";
import type { Agent } from "../index.ts";
import { wrongCall } from "./options.ts";
import type { Built, Recipe } from "./recipe.ts";

/** A method, so that each kind may declare its own type of recipe. */
interface Kind {
  build(recipe: Recipe, journal: Journal): Promise<Built>;
}

const KINDS: Record<string, () => Promise<Kind>> = {
  run: () => import("./run-recipe.ts"),
  fix: () => import("./fix-recipe.ts"),
};

/** Builds a recipe's agent for the duration of `work`. */
export async function withAgent<Value>(
  recipe: Recipe,
  journal: Journal,
  work: (agent: Agent) => Promise<Value>,
): Promise<Value> {
  const load = Object.hasOwn(KINDS, recipe.kind) ? KINDS[recipe.kind] : undefined;
  if (!load)
    throw wrongCall(
      `This version cannot build an agent of the kind "${recipe.kind}". Upgrade thoughtloop, or give --agent FILE.`,
    );
  const built = await (await load()).build(recipe, journal);
  try {
    return await work(built.agent);
  } finally {
    await built.close?.();
  }
}
