import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { bestDownloaded, RECOMMENDED, TINY } from "../../src/models/local/catalog.ts";
import { localModel } from "../../src/models/local/index.ts";
import { locate } from "../../src/models/local/locate.ts";
import { COMMIT, call, folderOf, modelFiles, readGguf, startHub, useEmptyCache } from "./fixtures.ts";

vi.mock("node:timers/promises", async (original) => {
  const timers = await original();
  return { ...timers, setTimeout: vi.fn(timers.setTimeout) };
});

const WEIGHTS = Buffer.from(Array.from({ length: 4000 }, (_, i) => i % 251));

/** Sends 700 bytes a connection, and breaks it once the download has reported them. */
function breaking(hub, change = (bytes) => bytes) {
  let open;
  hub.serve = (bytes, response) => {
    open = response;
    response.write(change(bytes).subarray(0, 700));
  };
  return call({ onProgress: () => open.destroy() });
}

/** Each wait passes at once, after `onWait` has been told how long it would be. */
function skipWaits(onWait = (_ms: number) => {}) {
  vi.mocked(sleep).mockImplementation(async (ms) => onWait(ms));
  onTestFinished(() => void vi.mocked(sleep).mockReset());
}

let cache: string;
beforeEach(() => {
  cache = useEmptyCache();
});

test("downloads and converts a repository once, from one commit, and keeps only the result", async () => {
  const hub = await startHub(modelFiles(), { listing: false });
  const progress = [];
  const path = await locate("acme/tiny", call({ onProgress: (one) => progress.push(one) }));
  expect(readGguf(readFileSync(path)).metadata["general.name"]).toBe("acme/tiny");
  expect(readdirSync(dirname(path))).toEqual(["model.gguf"]);
  expect(hub.requests.map((request) => request.path)).toContain(`/acme/tiny/resolve/${COMMIT}/model.safetensors`);
  const { length } = modelFiles()["model.safetensors"];
  expect(progress).toContainEqual({
    label: "Downloading model.safetensors",
    done: length,
    total: length,
    unit: "bytes",
  });
  hub.requests.length = 0;
  expect(await locate("acme/tiny", call())).toBe(path);
  expect(hub.requests).toEqual([]);
});

test("refuses another architecture before it fetches the weights", async () => {
  const hub = await startHub(modelFiles({ config: { architectures: ["GPT2LMHeadModel"] } }));
  await expect(locate("acme/tiny", call())).rejects.toThrow("GPT2LMHeadModel");
  expect(hub.downloads()).toEqual([]);
});

test("converts safetensors to the quantisation that is named, and refuses an unknown one before it fetches", async () => {
  const hub = await startHub(modelFiles());
  await expect(locate("acme/tiny:Q5_K_M", call())).rejects.toThrow("one of Q4_0, Q8_0, F16");
  expect(hub.downloads()).toEqual([]);
  const { metadata, tensors } = readGguf(readFileSync(await locate("acme/tiny:q4_0", call())));
  expect([metadata["general.file_type"], tensors["blk.0.attn_q.weight"].type]).toEqual([2, 2]);
});

test("a model of the catalog takes no other weights than its own, unless a revision is named", async () => {
  const repository = TINY.spec.slice("local:".length);
  const hub = await startHub(modelFiles(), { repository });
  await expect(locate(repository, call())).rejects.toThrow(`use local:${repository}@main`);
  expect(hub.downloads()).toEqual([]);
  expect(basename(await locate(`${repository}@main`, call()))).toBe("model.gguf");
});

test("a model that is in the cache is used as it is, without the hub", async () => {
  const hub = await startHub({});
  const folder = join(cache, "models/HuggingFaceTB--SmolLM2-135M-Instruct");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "model.gguf"), "GGUF");
  expect(await locate("HuggingFaceTB/SmolLM2-135M-Instruct", call())).toBe(join(folder, "model.gguf"));
  expect(hub.requests).toEqual([]);
});

test("sends the token to the hub alone", async () => {
  vi.stubEnv("HF_TOKEN", "made-up-token");
  const hub = await startHub({ "m.gguf": WEIGHTS });
  await locate("acme/tiny", call());
  const tokensAt = (name) => new Set(hub.requests.filter(({ server }) => server === name).map(({ token }) => token));
  expect(tokensAt("hub")).toEqual(new Set(["Bearer made-up-token"]));
  expect(tokensAt("files")).toEqual(new Set([undefined]));
});

test.each([
  ["acme/tiny", ["m-Q4_K_M.gguf"]],
  ["acme/tiny:q8_0", ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]],
  ["acme/tiny@v2/old/m-Q2_K.gguf", ["m-Q2_K.gguf"]],
])("%s fetches %s", async (id, wanted) => {
  const names = ["mmproj-Q4_K_M", "old/m-Q2_K", "m-Q8_0-00002-of-00002", "m-Q8_0-00001-of-00002", "m-Q4_K_M"];
  await startHub(Object.fromEntries(names.map((name) => [`${name}.gguf`, WEIGHTS])));
  const path = await locate(id, call());
  expect([basename(path), readdirSync(dirname(path))]).toEqual([wanted[0], wanted]);
});

