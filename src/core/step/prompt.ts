import type { ModelInfo, ProtocolName } from "../contracts/model.ts";
import type { Brief } from "../contracts/protocol.ts";
import { isModelError } from "../errors.ts";
import { mapTexts } from "../json.ts";
import { failed } from "../record/endings.ts";
import type { Ending, Prompt, ToolSpec } from "../record/events.ts";
import { listedTools, usesToolCalls } from "../record/offer.ts";
import { providerFailure, retrying } from "./ask-model.ts";
import { modelInUse, protocolFor } from "./fallback.ts";
import { priceUnknown } from "./limits.ts";
import type { Run } from "./run.ts";
import { checksumsOf, reserveOf, specOf, toolSpecs } from "./setup.ts";

/** Writes and records everything that precedes the task. `protocol` overrides the agent's choice. */
export async function writePrompt(run: Run, protocol?: ProtocolName): Promise<Ending | undefined> {
  const { setup, state } = run;
  const { model, index } = modelInUse(run);
  const info = await retrying(run, async (model, call): Promise<ModelInfo> => (await model.describe?.(call)) ?? {});
  if (!info) return undefined;
  if (isModelError(info)) return failed(state, providerFailure(run, info));
  if (!info.price && run.budgets.some(({ limits }) => limits.usd !== undefined)) {
    const { code, message } = priceUnknown(model.spec);
    return failed(state, { code, message });
  }

  const instructions = [setup.instructions];
  await run.consult("instructions", async (plugin) => {
    instructions.push((await plugin.instructions?.(run)) ?? "");
    return undefined;
  });
  if (run.signal.aborted) return undefined;

  const fixed = {
    info,
    protocol: protocol ?? protocolFor(setup, index, info),
    tools: toolSpecs(setup),
    output: setup.output?.json,
  };
  const mustFinish = Boolean(setup.output || setup.verify);
  const { examples, checklist, wording, parallel, aids, redact } = setup;
  const words = { examples, checklist, wording, instructions: instructions.filter(Boolean).join("\n\n") };
  const brief = setup.plugins.reduce<Brief>((draft, plugin) => plugin.brief?.(draft) ?? draft, {
    ...{ ...fixed, ...mapTexts(words, redact), parallel, aids, mustFinish },
    task: state.turn.task,
    essential: [
      ...setup.plugins.flatMap(({ tools = {} }) => Object.keys(tools)),
      ...examples.flatMap(({ steps }) => steps.map(({ tool }) => tool)),
    ],
  });
  const written = (await setup.loadProtocol(fixed.protocol)).prompt(brief);
  const { deferred = [] } = brief;
  const prompt = withOffered(run, {
    model: model.spec,
    ...(index > 0 && { modelIndex: index }),
    ...fixed,
    tools: [...brief.tools, ...deferred],
    ...(deferred.length > 0 && { deferred: deferred.map(({ name }) => name) }),
    ...written,
    ...(brief.mustFinish && { mustFinish: true }),
    ...(parallel && { parallel }),
  });
  const rebased = state.prompt !== undefined && asSent(state.prompt) !== asSent(prompt);
  await run.record([{ type: "prompt", prompt, ...(rebased && { rebased }), agent: checksumsOf(setup) }]);
  return undefined;
}

/** Adds the reserve tools that have been offered since the prompt was written, and changes nothing else. */
export async function extendPrompt(run: Run, prompt: Prompt): Promise<undefined> {
  const extended = withOffered(run, prompt);
  const rebased = asSent(extended) !== asSent(prompt);
  await run.record([{ type: "prompt", prompt: extended, ...(rebased && { rebased }), agent: run.state.agent }]);
}

export function newlyOffered({ setup, state }: Run, { tools }: Prompt): ToolSpec[] {
  if (state.offered.size === 0) return [];
  const isNew = (name: string): boolean => state.offered.has(name) && !tools.some((spec) => spec.name === name);
  return [...reserveOf(setup)].filter(([name]) => isNew(name)).map(([name, tool]) => specOf(name, tool));
}

/** A provider's list of tools has to grow, unless it has a way to reach deferred ones already. */
function withOffered(run: Run, prompt: Prompt): Prompt {
  const added = newlyOffered(run, prompt);
  if (added.length === 0) return prompt;
  const tools = [...prompt.tools, ...added];
  if (usesToolCalls(prompt) && !prompt.deferred) return { ...prompt, tools };
  return { ...prompt, tools, deferred: [...(prompt.deferred ?? []), ...added.map(({ name }) => name)] };
}

const asSent = (prompt: Prompt): string =>
  JSON.stringify({ ...prompt, tools: listedTools(prompt), deferred: undefined, info: undefined });
