import type { ModelInfo, ProtocolName } from "../contracts/model.ts";
import type { Brief } from "../contracts/protocol.ts";
import { isModelError } from "../errors.ts";
import { mapTexts } from "../json.ts";
import { failed } from "../record/endings.ts";
import type { Ending, Prompt } from "../record/events.ts";
import { providerFailure, retrying } from "./ask-model.ts";
import { modelInUse, protocolFor } from "./fallback.ts";
import { priceUnknown } from "./limits.ts";
import type { Run } from "./run.ts";
import { checksumsOf, toolSpecs } from "./setup.ts";

/** Fixes and records all that stands before the task. `protocol` overrides the agent's choice. */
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
  });
  const written = (await setup.loadProtocol(fixed.protocol)).prompt(brief);
  const prompt: Prompt = {
    model: model.spec,
    ...(index > 0 && { modelIndex: index }),
    ...fixed,
    tools: [...brief.tools],
    ...written,
    ...(brief.mustFinish && { mustFinish: true }),
    ...(parallel && { parallel }),
  };
  const rebased = state.prompt !== undefined && asSent(state.prompt) !== asSent(prompt);
  await run.record([{ type: "prompt", prompt, ...(rebased && { rebased }), agent: checksumsOf(setup) }]);
  return undefined;
}

const asSent = (prompt: Prompt): string => JSON.stringify({ ...prompt, info: undefined });