test("goes on after every break in the connection", async () => {
  const hub = await startHub({ "m.gguf": WEIGHTS });
  expect(readFileSync(await locate("acme/tiny", breaking(hub)))).toEqual(WEIGHTS);
  expect(hub.downloads().map(({ range }) => range)).toEqual([
    undefined,
    ...[700, 1400, 2100, 2800, 3500].map((from) => `bytes=${from}-`),
  ]);
});

test("waits out a minute without the hub after every break, and says so", async () => {
  const hub = await startHub({ "m.gguf": WEIGHTS });
  const { onProgress: breakOff } = breaking(hub);
  const labels = [];
  let outageMs = 0;
  skipWaits((ms) => {
    outageMs += ms;
    hub.status = outageMs < 60_000 ? 503 : 0;
  });
  const onProgress = ({ label, done }) => {
    labels.push(label);
    if (done === undefined) return;
    outageMs = 0;
    breakOff();
  };
  expect(readFileSync(await locate("acme/tiny", call({ onProgress })))).toEqual(WEIGHTS);
  expect(labels.filter((label) => label.endsWith("broke. Trying again in 30 s"))).toHaveLength(5);
});

test("gives up on a server that ignores ranges and never gets to the end", async () => {
  const hub = await startHub({ "m.gguf": WEIGHTS }, { ranges: false });
  let open;
  hub.serve = (bytes, response) => {
    open = response;
    response.write(bytes.subarray(0, hub.downloads().length % 2 ? 700 : 1400));
  };
  skipWaits();
  await expect(locate("acme/tiny", call({ onProgress: () => open.destroy() }))).rejects.toThrow("is kept");
});

test.each([true, false])("a cancelled download is taken up by the next run (ranges: %s)", async (ranges) => {
  const hub = await startHub({ "m.gguf": WEIGHTS }, { ranges });
  const stop = new AbortController();
  hub.serve = (bytes, response) => response.write(bytes.subarray(0, 1000));
  await expect(
    locate("acme/tiny", { signal: stop.signal, onProgress: () => stop.abort(new Error("enough")) }),
  ).rejects.toThrow("enough");
  hub.serve = (bytes, response) => response.end(bytes);
  expect(readFileSync(await locate("acme/tiny", call()))).toEqual(WEIGHTS);
  expect(hub.downloads().at(-1)?.range).toBe("bytes=1000-");
});

test("never keeps a file that fails its checksum, and fetches it only twice", async () => {
  const hub = await startHub({ "m.gguf": WEIGHTS });
  const zeroes = breaking(hub, (bytes) => Buffer.alloc(bytes.length));
  await expect(locate("acme/tiny", zeroes)).rejects.toMatchObject({
    code: "download-failed",
    message: expect.stringContaining("checksum"),
  });
  expect(hub.downloads().filter(({ range }) => !range)).toHaveLength(2);
  hub.serve = (bytes, response) => response.end(bytes);
  expect(readFileSync(await locate("acme/tiny", call()))).toEqual(WEIGHTS);
});

test("runs that start together share one download, and a dead process's lock stops nobody", async () => {
  const hub = await startHub({ "m.gguf": WEIGHTS });
  const locks = join(cache, "models/.locks/acme--tiny");
  mkdirSync(locks, { recursive: true });
  writeFileSync(join(locks, "1"), `${spawnSync(process.execPath, ["--version"]).pid} ${hostname()}`);
  const paths = await Promise.all([1, 2, 3].map(() => locate("acme/tiny", call())));
  expect(new Set(paths).size).toBe(1);
  expect(hub.downloads()).toHaveLength(1);
});

test.each([
  ["acme/none", 0, "model-not-found", "has no config.json in acme/none"],
  ["acme/tiny:Q9", 0, "model-not-found", "Name one of its files: m.gguf"],
  ["acme/tiny", 401, "download-failed", "set HF_TOKEN"],
  ["models/mine.gguf", 0, "model-not-found", "There is no file or folder"],
  ["../missing/model", 0, "model-not-found", "There is no file or folder"],
])("%s (HTTP %s) fails with the mend", async (id, status, code, words) => {
  (await startHub({ "m.gguf": WEIGHTS })).status = status;
  await expect(localModel(id).describe(call())).rejects.toMatchObject({
    name: "ModelError",
    code,
    message: expect.stringContaining(words),
  });
});

test("a file that is no model is refused before anything is installed", async () => {
  const folder = folderOf({ "notes.gguf": "hello" });
  await expect(localModel(folder).describe(call())).rejects.toThrow("is not a GGUF file");
  expect(readdirSync(cache)).toEqual([]);
});

test("the catalog knows the best model that is whole", () => {
  const folder = ({ spec }) => join(cache, "models", spec.slice(6).replace("/", "--"));
  mkdirSync(`${folder(RECOMMENDED)}.partial`, { recursive: true });
  expect(bestDownloaded()).toBeUndefined();
  mkdirSync(folder(TINY));
  expect(bestDownloaded()).toBe(TINY);
  mkdirSync(folder(RECOMMENDED));
  expect(bestDownloaded()).toBe(RECOMMENDED);
});
