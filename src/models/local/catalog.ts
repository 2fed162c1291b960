// The models that we offer when the user has named none. Cheap to import: it loads no runtime.
import { existsSync } from "node:fs";
import { parseRepository, repositoryFolder } from "./repository.ts";

export interface CatalogEntry {
  spec: string;
  name: string;
  /** Of the download. */
  bytes: number;
  /** The same, for people. */
  size: string;
  /** The commit that is fetched when the spec names none. */
  revision?: string;
}

export const RECOMMENDED: CatalogEntry = {
  spec: "local:Qwen/Qwen3-4B-GGUF",
  name: "Qwen3 4B",
  bytes: 2_500_000_000,
  size: "2.5 GB",
};

export const TINY: CatalogEntry = {
  spec: "local:HuggingFaceTB/SmolLM2-135M-Instruct",
  name: "SmolLM2 135M",
  bytes: 271_000_000,
  size: "271 MB",
  revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
};

/** Best first. */
export const CATALOG: readonly CatalogEntry[] = [RECOMMENDED, TINY];

export function isDownloaded({ spec }: CatalogEntry): boolean {
  const repository = parseRepository(spec.slice("local:".length));
  return repository !== undefined && existsSync(repositoryFolder(repository));
}

export function bestDownloaded(): CatalogEntry | undefined {
  return CATALOG.find(isDownloaded);
}
