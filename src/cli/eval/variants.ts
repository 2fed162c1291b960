// From the flags to the agents that are compared. Each run keeps a recipe, so `resume`, `fork` and `replay` work on it.
import { basename, resolve } from "node:path";
import type { Journal } from "../../core/contracts/journal.ts";
import { type BaselineName, baselines } from "../../eval/baselines.ts";
import type { Variant } from "../../eval/variants.ts";
import { patternNamed } from "../../patterns/named.ts";
import { type Agent, setupOf } from "../../runtime/agent.ts";
import { chooseSpec } from "../choose-model.ts";
import { interruptible } from "../interrupt.ts";
import { defined, limitsOf, providerOf, wrongCall } from "../options.ts";
import { type Built, recipeMeta } from "../recipe.ts";
import { build, type RunRecipe } from "../run-recipe.ts";
import { withProgress } from "../screen.ts";
import { defaultTools } from "../tools.ts";
import type { EvalFlags } from "./flags.ts";

const several = (values: readonly unknown[] | undefined): boolean => (values?.length ?? 0) > 1;
const orUnset = <Value>(values: Value[] | undefined): (Value | undefined)[] => (values?.length ? values : [undefined]);
const named = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");

/** Refuses flags that conflict, and chooses the model now, so that a resume uses the same one. */
export async function resolveFlags(flags: EvalFlags): Promise<EvalFlags> {
  const { tools, docs, mcp, instructions, protocol, pattern, baseUrl } = flags;
  for (const name of pattern ?? []) if (name !== "none") patternNamed(name);
  if (flags.detach) {
    if (!flags.agent) throw wrongCall("--detach needs --agent FILE: the agent that the workers were started with.");
    const [model, aids] = [several(flags.model) || undefined, !flags.aids || undefined];
    const [shaping] = Object.keys(
      defined({ tools, docs, mcp, instructions, protocol, pattern, model, "no-aids": aids }),
    );
    if (shaping) {
      const remedy = "Put each variant in an agent file with its own name, and repeat --agent.";
      throw wrongCall(`Workers run their own agents, so --${shaping} would not reach them. ${remedy}`);
    }
  }
  if (baseUrl && new Set(flags.model?.map(providerOf)).size > 1) {
    throw wrongCall("--base-url would send each provider's key to one server. Give each model an agent file instead.");
  }
  return flags.model?.length || flags.agent ? flags : { ...flags, model: [await chooseSpec({ baseUrl })] };
}

/** The requested variants, then the baselines. Whatever is built goes into `opened`, for the caller to close. */
export async function variantsOf(flags: EvalFlags, journal: Journal, opened: Built[]): Promise<Variant[]> {
  const variants: Variant[] = [];
  const bases: { agent: Agent; recipe: RunRecipe; isFirstFile: boolean }[] = [];
  for (const file of orUnset(flags.agent)) {
    for (const model of orUnset(flags.model)) {
      const recipe = await recipeOf(flags, file, model);
      const built = await build(recipe, journal);
      opened.push(built);
      const isBaseNameOwn = flags.agent?.filter((other) => basename(other) === basename(file ?? "")).length === 1;
      const label = named(
        several(flags.agent) && (isBaseNameOwn ? basename(file ?? "") : file),
        several(flags.model) && model,
      );
      variants.push(...combinations(built.agent, recipe, label, flags));
      bases.push({ agent: built.agent, recipe, isFirstFile: file === flags.agent?.[0] });
    }
  }
  // Only now, so that a mistake in any variant is reported before a model is downloaded.
  if (!flags.detach) for (const { agent } of bases) await prepare(agent);
  const controls: Variant[] = [];
  const [protocol] = flags.protocol ?? [];
  for (const { agent, recipe } of bases.filter((base) => base.isFirstFile)) {
    for (const control of await baselinesFor(protocol ? agent.with({ protocol }) : agent, flags)) {
      const meta = recipeMeta(defined({ ...recipe, protocol, baseline: control.name }));
      controls.push({ ...control, name: named(several(flags.model) && recipe.model, control.name), meta });
    }
  }
  // `--protocol act` and `--pattern cot` are baselines already, and need not be paid for twice.
  const isNew = ({ name }: Variant): boolean => !variants.some((variant) => variant.name === name);
  return [...variants, ...controls.filter(isNew)];
}

async function recipeOf(flags: EvalFlags, file: string | undefined, model: string | undefined): Promise<RunRecipe> {
  const { baseUrl, contextTokens, docs, mcp, instructions } = flags;
  const hasOwnTools = (file ?? docs ?? mcp ?? flags.env) !== undefined;
  return defined({
    kind: "run",
    file: file && resolve(file),
    ...{ model, baseUrl, contextTokens, docs, mcp, instructions },
    // The first model's, so that all have the same.
    tools: flags.tools ?? (hasOwnTools ? undefined : await defaultTools(flags.model?.[0])),
    aids: flags.aids ? undefined : false,
    limits: limitsOf(flags),
  });
}

/** A download has its own progress bar, and is not counted in the first task's time. */
async function prepare(agent: Agent): Promise<void> {
  const { model } = setupOf(agent);
  await interruptible((signal) => withProgress(async (onProgress) => model.describe?.({ signal, onProgress })));
}

function combinations(base: Agent, recipe: RunRecipe, label: string, flags: EvalFlags): Variant[] {
  return orUnset(flags.protocol).flatMap((protocol) =>
    orUnset(flags.pattern).map((given) => {
      const pattern = given === "none" ? undefined : given;
      const agent = protocol ? base.with({ protocol }) : base;
      return {
        name:
          named(label, several(flags.protocol) && protocol, pattern) ||
          (protocol ?? (recipe.file ? base.name : "react")),
        agent: pattern ? patternNamed(pattern)(agent) : agent,
        meta: recipeMeta(defined({ ...recipe, protocol, pattern })),
      };
    }),
  );
}

async function baselinesFor(agent: Agent, flags: EvalFlags): Promise<Variant[]> {
  const compares = [flags.model, flags.protocol, flags.pattern].some(several);
  const { baselines: names = [compares ? "all" : "none"] } = flags;
  if (names.includes("none")) return [];
  if (flags.env !== undefined) {
    if (names.every((name) => name === "all" || name === "act")) return baselines(agent, ["act"]);
    throw wrongCall("A baseline that takes no actions cannot play in an environment. Use --baselines act.");
  }
  return baselines(agent, names.includes("all") ? undefined : (names as BaselineName[]));
}
