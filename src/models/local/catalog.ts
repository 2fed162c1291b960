// The models that we offer when the user has named none. Cheap to import: it loads no runtime.
import { existsSync } from "node:fs";
import { parseRepository, type Repository, repositoryFolder } from "./repository.ts";

export interface CatalogEntry {
  spec: string;
  name: string;
  /** Of the download, for people. */
  size: string;
  /** In bytes: memory to run it, and disk while it is fetched and converted. */
  needs: { memory: number; disk: number };
  /** The SHA-256 of each file of weights. A mirror's commit ids need not be the hub's, so they pin nothing. */
  weights?: Readonly<Record<string, string>>;
}

/** `ggml-org/SmolLM3-3B-GGUF` has a ready file at about a third of the download, which we have neither run nor pinned. */
export const RECOMMENDED: CatalogEntry = {
  spec: "local:HuggingFaceTB/SmolLM3-3B",
  name: "SmolLM3 3B",
  size: "6.2 GB",
  needs: { memory: 3.5e9, disk: 8.1e9 },
  weights: {
    "model-00001-of-00002.safetensors": "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
    "model-00002-of-00002.safetensors": "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
  },
};

/** We have not run it. */
export const QWEN: CatalogEntry = {
  spec: "local:Qwen/Qwen3-4B-GGUF",
  name: "Qwen3 4B",
  size: "2.5 GB",
  needs: { memory: 3.5e9, disk: 2.6e9 },
};

export const TINY: CatalogEntry = {
  spec: "local:HuggingFaceTB/SmolLM2-135M-Instruct",
  name: "SmolLM2 135M",
  size: "271 MB",
  needs: { memory: 0.6e9, disk: 0.6e9 },
  weights: { "model.safetensors": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c" },
};

/** Best first. */
export const CATALOG: readonly CatalogEntry[] = [RECOMMENDED, QWEN, TINY];

export function folderOf({ spec }: CatalogEntry): string {
  return repositoryFolder(parseRepository(spec.slice("local:".length)) as Repository);
}

export const isDownloaded = (entry: CatalogEntry): boolean => existsSync(folderOf(entry));

export function bestDownloaded(): CatalogEntry | undefined {
  return CATALOG.find(isDownloaded);
}
