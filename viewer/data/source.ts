import type { Message, ModelRequest } from "../../src/core/contracts/model.ts";
import { ThoughtloopError } from "../../src/core/errors.ts";
import type { Bundle, CopyStatus, RunRecord, ServerInfo } from "../../src/doors/http/shapes.ts";
import { get, runPath, serverInfo } from "./http.ts";

/** Where runs are read from: the server, or the data inside an exported file. */
interface Source {
  info(): Promise<ServerInfo>;
  run(id: string, afterSeq: number): Promise<RunRecord>;
  /** For the event at `seq`: a step, or a failed attempt at one. */
  request(id: string, seq: number): Promise<ModelRequest>;
  blob(hash: string): Promise<string>;
  copy(id: string): Promise<CopyStatus>;
  diff(id: string): Promise<string>;
}

const server: Source = {
  info: serverInfo,
  run: (id, afterSeq) => get(runPath(id, `events?after=${afterSeq}`)),
  request: (id, seq) => get(runPath(id, `events/${seq}/request`)),
  blob: async (hash) => (await get<{ content: string }>(`blobs/${encodeURIComponent(hash)}`)).content,
  copy: (id) => get(runPath(id, "copy")),
  diff: async (id) => (await get<{ diff: string }>(runPath(id, "diff"))).diff,
};

function absent(what: string): never {
  throw new ThoughtloopError("not-exported", `${what} is not part of this file.`);
}

function fileSource({ runs, blobs }: Bundle): Source {
  const find = (id: string) => runs.find(({ run }) => run.id === id) ?? absent("That run");
  return {
    info: async () => ({}),
    run: async (id) => ({
      ...find(id),
      children: runs.flatMap(({ run }) => (run.parentId === id ? run : [])),
      steers: [],
    }),
    blob: async (hash) => blobs[hash] ?? absent("That output"),
    copy: async (id) => ({ state: find(id).copy ?? "elsewhere" }),
    diff: async (id) => find(id).diff ?? absent("The working copy"),
    async request(id, seq) {
      const requests = find(id).requests.filter((change) => change.seq <= seq);
      if (requests.at(-1)?.seq !== seq) absent("The request");
      let settings: Omit<ModelRequest, "messages"> = { system: "" };
      const messages: Message[] = [];
      for (const change of requests) {
        messages.splice(change.kept, Infinity, ...change.messages);
        settings = change.rest ?? settings;
      }
      return { ...settings, messages };
    },
  };
}

const embedded = document.getElementById("bundle")?.textContent;

/** Set in an exported file, where nothing is live and nothing can be changed. */
export const bundle: Bundle | undefined = embedded ? JSON.parse(embedded) : undefined;
export const source: Source = bundle ? fileSource(bundle) : server;
