import type { Journal } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Agent } from "../../runtime/agent.ts";

export interface HandlerOptions<Answer = unknown, Context = unknown> {
  /** With an agent, the server also starts, continues and forks runs. */
  agent?: Agent<Answer, Context>;
  /** Default: the agent's. */
  journal?: Journal;
  /** Whoever has it can read every run and approve any action. At least 16 characters. */
  token: string;
  /** The host names that requests may use, beside the loopback ones. */
  hosts?: readonly string[];
  /** Where the handler is mounted, such as `/agent`. */
  basePath?: string;
  /** Runs in flight in this process. Default 16. */
  maxRuns?: number;
  /** Open event streams. Default 2,000. */
  maxStreams?: number;
  /** Of a whole body. By default it may have 1 MiB, and its attachments on top of that. */
  maxBodyBytes?: number;
  /** The `context` for a run that this request starts or continues. */
  context?: (request: Request) => Context | Promise<Context>;
  /** Notes stored with each run that the server starts or forks. */
  meta?: JsonObject;
  /** Added to the commands that the server suggests, such as `--journal runs.db`. */
  journalFlag?: string;
  /** Gets what no client can be told, such as a journal that fails in mid-run. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

type Defaulted = "journal" | "hosts" | "basePath" | "maxRuns" | "maxStreams" | "onError";
export type Settings = HandlerOptions & Required<Pick<HandlerOptions, Defaulted>>;

export function settingsOf(options: HandlerOptions): Settings {
  const misuse = (need: string) => new ThoughtloopError("invalid-option", `The server needs ${need}.`);
  const { agent, token, maxRuns = 16, maxStreams = 2000, onError = console.error } = options;
  const journal = options.journal ?? agent?.journal;
  if (!journal) throw misuse("a journal or an agent");
  if (typeof token !== "string" || !/^[!-~]{16,}$/.test(token)) {
    throw misuse("a token of at least 16 ASCII characters without spaces, such as one from crypto.randomUUID()");
  }
  const limits = { maxRuns, maxStreams };
  for (const [name, value] of Object.entries({ ...limits, maxBodyBytes: options.maxBodyBytes ?? 1 }))
    if (!(value >= 1)) throw misuse(`a ${name} of at least 1`);
  return {
    ...options,
    ...limits,
    journal,
    onError,
    agent: agent?.journal === journal ? agent : agent?.with({ journal }),
    hosts: ["localhost", "127.0.0.1", "[::1]", ...(options.hosts ?? [])].map((host) => host.toLowerCase()),
    basePath: `/${options.basePath ?? ""}`.replace(/^\/+/, "/").replace(/\/+$/, ""),
  };
}
