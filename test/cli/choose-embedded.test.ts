import { mkdirSync, statfsSync, writeFileSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { askChoice } from "../../src/cli/ask.ts";
import { chooseEmbedded } from "../../src/cli/choose-embedded.ts";
import { isInteractive } from "../../src/cli/terminal.ts";
import { folderOf, QWEN, RECOMMENDED, TINY } from "../../src/models/local/catalog.ts";
import { locate } from "../../src/models/local/locate.ts";
import { openEngine } from "../../src/models/local/open.ts";
import { call, startHub, useEmptyCache } from "../local/fixtures.ts";

vi.mock("node:fs", async (original) => ({ ...(await original()), statfsSync: vi.fn() }));
vi.mock("node:os", async (original) => ({ ...(await original()), freemem: vi.fn(), totalmem: vi.fn() }));
vi.mock("../../src/cli/terminal.ts", async (original) => ({ ...(await original()), isInteractive: vi.fn() }));
vi.mock("../../src/cli/ask.ts");
vi.mock("../../src/models/local/open.ts", { spy: true });

const ID = RECOMMENDED.spec.slice("local:".length);
let hub: Awaited<ReturnType<typeof startHub>>;
let written: string;
const said = () => written.replace(/\s+/g, " ");

function machine({ memory = 16e9, limit = 0, disk = 100e9 }) {
  vi.mocked(freemem).mockReturnValue(memory);
  vi.mocked(totalmem).mockReturnValue(memory);
  vi.spyOn(process, "constrainedMemory").mockReturnValue(limit);
  vi.mocked(statfsSync).mockReturnValue({ bavail: disk / 1000, bsize: 1000 });
}

beforeEach(async () => {
  vi.resetAllMocks();
  useEmptyCache();
  hub = await startHub({});
  vi.stubEnv("THOUGHTLOOP_DOWNLOAD", "1");
  machine({});
  written = "";
  const stderr = vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    written += text;
    return true;
  });
  onTestFinished(() => stderr.mockRestore());
});

test("the size is said before the recommended model is fetched", async () => {
  let saidFirst = "";
  vi.mocked(openEngine).mockImplementation(async () => {
    saidFirst = said();
    return { contextTokens: 4096, parameters: 3e9, chat: {} };
  });
  expect(await chooseEmbedded({ contextTokens: 4096 })).toBe(RECOMMENDED);
  expect(openEngine.mock.calls[0].slice(0, 2)).toEqual([ID, 4096]);
  expect(saidFirst).toContain("6.2 GB to download");
});

test("a download that fails is told, and the tiny model is used", async () => {
  hub.status = 403;
  expect(await chooseEmbedded({})).toBe(TINY);
  expect(said()).toMatch(/SmolLM3 3B is unavailable.*HTTP 403/);
});

test("a script starts no large download unless it says so", async () => {
  vi.stubEnv("THOUGHTLOOP_DOWNLOAD", "");
  expect(await chooseEmbedded({})).toBe(TINY);
  expect(hub.requests).toEqual([]);
});

test.each([
  [{ memory: 2.5e9 }, "about 3.5 GB of memory, and 2.5 GB is free"],
  [{ limit: 2e9 }, "2.0 GB is free"],
  [{ disk: 7e9 }, "8.1 GB of disk"],
])("a machine with %j is told what is short, and gets the tiny model", async (room, words) => {
  machine(room);
  expect(await chooseEmbedded({})).toBe(TINY);
  expect(said()).toContain(words);
  expect(hub.requests).toEqual([]);
});

test.each([RECOMMENDED, QWEN])("$name, once here, needs memory but no more disk", async (entry) => {
  mkdirSync(folderOf(entry), { recursive: true });
  machine({ disk: 0 });
  expect(await chooseEmbedded({})).toBe(entry);
  machine({ memory: 1e9 });
  expect(await chooseEmbedded({})).toBe(TINY);
});

test("a named model that the disk cannot hold is refused at once, counting what has already arrived", async () => {
  machine({ disk: 8.099e9 });
  await expect(locate(ID, call())).rejects.toThrow("THOUGHTLOOP_CACHE");
  expect(hub.requests).toEqual([]);
  const part = join(`${folderOf(RECOMMENDED)}.partial`, "weights.part");
  writeFileSync(part, Buffer.alloc(2e6));
  await expect(locate(ID, call())).rejects.toThrow("has no config.json");
});

test.each([
  [16e9, "recommended"],
  [2e9, "tiny"],
])("on a terminal with %d bytes of memory, Enter takes the %s model", async (memory, word) => {
  vi.stubEnv("THOUGHTLOOP_DOWNLOAD", "");
  machine({ memory });
  vi.mocked(isInteractive).mockReturnValue(true);
  vi.mocked(askChoice).mockResolvedValue("tiny");
  expect(await chooseEmbedded({})).toBe(TINY);
  expect(askChoice).toHaveBeenCalledWith("Which?", ["recommended", "qwen", "tiny"], word);
  expect(said()).toMatch(/6\.2 GB.*2\.5 GB.*not run by us.*271 MB/);
});
