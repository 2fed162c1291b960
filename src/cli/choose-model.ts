import type { Model } from "../core/contracts/model.ts";
import { isThoughtloopError } from "../core/errors.ts";
import { createModel } from "../models/index.ts";
import { askChoice } from "./ask.ts";
import { interruptible } from "./interrupt.ts";
import { table, wrap } from "./layout.ts";
import { defined, type ModelFlags, wrongCall } from "./options.ts";
import { withProgress } from "./screen.ts";
import { columnsOf, hideCredentials, isInteractive, oneLine, paint, tell } from "./terminal.ts";

/** The flag's model, else THOUGHTLOOP_MODEL, a provider whose key is set, a running Ollama or the embedded one. Says which. */
export async function chooseSpec(flags: ModelFlags): Promise<string> {
  if (flags.model !== undefined) return flags.model;
  const { spec, why } = await specAtHand(flags);
  const note = `Using ${hideCredentials(oneLine(spec))}: ${why}. --model chooses another.`;
  tell(paint("dim", wrap(note, columnsOf(process.stderr) - 1).join("\n")));
  return spec;
}

export async function chooseModel(flags: ModelFlags): Promise<Model> {
  const { baseUrl, contextTokens } = flags;
  const model = createModel(await chooseSpec(flags), defined({ baseUrl, contextTokens }));
  model.check?.();
  return model;
}

async function specAtHand({ baseUrl }: ModelFlags): Promise<{ spec: string; why: string }> {
  if (process.env.THOUGHTLOOP_MODEL) return { spec: process.env.THOUGHTLOOP_MODEL, why: "THOUGHTLOOP_MODEL names it" };
  // Guessing here could send one provider's key to another's server.
  if (baseUrl) throw wrongCall("--base-url needs a model. Add one, such as --model openai-compatible:NAME.");
  const { detectModel } = await import("../models/detect.ts");
  return (await detectModel()) ?? { spec: await embeddedSpec(), why: "no API key is set and no Ollama is running" };
}

async function embeddedSpec(): Promise<string> {
  const { RECOMMENDED, TINY, bestDownloaded, isDownloaded } = await import("../models/local/catalog.ts");
  if (!isInteractive() || isDownloaded(RECOMMENDED)) return (bestDownloaded() ?? TINY).spec;
  const tinySize = isDownloaded(TINY) ? `${TINY.size}, already here` : `${TINY.size} to download`;
  const offers = table([
    [`  ${paint("bold", "recommended")}`, RECOMMENDED.name, `${RECOMMENDED.size} to download`, "trained to use tools"],
    [`  ${paint("bold", "tiny")}`, TINY.name, tinySize, "a demonstration, often wrong"],
  ]);
  tell(`No model is chosen. One of these can run here, with no key and no server:\n\n${offers.join("\n")}\n`);
  const choice = await askChoice("Which?", ["recommended", "tiny"], "tiny");
  if (choice === "recommended" && (await canFetch(RECOMMENDED.spec))) return RECOMMENDED.spec;
  const fallsBack = async () =>
    (await askChoice(`Use the tiny model (${tinySize}) instead?`, ["yes", "no"], "yes")) === "yes";
  if (choice === "tiny" || (choice === "recommended" && (await fallsBack()))) return TINY.spec;
  throw noModel();
}

const noModel = () =>
  wrongCall("No model was chosen. Name one with --model or THOUGHTLOOP_MODEL, or set a provider's API key.");

function canFetch(spec: string): Promise<boolean> {
  return interruptible(async (signal) => {
    try {
      await withProgress(async (onProgress) => createModel(spec).describe?.({ signal, onProgress }));
      return true;
    } catch (error) {
      if (signal.aborted) throw noModel();
      if (!isThoughtloopError(error)) throw error;
      tell(`${paint("yellow", "The recommended model is not to be had:")} ${hideCredentials(oneLine(error.message))}`);
      return false;
    }
  });
}
