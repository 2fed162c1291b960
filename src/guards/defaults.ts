import type { Plugin } from "../core/contracts/plugin.ts";
import { contextGuard } from "./context.ts";
import { floodGuard } from "./flood.ts";
import { longThoughtsGuard } from "./long-thoughts.ts";
import { loopGuard } from "./loop.ts";
import { mismatchGuard } from "./mismatch.ts";
import { originsGuard } from "./origins/index.ts";
import { toolSearch } from "./tool-search/index.ts";

/** The guards of every agent. A plugin of the same name replaces one. */
export function defaultGuards(): Plugin[] {
  return [
    toolSearch(),
    floodGuard(),
    loopGuard(),
    longThoughtsGuard(),
    mismatchGuard(),
    originsGuard(),
    contextGuard(),
  ];
}
