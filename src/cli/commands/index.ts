import type { Command } from "commander";

interface Entry {
  name: string;
  /** Its heading in the help. */
  group: "Run" | "Decide" | "Inspect" | "Fix code" | "Keep" | "Operate";
  /** `define` adds the description, options and action. It loads heavy parts with `import()`, inside the action. */
  load(): Promise<{ define(command: Command): void }>;
}

/** In the order of the help. */
export const COMMANDS: readonly Entry[] = [
  { name: "run", group: "Run", load: () => import("./run.ts") },

  { name: "runs", group: "Inspect", load: () => import("./runs.ts") },
];
