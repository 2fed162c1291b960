// The agent that `fix` builds from its flags.
import type { Journal } from "../core/contracts/journal.ts";
import type { Agent } from "../index.ts";
import { softwareEngineer, type Workspace, type WorkspaceOptions, workspace } from "../workspace/index.ts";
import { chooseModels } from "./choose-model.ts";
import { defined } from "./options.ts";
import type { Built, Recipe } from "./recipe.ts";
import { oneLine, paint, tell } from "./terminal.ts";
import { openTools } from "./tools.ts";

export interface FixRecipe extends Recipe, WorkspaceOptions {
  mcp?: string;
  skills?: string[];
}

export async function build(recipe: FixRecipe, journal: Journal, opened?: Workspace): Promise<Built> {
  const { protocol, instructions, skills, mcp } = recipe;
  const place = opened ?? (await openWorkspace(recipe));
  const model = await chooseModels(recipe);
  const { tools, close } = await openTools({ mcp });
  try {
    const agent = softwareEngineer({
      workspace: place,
      model,
      journal,
      ...defined({ protocol, instructions, skills, tools }),
    });
    return { agent: agent as unknown as Agent, close };
  } catch (error) {
    await close?.();
    throw error;
  }
}

/** Says where the agent works, how it is tested and what confines it. */
export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const place = await workspace(options);
  const { folder, test, sandbox } = place;
  const tests =
    test === undefined ? "none" : `${test}${options.test === undefined ? " (a guess; --test names another)" : ""}`;
  tell(paint("dim", `${options.readOnly ? "Reading" : "Working on"} a copy of ${oneLine(folder)}`));
  tell(paint("dim", `Tests: ${oneLine(tests)} · Sandbox: ${sandbox.name}`));
  if (sandbox.why) {
    const effect = "Every command and test run needs your approval, and runs with all your rights.";
    tell(`${paint("yellow", "No sandbox:")} ${oneLine(sandbox.why)}. ${effect}`);
  }
  return place;
}
