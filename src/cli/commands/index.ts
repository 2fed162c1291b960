// To add a command, write a file here that exports `define`, and list it below. If it builds its own kind of agent, also
// add that kind to `KINDS` in ../with-agent.ts, so that `resume`, `fork` and `approve` can rebuild the agent.
import type { Command } from "commander";

interface Entry {
  name: string;
  /** Its heading in the help. */
  group: "Run" | "Decide on a paused run" | "Inspect" | "Fix code" | "Manage the journal" | "Serve and diagnose";
  /** For its help: the arguments after its name. */
  examples: string[];
  /** `define` adds the description, options and action. It loads heavy parts with `import()`, inside the action. */
  load(): Promise<{ define(command: Command): void }>;
}

/** In the order of the help. */
export const COMMANDS: readonly Entry[] = [
  {
    name: "run",
    group: "Run",
    examples: [
      '"What is 17*23+456?" --tools calculate',
      '"Who signed the lease?" --docs contracts/ --model ollama:qwen3',
      '"Refund order 1042" --agent agent.ts',
    ],
    load: () => import("./run.ts"),
  },
  {
    name: "resume",
    group: "Run",
    examples: ["RUN", "RUN --max-steps 40", 'RUN --message "And in euros?"'],
    load: () => import("./resume.ts"),
  },
  {
    name: "fork",
    group: "Run",
    examples: ['RUN --after-step 2 --message "Try the other table"'],
    load: () => import("./fork.ts"),
  },
  {
    name: "eval",
    group: "Run",
    examples: ["tasks.jsonl --tools calculate", "tasks.jsonl --model ollama:qwen3,ollama:llama3.2"],
    load: () => import("./eval.ts"),
  },
  { name: "steer", group: "Run", examples: ['RUN "Leave out the archived orders"'], load: () => import("./steer.ts") },
  { name: "cancel", group: "Run", examples: ["RUN"], load: () => import("./cancel.ts") },

  {
    name: "approve",
    group: "Decide on a paused run",
    examples: ["RUN CALL", "RUN CALL --input '{\"amount\": 15}'"],
    load: () => import("./approve.ts"),
  },
  {
    name: "deny",
    group: "Decide on a paused run",
    examples: ['RUN CALL --reason "Wrong address"'],
    load: () => import("./deny.ts"),
  },
  {
    name: "answer",
    group: "Decide on a paused run",
    examples: ['RUN CALL --text "The invoice from May"'],
    load: () => import("./answer.ts"),
  },
  {
    name: "record",
    group: "Decide on a paused run",
    examples: ['RUN CALL --observation "The payment went through"'],
    load: () => import("./record.ts"),
  },

  {
    name: "runs",
    group: "Inspect",
    examples: ["--status paused", "--since 2d --search invoice"],
    load: () => import("./runs.ts"),
  },
  {
    name: "replay",
    group: "Inspect",
    examples: ["RUN", "run.jsonl --agent agent.ts"],
    load: () => import("./replay.ts"),
  },
  {
    name: "show",
    group: "Inspect",
    examples: ["RUN --follow", "RUN --step 3", "RUN --html run.html"],
    load: () => import("./show.ts"),
  },
  { name: "view", group: "Inspect", examples: ["", "RUN --agent agent.ts"], load: () => import("./view.ts") },

  {
    name: "fix",
    group: "Fix code",
    examples: [
      '"average() divides by zero on an empty list" --test "pytest -q"',
      '"Where are prices rounded?" --read-only',
    ],
    load: () => import("./fix.ts"),
  },
  { name: "diff", group: "Fix code", examples: ["", "RUN > fix.patch"], load: () => import("./diff.ts") },
  { name: "keep", group: "Fix code", examples: ["", "RUN"], load: () => import("./keep.ts") },
  { name: "discard", group: "Fix code", examples: ["", "RUN"], load: () => import("./discard.ts") },

  { name: "export", group: "Manage the journal", examples: ["RUN run.jsonl"], load: () => import("./export.ts") },
  { name: "import", group: "Manage the journal", examples: ["run.jsonl"], load: () => import("./import.ts") },
  { name: "delete", group: "Manage the journal", examples: ["RUN"], load: () => import("./delete.ts") },
  {
    name: "prune",
    group: "Manage the journal",
    examples: ["--older-than 30d --dry-run", "--keep 100"],
    load: () => import("./prune.ts"),
  },
  {
    name: "memory",
    group: "Manage the journal",
    examples: ["list --user ann", 'add "Answers in metric units"'],
    load: () => import("./memory.ts"),
  },

  {
    name: "serve",
    group: "Serve and diagnose",
    examples: ["--agent agent.ts --port 8080"],
    load: () => import("./serve.ts"),
  },
  { name: "acp", group: "Serve and diagnose", examples: ["--model ollama:qwen3"], load: () => import("./acp.ts") },
  { name: "mcp", group: "Serve and diagnose", examples: ["--agent agent.ts"], load: () => import("./mcp.ts") },
  {
    name: "doctor",
    group: "Serve and diagnose",
    examples: ["--model ollama:qwen3", "--agent agent.ts"],
    load: () => import("./doctor.ts"),
  },
  {
    name: "worker",
    group: "Serve and diagnose",
    examples: ["--agent agent.ts --journal postgres://localhost/agents"],
    load: () => import("./worker.ts"),
  },
];
