// Our own files, found by the package's name, since the build moves code between folders.

import { dirname, join } from "node:path";
import { ownRequire } from "./require.ts";

interface Manifest {
  version: string;
  exports: Record<string, { default?: string }>;
}

export const ownManifest = (): Manifest => ownRequire()("thoughtloop/package.json");

export const ownFile = (path: string): string => join(dirname(ownRequire().resolve("thoughtloop/package.json")), path);
