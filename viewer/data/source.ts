import type { Message, ModelRequest } from "../../src/core/contracts/model.ts";
import { ThoughtloopError } from "../../src/core/errors.ts";
import type { Bundle, RunRecord, ServerInfo } from "../../src/doors/http/shapes.ts";
import { get, runPath } from "./http.ts";

/** Where runs are read from: the server, or the data inside an exported file. */
interface Source {
  info(): Promise<ServerInfo>;
  run(id: string, afterSeq: number): Promise<RunRecord>;
  request(id: string, step: number): Promise<ModelRequest>;
  blob(hash: string): Promise<string>;
  diff(id: string): Promise<string>;
}

const server: Source = {
  info: () => get("info"),
  run: (id, afterSeq) => get(runPath(id, `events?after=${afterSeq}`)),
  request: (id, step) => get(runPath(id, `steps/${step}/request`)),
  blob: async (hash) => (await get<{ content: string }>(`blobs/${encodeURIComponent(hash)}`)).content,
  diff: async (id) => (await get<{ diff: string }>(runPath(id, "diff"))).diff,
};

function absent(what: string): never {
  throw new ThoughtloopError("not-exported", `${what} is not part of this file.`);
}

function fileSource({ runs, blobs }: Bundle): Source {
  const find = (id: string) => runs.find(({ run }) => run.id === id) ?? absent("That run");
  return {
    info: async () => ({}),
    run: async (id) => find(id),
    blob: async (hash) => blobs[hash] ?? absent("That output"),
    diff: async (id) => find(id).diff ?? absent("The working copy"),
    async request(id, step) {
      const { requests } = find(id);
      if (step > requests.length) absent("The request");
      let settings: Omit<ModelRequest, "messages"> = { system: "" };
      const messages: Message[] = [];
      for (const change of requests.slice(0, step)) {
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
