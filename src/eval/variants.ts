// The agents that an evaluation compares.
import { createHash } from "node:crypto";
import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { inContext, type Setup, toolSpecs } from "../core/step/setup.ts";
import { type Agent, isAgent, setupOf } from "../runtime/agent.ts";

/** An agent with any type of answer and context. */
export type AnyAgent = Pick<Agent, "name" | "journal">;

/** One of the agents that an evaluation compares. */
export interface Variant<Of = AnyAgent> {
  /** Names its row in the report, and must be unique. */
  name: string;
  agent: Of;
  /** Marks it as a baseline in the report. */
  baseline?: boolean;
  /** Stored with each of its runs. */
  meta?: JsonObject;
}

export type KnownVariant = Variant<Agent> & { setup: Setup };

export const misuse = (message: string): ThoughtloopError => new ThoughtloopError("invalid-eval", message);

export const hashOf = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

/** Puts them all on one journal: the one given, or else the first agent's. */
export function checkVariants(given: AnyAgent | readonly Variant[], shared?: Journal): KnownVariant[] {
  const variants = (isAgent(given) ? [{ name: given.name, agent: given }] : given) as readonly Variant[];
  if (!Array.isArray(variants) || !variants[0] || variants.some((one) => !one?.name || !isAgent(one.agent))) {
    throw misuse("Give an agent to evaluate, or a list of variants, each { name, agent }.");
  }
  const journal = shared ?? variants[0].agent.journal;
  return variants.map((variant: Variant, index) => {
    if (variants.findIndex(({ name }) => name === variant.name) < index) {
      throw misuse(`Two variants are named "${variant.name}". Give each its own name.`);
    }
    const own = variant.agent as Agent;
    const agent = own.journal === journal ? own : own.with({ journal });
    return { ...variant, agent, setup: setupOf(agent) };
  });
}

/** A worker knows an agent by its name alone, so it would run its own in place of any copy that we had changed. */
export function checkForWorkers(variants: readonly Variant<Agent>[]): void {
  for (const [index, { name, agent, baseline }] of variants.entries()) {
    if (!agent.journal.hasQueue) throw misuse("Only a PostgreSQL journal has workers to leave the tasks to. Use one.");
    if (baseline) throw misuse(`Workers run their own agents, so not the baseline "${name}". Run it without workers.`);
    if (variants.findIndex((other) => other.agent.name === agent.name) < index) {
      throw misuse(`Workers know agents by name, and two variants use "${agent.name}". Give each agent its own.`);
    }
  }
}

/** Calls the options that are functions first. A failure is ignored, since they may need a worker's context. */
export const shapeIn = async (setup: Setup, context: unknown): Promise<unknown> =>
  shapeOf(await inContext(setup, context).catch(() => setup));

/** Everything that affects an agent's runs and can be hashed. The code of its tools cannot be. */
export function shapeOf(setup: Setup): unknown {
  const { name, model, protocol, instructions, examples, checklist, wording, parallel, aids, limits } = setup;
  return [
    [name, model.spec, protocol, instructions, examples, checklist, wording, parallel, aids, limits],
    [toolSpecs(setup), setup.output?.json, setup.pattern?.name, setup.plugins.map((plugin) => plugin.name)],
    [...setup.members.values()].map(shapeOf),
  ];
}
