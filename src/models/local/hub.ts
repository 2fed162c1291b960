// One repository on a Hugging Face hub: what files it has, and where each one's bytes are.
import { basename, join } from "node:path";
import type { ModelCall } from "../../core/contracts/model.ts";
import { ModelError } from "../../core/errors.ts";
import { download, type Response, send, withRetries } from "./download.ts";

const MAX_REDIRECTS = 8;

export interface Source {
  name: string;
  revision: string;
  /** The SHA-256 of each file of weights. With this, no other weights are taken. */
  pinned?: Readonly<Record<string, string>>;
}

export class Hub {
  readonly #pinned: Source["pinned"];
  readonly #name: string;
  readonly #call: ModelCall;
  readonly #endpoint = endpoint();
  /** Becomes a commit with the first file, so that all files belong together even if the branch moves. */
  #revision: string;

  constructor({ name, revision, pinned }: Source, call: ModelCall) {
    this.#pinned = pinned;
    this.#name = name;
    this.#revision = revision;
    this.#call = call;
  }

  /** Empty where a mirror has no listing. If it is the repository that is missing, its first file says so. */
  list(): Promise<string[]> {
    return this.#retrying(async () => {
      const { response } = await this.#open("GET", `api/models/${this.#name}/revision/${this.#revision}`);
      const chunks: Uint8Array[] = [];
      for await (const chunk of response.body) chunks.push(chunk);
      try {
        const { siblings } = JSON.parse(Buffer.concat(chunks).toString()) as { siblings: { rfilename: string }[] };
        return siblings.map(({ rfilename }) => rfilename);
      } catch {
        return [];
      }
    });
  }

  async download(file: string, folder: string): Promise<void> {
    if (await this.downloadIfPresent(file, folder)) return;
    const message = `${this.#endpoint.host} has no ${file} in ${this.#name}, and there is no such folder here. Check the name: it must be a repository of GGUF files or of Llama or SmolLM3 safetensors.`;
    throw new ModelError("model-not-found", message);
  }

  downloadIfPresent(file: string, folder: string): Promise<boolean> {
    const path = (): string =>
      `${this.#name}/resolve/${this.#revision}/${file.split("/").map(encodeURIComponent).join("/")}`;
    return this.#retrying(async () => {
      const { response, told } = await this.#open("HEAD", path());
      response.discard();
      if (response.status === 404) return false;
      this.#accept(response);
      this.#revision = told["x-repo-commit"]?.match(/^[0-9a-f]{40}$/)?.[0] ?? this.#revision;
      const size = told["x-linked-size"] ?? response.headers["content-length"];
      const stated = (told["x-linked-etag"] ?? told.etag)?.match(/^(?:W\/)?"?([0-9a-f]{64}|[0-9a-f]{40})"?$/)?.[1];
      const remote = {
        size: size === undefined ? undefined : Number(size),
        hash: this.#hashOf(file, stated),
        open: async (headers: Record<string, string>) =>
          this.#accept((await this.#open("GET", path(), headers)).response),
      };
      await download(remote, join(folder, basename(file)), this.#call);
      return true;
    });
  }

  /** Weights that the hub itself says are not the pinned ones are refused before they are fetched. */
  #hashOf(file: string, stated: string | undefined): string | undefined {
    if (!this.#pinned || !file.endsWith(".safetensors")) return stated;
    const pin = this.#pinned[file];
    if (pin && (stated?.length !== pin.length || stated === pin)) return pin;
    const message = `${this.#endpoint.host} has other weights for ${this.#name} than those that thoughtloop was tested with (${file}). To take them as they are, use local:${this.#name}@main.`;
    throw new ModelError("download-failed", message);
  }

  #retrying<Value>(attempt: () => Promise<Value>): Promise<Value> {
    return withRetries(`${this.#name} from ${this.#endpoint.host}`, this.#call, attempt);
  }

  /** Follows redirects. The token goes to the hub alone, and `told` has the hub's own headers alone. */
  async #open(
    method: "GET" | "HEAD",
    path: string,
    headers: Record<string, string> = {},
  ): Promise<{ response: Response; told: Response["headers"] }> {
    const token = process.env.HF_TOKEN?.trim();
    let url = new URL(path, this.#endpoint);
    let told: Response["headers"] = {};
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const isHub = url.origin === this.#endpoint.origin;
      const authorization: Record<string, string> = isHub && token ? { authorization: `Bearer ${token}` } : {};
      const response = await send(method, url, { ...headers, ...authorization }, this.#call.signal);
      if (isHub) told = { ...told, ...response.headers };
      const { location } = response.headers;
      const { status } = response;
      const isRedirect = status >= 300 && status < 400 && location !== undefined;
      if (!isRedirect && status < 500 && status !== 429) return { response, told };
      response.discard();
      if (!isRedirect) throw new Error(`HTTP ${status}`);
      url = new URL(location, url);
    }
    throw new Error("too many redirects");
  }

  #accept(response: Response): Response {
    const { status } = response;
    if (status === 200 || status === 206) return response;
    response.discard();
    const message = `${this.#endpoint.host} refused ${this.#name} (HTTP ${status}). Check the name; for a private or gated model, accept its licence and set HF_TOKEN.`;
    throw new ModelError("download-failed", message);
  }
}

function endpoint(): URL {
  const address = `${(process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "")}/`;
  if (/^https?:\/\//.test(address) && URL.canParse(address)) return new URL(address);
  throw new ModelError(
    "invalid-option",
    "HF_ENDPOINT is not a URL. Set it to one such as https://huggingface.co, or unset it.",
  );
}
