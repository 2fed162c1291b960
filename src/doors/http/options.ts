import type { Journal } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Agent } from "../../runtime/agent.ts";

export interface HandlerOptions<Answer = unknown, Context = unknown> {
  /** With an agent, the server also starts, continues and forks runs. */
  agent?: Agent<Answer, Context>;
  /** Where the runs are stored. Default: the agent's journal. */
  journal?: Journal;
  /** The bearer token: at least 16 ASCII characters without spaces. Its holder can read every run and approve any call. */
  token: string;
  /** The host names that requests may use, besides `localhost`, `127.0.0.1` and `[::1]`. Give no port. */
  hosts?: readonly string[];
  /** Where the handler is mounted, such as `/agent`. Default: the root. */
  basePath?: string;
  /** The most concurrent runs in this process, and with workers the most queued runs. More get 429. Default 16. */
  maxRuns?: number;
  /** The most open event streams. More get 429. Default 2,000. */
  maxStreams?: number;
  /** The largest request body, attachments included. Default: 1 MiB, not counting attachments. */
  maxBodyBytes?: number;
  /** The `context` for a run that this request starts or continues in this process. Workers do not get it. */
  context?: (request: Request) => Context | Promise<Context>;
  /** Notes stored with each run that the server starts or forks. */
  meta?: JsonObject;
  /** Added to the commands that the server suggests, such as `--journal runs.db`. */
  journalFlag?: string;
  /** Receives the errors that no client sees, such as a journal that fails during a run. Default: `console.error`. */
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
