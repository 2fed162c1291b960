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
  { name: "resume", group: "Run", load: () => import("./resume.ts") },
  { name: "fork", group: "Run", load: () => import("./fork.ts") },
  { name: "eval", group: "Run", load: () => import("./eval.ts") },
  { name: "steer", group: "Run", load: () => import("./steer.ts") },
  { name: "cancel", group: "Run", load: () => import("./cancel.ts") },

  { name: "approve", group: "Decide", load: () => import("./approve.ts") },
  { name: "deny", group: "Decide", load: () => import("./deny.ts") },
  { name: "answer", group: "Decide", load: () => import("./answer.ts") },
  { name: "record", group: "Decide", load: () => import("./record.ts") },

  { name: "runs", group: "Inspect", load: () => import("./runs.ts") },
  { name: "replay", group: "Inspect", load: () => import("./replay.ts") },
  { name: "show", group: "Inspect", load: () => import("./show.ts") },
  { name: "view", group: "Inspect", load: () => import("./view.ts") },

  { name: "fix", group: "Fix code", load: () => import("./fix.ts") },
  { name: "diff", group: "Fix code", load: () => import("./diff.ts") },
  { name: "keep", group: "Fix code", load: () => import("./keep.ts") },
  { name: "discard", group: "Fix code", load: () => import("./discard.ts") },

  { name: "export", group: "Keep", load: () => import("./export.ts") },
  { name: "import", group: "Keep", load: () => import("./import.ts") },
  { name: "delete", group: "Keep", load: () => import("./delete.ts") },
  { name: "prune", group: "Keep", load: () => import("./prune.ts") },
  { name: "memory", group: "Keep", load: () => import("./memory.ts") },
  { name: "serve", group: "Operate", load: () => import("./serve.ts") },
  { name: "acp", group: "Operate", load: () => import("./acp.ts") },
  { name: "mcp", group: "Operate", load: () => import("./mcp.ts") },
  { name: "doctor", group: "Operate", load: () => import("./doctor.ts") },
  { name: "worker", group: "Operate", load: () => import("./worker.ts") },
];
