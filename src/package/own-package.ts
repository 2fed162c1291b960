// Our own files, found by the package's name, since the build moves code between folders.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

interface Manifest {
  version: string;
  exports: Record<string, { default?: string }>;
}

const load = createRequire(import.meta.url);

export const ownManifest = (): Manifest => load("thoughtloop/package.json");

export const ownFile = (path: string): string => join(dirname(load.resolve("thoughtloop/package.json")), path);
