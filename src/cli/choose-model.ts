import type { Model } from "../core/contracts/model.ts";
import { createModel } from "../models/index.ts";
import { wrap } from "./layout.ts";
import { defined, type ModelFlags, providerOf, wrongCall } from "./options.ts";
import { columnsOf, hideCredentials, oneLine, paint, tell } from "./terminal.ts";

/** The flag's model, else THOUGHTLOOP_MODEL, a provider whose key is set, a running Ollama or the embedded one. Prints which. */
export async function chooseSpec(flags: ModelFlags): Promise<string> {
  if (flags.model !== undefined) return flags.model;
  const { spec, why } = await detectSpec(flags);
  const note = `Using ${hideCredentials(oneLine(spec))}: ${why}. --model chooses another.`;
  tell(paint("dim", wrap(note, columnsOf(process.stderr) - 1).join("\n")));
  return spec;
}

/** The model, and then its fallbacks. */
export async function chooseModels(flags: ModelFlags): Promise<Model[]> {
  const { baseUrl, contextTokens, temperature, effort, fallback = [] } = flags;
  const first = await chooseSpec(flags);
  const models = [
    createModel(first, defined({ baseUrl, contextTokens, temperature, effort })),
    // One provider's key must not go to another's server.
    ...fallback.map((spec) =>
      createModel(spec, { temperature, effort, ...(providerOf(spec) === providerOf(first) && { baseUrl }) }),
    ),
  ];
  for (const model of models) model.check?.();
  return models;
}

async function detectSpec(flags: ModelFlags): Promise<{ spec: string; why: string }> {
  if (process.env.THOUGHTLOOP_MODEL) return { spec: process.env.THOUGHTLOOP_MODEL, why: "THOUGHTLOOP_MODEL names it" };
  // Guessing here could send one provider's key to another's server.
  if (flags.baseUrl) throw wrongCall("--base-url needs a model. Add one, such as --model openai-compatible:NAME.");
  const { detectModel } = await import("../models/detect.ts");
  const detected = await detectModel();
  if (detected) return detected;
  const { chooseEmbedded } = await import("./choose-embedded.ts");
  return { spec: (await chooseEmbedded(flags)).spec, why: "no API key is set and no Ollama is running" };
}
