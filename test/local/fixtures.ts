// A Llama model of a few thousand made-up weights, a hub to serve it, and a reader for what the converter writes.
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { toHalf } from "../../src/models/local/convert/half.ts";
import { tempFolder } from "../support/needs.ts";

export const COMMIT = "c".repeat(40);
export const call = (more = {}) => ({ signal: new AbortController().signal, ...more });
const json = (value: unknown) => Buffer.from(JSON.stringify(value));

export const CONFIG = {
  architectures: ["LlamaForCausalLM"],
  vocab_size: 6,
  hidden_size: 32,
  intermediate_size: 64,
  num_hidden_layers: 1,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 128,
  tie_word_embeddings: true,
};

export const TOKENIZER = {
  model: { type: "BPE", vocab: { a: 1, b: 2, ab: 3 }, merges: [["a", "b"]] },
  added_tokens: [
    { id: 0, content: "<|end|>", special: true },
    { id: 4, content: "<think>", special: false },
  ],
  pre_tokenizer: { type: "ByteLevel" },
};

export const SHAPES: Record<string, number[]> = {
  "model.embed_tokens.weight": [6, 32],
  "model.norm.weight": [32],
  "model.layers.0.input_layernorm.weight": [32],
  "model.layers.0.post_attention_layernorm.weight": [32],
  "model.layers.0.self_attn.q_proj.weight": [32, 32],
  "model.layers.0.self_attn.k_proj.weight": [16, 32],
  "model.layers.0.self_attn.v_proj.weight": [16, 32],
  "model.layers.0.self_attn.o_proj.weight": [32, 32],
  "model.layers.0.mlp.gate_proj.weight": [64, 32],
  "model.layers.0.mlp.up_proj.weight": [64, 32],
  "model.layers.0.mlp.down_proj.weight": [32, 64],
};

/** Every value is the number of its row, so that a test can see where rows went. */
export function safetensors(shapes = SHAPES, dtype = "BF16") {
  const header: Record<string, unknown> = { __metadata__: { format: "pt" } };
  let offset = 0;
  const data = Object.entries(shapes).map(([name, shape]) => {
    const [height = 0, width = 1] = shape;
    const values = Float32Array.from({ length: height * width }, (_, i) => Math.floor(i / width));
    const halves =
      dtype === "F16"
        ? Uint16Array.from(values, toHalf)
        : Uint16Array.from(new Uint32Array(values.buffer), (bits) => bits >>> 16);
    const bytes = Buffer.from((dtype === "F32" ? values : halves).buffer);
    header[name] = { dtype, shape, data_offsets: [offset, offset + bytes.length] };
    offset += bytes.length;
    return bytes;
  });
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json(header).length)).buffer), json(header), ...data]);
}

export function modelFiles({ config = {}, tokenizer = {}, weights = safetensors() } = {}): Record<string, Buffer> {
  return {
    "config.json": json({ ...CONFIG, ...config }),
    "tokenizer.json": json({ ...TOKENIZER, ...tokenizer }),
    "tokenizer_config.json": json({ eos_token: { content: "<|end|>" }, chat_template: "TEMPLATE" }),
    "model.safetensors": weights,
  };
}

export function folderOf(files: Record<string, Buffer | string>) {
  const folder = join(tempFolder(), "my model");
  mkdirSync(folder);
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  return folder;
}

export function useEmptyCache() {
  const cache = tempFolder();
  vi.stubEnv("THOUGHTLOOP_CACHE", cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  return cache;
}

async function listen(handle: (request: IncomingMessage, response: ServerResponse) => void) {
  const server = createServer(handle);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

type Serve = (bytes: Buffer, response: ServerResponse) => void;

/** Serves a repository as the public hub does: small files itself, and weights from another origin. */
export async function startHub(
  files: Record<string, Buffer>,
  { listing = true, ranges = true, repository = "acme/tiny" } = {},
) {
  const hub = {
    requests: [] as { server: string; method?: string; path: string; range?: string; token?: string }[],
    serve: ((bytes, response) => response.end(bytes)) as Serve,
    status: 0,
    downloads: () => hub.requests.filter(({ server, method }) => server === "files" && method === "GET"),
  };
  const note = (server: string, { method, url = "", headers }: IncomingMessage) =>
    hub.requests.push({ server, method, path: url, range: headers.range, token: headers.authorization });
  const fileServer = await listen((request, response) => {
    note("files", request);
    const from = ranges ? Number(/\d+/.exec(request.headers.range ?? "0")) : 0;
    const bytes = (files[request.url?.slice(1) ?? ""] as Buffer).subarray(from);
    response.writeHead(from ? 206 : 200, { "content-length": bytes.length, etag: `"${"e".repeat(64)}"` });
    if (request.method === "HEAD") response.end();
    else hub.serve(bytes, response);
  });
  const endpoint = await listen((request, response) => {
    note("hub", request);
    if (hub.status) return void response.writeHead(hub.status).end();
    if (listing && request.url?.startsWith(`/api/models/${repository}/`)) {
      return void response.end(json({ siblings: Object.keys(files).map((rfilename) => ({ rfilename })) }));
    }
    const name = new RegExp(`^/${repository}/resolve/[^/]+/(.+)`).exec(request.url ?? "")?.[1] ?? "";
    const bytes = files[name];
    if (!bytes) return void response.writeHead(404).end("Entry not found");
    response.setHeader("x-repo-commit", COMMIT);
    if (name.endsWith(".json")) {
      const etag = `"${createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex")}"`;
      return void response.writeHead(200, { etag, "content-length": bytes.length }).end(bytes);
    }
    const hash = `"${createHash("sha256").update(bytes).digest("hex")}"`;
    response
      .writeHead(302, { location: `${fileServer}/${name}`, "x-linked-etag": hash, "x-linked-size": bytes.length })
      .end();
  });
  vi.stubEnv("HF_ENDPOINT", endpoint);
  return hub;
}

export function readGguf(file: Buffer) {
  let at = 8;
  const take = (bytes: number) => {
    at += bytes;
    return file.subarray(at - bytes, at);
  };
  const uint32 = () => take(4).readUInt32LE();
  const uint64 = () => Number(take(8).readBigUInt64LE());
  const string = () => take(uint64()).toString();
  const many = <Item>(length: number, read: () => Item) => Array.from({ length }, read);
  const value = (type: number): unknown => {
    if (type !== 9)
      return { 4: uint32, 5: uint32, 6: () => take(4).readFloatLE(), 7: () => take(1)[0] === 1, 8: string }[type]?.();
    const itemType = uint32();
    return many(uint64(), () => value(itemType));
  };
  const [tensorCount, entryCount] = [uint64(), uint64()];
  const metadata = Object.fromEntries(many(entryCount, () => [string(), value(uint32())]));
  const infos = many(tensorCount, () => ({
    name: string(),
    sides: many(uint32(), uint64),
    type: uint32(),
    offset: uint64(),
  }));
  const start = Math.ceil(at / 32) * 32;
  return {
    metadata,
    tensors: Object.fromEntries(
      infos.map((info) => [info.name, { ...info, data: file.subarray(start + info.offset) }]),
    ),
  };
}
