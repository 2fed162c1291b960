import type { Plugin } from "../core/contracts/plugin.ts";

/** Marks a plugin that gives each run a working copy. It is registered, so that two copies of the package agree on it. */
export const WORKING_COPY: unique symbol = Symbol.for("thoughtloop.working-copy");

export const hasWorkingCopy = ({ plugins = [] }: { plugins?: readonly Plugin[] }): boolean =>
  plugins.some((plugin) => WORKING_COPY in plugin);
