// Which embedded model runs when the user has named none, and has no key and no Ollama.
import { isThoughtloopError } from "../core/errors.ts";
import { createModel } from "../models/index.ts";
import { bestDownloaded, type CatalogEntry, isDownloaded, QWEN, RECOMMENDED, TINY } from "../models/local/catalog.ts";
import { diskShortage, memoryShortage } from "../models/local/shortage.ts";
import { askChoice } from "./ask.ts";
import { interruptible } from "./interrupt.ts";
import { table, wrap } from "./layout.ts";
import { defined, type ModelFlags, wrongCall } from "./options.ts";
import { withProgress } from "./screen.ts";
import { columnsOf, hideCredentials, isInteractive, oneLine, paint, tell } from "./terminal.ts";

const OFFERS = {
  recommended: { entry: RECOMMENDED, note: "trained to use tools" },
  qwen: { entry: QWEN, note: "trained to use tools, not run by us" },
  tiny: { entry: TINY, note: "a demonstration, often wrong" },
};

export async function chooseEmbedded(flags: ModelFlags): Promise<CatalogEntry> {
  const downloaded = bestDownloaded();
  if (downloaded && downloaded !== TINY) return hasRoomFor(downloaded) ? downloaded : TINY;
  if (process.env.THOUGHTLOOP_DOWNLOAD === "1") return downloadWithoutAsking(flags);
  return isInteractive() ? offer(flags) : TINY;
}

async function downloadWithoutAsking(flags: ModelFlags): Promise<CatalogEntry> {
  if (!hasRoomFor(RECOMMENDED)) return TINY;
  say(
    `Fetching ${RECOMMENDED.name}, once: ${RECOMMENDED.size} to download, of which under a third stays on disk. Ctrl-C stops it. For a quick look, use --model ${TINY.spec} (${TINY.size}).`,
  );
  return (await canFetch(RECOMMENDED, flags)) ? RECOMMENDED : TINY;
}

async function offer(flags: ModelFlags): Promise<CatalogEntry> {
  const fallback = hasRoomFor(RECOMMENDED) ? "recommended" : "tiny";
  const rows = Object.entries(OFFERS).map(([word, { entry, note }]) => [
    `  ${paint("bold", word)}`,
    entry.name,
    sizeOf(entry),
    note,
  ]);
  tell(`No model is chosen. These run here, with no key and no server:\n\n${table(rows).join("\n")}\n`);
  const choice = await askChoice("Which?", ["recommended", "qwen", "tiny"], fallback);
  if (!choice) throw noModel();
  const { entry } = OFFERS[choice];
  if (entry === TINY || (await canFetch(entry, flags))) return entry;
  if ((await askChoice(`Use the tiny model (${sizeOf(TINY)}) instead?`, ["yes", "no"], "yes")) === "yes") return TINY;
  throw noModel();
}

const sizeOf = (entry: CatalogEntry): string =>
  `${entry.size}${isDownloaded(entry) ? ", already here" : " to download"}`;

const say = (text: string): void => tell(wrap(text, columnsOf(process.stderr) - 1).join("\n"));

const noModel = () =>
  wrongCall("No model was chosen. Name one with --model or THOUGHTLOOP_MODEL, or set a provider's API key.");

function hasRoomFor(entry: CatalogEntry): boolean {
  const shortage = memoryShortage(entry) ?? diskShortage(entry);
  if (shortage) say(shortage);
  return !shortage;
}

/** It is loaded as the run will load it, so that the two share one copy in memory. */
function canFetch({ spec, name }: CatalogEntry, { contextTokens }: ModelFlags): Promise<boolean> {
  return interruptible(async (signal) => {
    try {
      const model = createModel(spec, defined({ contextTokens }));
      await withProgress(async (onProgress) => model.describe?.({ signal, onProgress }));
      return true;
    } catch (error) {
      if (signal.aborted)
        throw wrongCall(`Stopped before ${name} was ready. Run the command again to resume the download.`);
      if (!isThoughtloopError(error)) throw error;
      tell(`${paint("yellow", `${name} is unavailable:`)} ${hideCredentials(oneLine(error.message))}`);
      return false;
    }
  });
}
