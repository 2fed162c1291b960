import type { Plugin } from "../core/plugin.ts";
import { floodGuard } from "./flood.ts";
import { loopGuard } from "./loop.ts";

/** The guards of every agent. A plugin of the same name takes the place of one. */
export function defaultGuards(): Plugin[] {
  return [floodGuard(), loopGuard()];
}
