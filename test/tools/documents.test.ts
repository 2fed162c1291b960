import { readdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { memoryJournal } from "../../src/journals/memory.ts";
import { cacheFolder } from "../../src/package/paths.ts";
import { documents, indexDocuments } from "../../src/tools/index.ts";
import { agentWith, calling, folderWith, observationsOf, observe, pdfOf } from "./support.ts";

const search = (query) => ["search", { query }];
const lookup = (keyword) => ["lookup", { keyword }];
const texts = (observations) => observations.map(({ text }) => text);
const HARBOUR = {
  "ferry.md": "# Ferry\n\nThe boat leaves at six. Fog delays it. The last boat is at ten.",
  "tram.txt": "The tram meets the boat.",
};

describe("search", () => {
  it("finds every kind of document, with its source", async () => {
    const folder = folderWith({
      "a.md": "\ufeff---\r\ntitle: Orchard\r\n---\r\nQuinces ripen late.\r\n",
      "deep/b.TXT": Buffer.from("\ufeffWalruses haul out.", "utf16le"),
      "c.html": Buffer.from('<meta charset="iso-8859-1"><title>Café</title><p>Crêpes daily.</p>', "latin1"),
      "d.pdf": pdfOf("Contents.", "Glaciers creep."),
      "e.jsonl":
        '{"id":7,"text":"Other."}\n\n{"title":"\\u001b[32mKiln\\u001b[0m","sentences":["Bricks bake."," Slowly."]}\n',
    });
    const queries = ["ripening quince", "walruses", "CREPE", "glacier", "brick"];
    expect(await observe(documents(folder), ...queries.map(search))).toMatchObject([
      { text: "[Orchard] Quinces ripen late.", sources: [{ title: "Orchard", url: join(folder, "a.md") }] },
      { text: "[b] Walruses haul out." },
      { text: "[Café] Crêpes daily." },
      { text: "[d, page 2] Glaciers creep.", sources: [{ url: join(folder, "d.pdf#page=2") }] },
      { text: "[Kiln] Bricks bake. Slowly.", sources: [{ url: join(folder, "e.jsonl#L3") }] },
    ]);
  });

  it("cites a record by every digit of its id", async () => {
    const folder = folderWith({ "posts.jsonl": '{"id":1861234567890123451,"text":"Bricks bake."}' });
    expect(texts(await observe(documents(folder), search("brick")))).toEqual(["[1861234567890123451] Bricks bake."]);
  });

  it("finds Chinese words, and Vietnamese with or without its accents", async () => {
    const folder = folderWith({
      "wall.txt": "八达岭长城在北京的西北边，游客很多。",
      "apart.txt": "城很长。",
      "bridge.txt": "Cầu Rồng ở Đà Nẵng phun lửa.".normalize("NFD"),
      "sun.txt": "Nắng làm da đen.",
    });
    const found = await observe(documents(folder), ...["长城在哪里？", "长城", "Đà Nẵng", "da nang"].map(search));
    expect(found.map(({ sources }) => sources[0].title)).toEqual(["wall", "wall", "bridge", "bridge"]);
  });

  it("puts an exact title first, and keeps results short", async () => {
    const folder = folderWith({ "log.txt": "Ferry after ferry came in. ".repeat(500), ...HARBOUR });
    const [{ text }] = await observe(documents(folder), search("ferry"));
    expect(text).toMatch(/^\[Ferry\] The boat/);
    expect(text.length).toBeLessThan(2200);
  });

  it("takes a query as text, never as syntax", async () => {
    const queries = [
      '"fog',
      "NOT fog",
      "title:fog*",
      "NEAR(fog",
      "fog'); DROP TABLE terms; --",
      "fog\0",
      `fog ${"z ".repeat(9999)}`,
    ];
    const found = await observe(documents(folderWith(HARBOUR)), ...queries.map(search), search("*"), search(" "));
    expect(found.slice(0, -2).map(({ sources }) => sources[0].title)).toEqual(queries.map(() => "Ferry"));
    expect(texts(found.slice(-2))).toEqual([expect.stringMatching(/^No document/), expect.stringMatching(/empty/)]);
  });
});

describe("lookup", () => {
  const FIRST = "(Result 1 / 2) The boat leaves at six.";
  const SECOND = "(Result 2 / 2) The last boat is at ten.";

  it("steps through the open document, and starts again with a new keyword or page", async () => {
    const calls = [
      lookup("x"),
      search("fog"),
      lookup("boat"),
      search("zebra"),
      lookup("BOAT"),
      lookup("Boat"),
      lookup("fog"),
      lookup("boat"),
      search("tram"),
      lookup("boat"),
    ];
    const found = texts(await observe(documents(folderWith(HARBOUR)), ...calls));
    expect(found[0]).toMatch(/Search first/);
    expect([2, 4, 5, 7, 9].map((at) => found[at])).toEqual([
      FIRST,
      SECOND,
      "No more results in Ferry.",
      FIRST,
      "(Result 1 / 1) The tram meets the boat.",
    ]);
  });

  it("goes on from the record after a resume or a fork, with tools made anew", async () => {
    const folder = folderWith(HARBOUR);
    const journal = memoryJournal();
    const agent = (...calls) =>
      agentWith(documents(folder), [...calls.map((call) => calling(call)), "Done."], { journal });
    const { id } = await agent(search("fog"), lookup("boat")).run("Go.");
    const resumed = await agent(lookup("boat")).resume(id, { message: "And then?" });
    const forked = await agent(lookup("boat")).fork(id, { afterStep: 1 });
    expect([resumed, forked].map((result) => observationsOf(result).at(-1).text)).toEqual([SECOND, FIRST]);
  });

  it("keeps concurrent runs and renamed pairs apart", async () => {
    const folder = folderWith(HARBOUR);
    const tools = documents(folder);
    const runs = await Promise.all(["fog", "tram"].map((query) => observe(tools, search(query), lookup("boat"))));
    expect(runs.map((found) => found[1].sources[0].title)).toEqual(["Ferry", "tram"]);
    const two = { find: tools.search, next: tools.lookup, search: documents(join(folder, "tram.txt")).search };
    const found = await observe(two, ["find", { query: "fog" }], search("tram"), ["next", { keyword: "boat" }]);
    expect(found[2].text).toBe(FIRST);
  });

  it("gives calls that run side by side what they would get in order", async () => {
    const replies = [calling(search("fog"), lookup("boat"), lookup("boat")), "Done."];
    const result = await agentWith(documents(folderWith(HARBOUR)), replies, { parallel: true }).run("Go.");
    expect(texts(observationsOf(result)).slice(1)).toEqual([FIRST, SECOND]);
  });
});

describe("the index", () => {
  it("reads only what changed, forgets what is gone, and is private", async () => {
    const folder = folderWith({ ...HARBOUR, "bus.txt": "Buses are red." });
    const tools = documents(folder);
    expect(await indexDocuments(folder)).toEqual({ documents: 3, filesRead: 3, unreadable: [] });
    expect((await indexDocuments(`${folder}/.`)).filesRead).toBe(0);
    await observe(tools, search("red"));
    writeFileSync(join(folder, "bus.txt"), "Buses are blue.");
    rmSync(join(folder, "tram.txt"));
    expect(await indexDocuments(folder)).toMatchObject({ documents: 2, filesRead: 1 });
    writeFileSync(join(folder, "cab.txt"), "Cabs are blue.");
    const found = await observe(tools, search("red tram"), search("blue"));
    expect(found.map(({ sources = [] }) => sources.map(({ title }) => title))).toEqual([[], ["bus", "cab"]]);
    for (const name of ["", ...readdirSync(cacheFolder("documents"))]) {
      expect(statSync(cacheFolder("documents", name)).mode & 0o077).toBe(0);
    }
  });

  it("names what it cannot read, each time, and searches the rest", async () => {
    const folder = folderWith({
      ...HARBOUR,
      "a.pdf": "not one",
      "b.pdf": pdfOf(""),
      "c.txt": Buffer.alloc(99),
      "d.doc": "PK",
      "e.jsonl": '{"text":"Kept."}\n{"text":',
      "f.txt": "",
      ".hidden.md": "No.",
      "node_modules/x.md": "No.",
      "photo.png": "No.",
      "empty.md": "",
    });
    truncateSync(join(folder, "f.txt"), 101 * 2 ** 20);
    symlinkSync(join(folderWith({ "out.md": "No." }), "out.md"), join(folder, "0.md"));
    symlinkSync(folder, join(folder, "loop"));
    const { documents: count, unreadable } = await indexDocuments(folder);
    expect(count).toBe(3);
    expect(unreadable.map(({ path, reason }) => `${path.slice(folder.length + 1)} ${reason}`)).toEqual(
      [
        /^0.md .*outside/,
        /^a.pdf .*not a usable PDF/,
        /^b.pdf .*OCR/,
        /^c.txt .*binary/,
        /^d.doc .*Export/,
        /^e.jsonl Line 2 is not JSON/,
        /^f.txt .*100 MB/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    const onUnreadable = vi.fn();
    const found = await observe(documents(folder, { onUnreadable }), search("kept"), search("zebra"));
    expect(texts(found)).toEqual(["[e.jsonl:1] Kept.", expect.stringContaining("7 of the files")]);
    expect(onUnreadable.mock.calls.flat()).toEqual(unreadable);
  });

  it("refuses a missing path, an unreadable file that was named, and a folder with nothing to search", async () => {
    const folder = folderWith({ ...HARBOUR, "a.pdf": "not one", "pictures/a.png": "" });
    expect(() => documents(join(folder, "nope"))).toThrow(/nope.*does not exist/);
    await expect(indexDocuments([join(folder, "a.pdf"), join(folder, "tram.txt")])).rejects.toMatchObject({
      code: "unreadable-document",
    });
    await expect(indexDocuments(join(folder, "pictures"))).rejects.toMatchObject({ code: "no-documents" });
  });

  it("keeps finished files when cancelled, and lets two writers take turns", async () => {
    const folder = folderWith({ ...HARBOUR, "bus.txt": "Buses are red." });
    const stop = new AbortController();
    await expect(indexDocuments(folder, { signal: stop.signal, onProgress: () => stop.abort() })).rejects.toThrow(
      /abort/,
    );
    const reports = await Promise.all([indexDocuments(folder), indexDocuments(folder)]);
    expect(reports).toMatchObject([
      { documents: 3, filesRead: 2 },
      { documents: 3, filesRead: 0 },
    ]);
  });

  it("is built again when it is damaged or cleared", async () => {
    const folder = folderWith(HARBOUR);
    await indexDocuments(folder);
    const index = cacheFolder(
      "documents",
      readdirSync(cacheFolder("documents")).find((name) => name.endsWith(".db")),
    );
    for (const name of readdirSync(cacheFolder("documents"))) rmSync(cacheFolder("documents", name));
    writeFileSync(index, "garbage ".repeat(999));
    expect((await indexDocuments(folder)).filesRead).toBe(2);
    const replies = (_request, at) => {
      rmSync(cacheFolder("documents"), { recursive: true });
      return [calling(search("fog")), calling(lookup("fog")), "Done."][at];
    };
    expect(observationsOf(await agentWith(documents(folder), replies).run("Go."))[1].text).toContain("Fog delays it.");
  });
});

it.each([
  ["list.md", ["- Pack a tent. Check it.", "- Pack a stove.", "Then leave."]],
  [
    "rows.txt",
    ["Pack of twelve candles for the long winter nights\t240", "Pack of six lanterns for the yard and the shed\t410"],
  ],
  ["code.md", ["```yaml", "pack: every file of the release. Even the hidden ones, at once", "  into: dist", "```"]],
])("keeps the lines of %s apart", async (name, lines) => {
  const [{ text }] = await observe(documents(folderWith({ [name]: lines.join("\n") })), ["search", { query: "pack" }]);
  expect(text.replace(/^\[\w+\] /, "")).toBe(lines.join("\n").replaceAll("\t", " "));
});
