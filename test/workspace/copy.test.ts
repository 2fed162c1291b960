import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { memoryJournal } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { treeSearch } from "../../src/patterns/index.ts";
import { applyChanges } from "../../src/workspace/copy/apply.ts";
import { blockingParent } from "../../src/workspace/copy/disk.ts";
import { createCopy, openStore, restoreCopy } from "../../src/workspace/copy/locate.ts";
import { discardChanges, keepChanges, workingCopyDiff } from "../../src/workspace/index.ts";
import { tempFolder } from "../support/needs.ts";
import { attempt, engineer, project, read, tree, write } from "./support.ts";

const NO_COMMANDS = { test: false, sandbox: "none" };
const filesIn = (folder) => tree(folder).filter((entry) => !/^\S+\/$/.test(entry));

describe("a working copy", () => {
  it("restores and keeps whatever was done to it, and follows no link", () => {
    const outside = project({ a: "outside", "b/c": "outside" });
    const untouched = tree(outside);
    const act = {
      write: (path) => fs.writeFileSync(path, "new"),
      executable: (path) => fs.writeFileSync(path, "1", { mode: 0o755 }),
      link: (path) => fs.symlinkSync(outside, path),
      folder: (path) => project({ a: "inner" }, path),
      remove: () => {},
    };
    const steps = fc.array(
      fc.tuple(fc.constantFrom(...Object.keys(act)), fc.constantFrom("a", "b", "b/c", "b/d/e", "f")),
      { maxLength: 4 },
    );
    const play = (folder, list) => {
      for (const [name, path] of list) {
        if (blockingParent(folder, path)) continue;
        fs.rmSync(join(folder, path), { recursive: true, force: true });
        fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
        act[name](join(folder, path));
      }
    };
    const property = fc.property(steps, steps, (first, second) => {
      const folder = project({ a: "1", "b/c": "2", "b/d/e": "3" });
      const { copy, mark } = createCopy(folder, "run", folder);
      play(copy.folder, first);
      const [changes, expected] = [copy.changes(), filesIn(copy.folder)];
      play(copy.folder, second);
      copy.restore(changes);
      expect(filesIn(copy.folder)).toEqual(expected);
      expect(filesIn(restoreCopy({ ...mark, snapshot: copy.store.save(changes) }, "fork").folder)).toEqual(expected);
      applyChanges(folder, copy.store.compare(changes));
      expect(filesIn(folder)).toEqual(expected);
      expect(tree(outside)).toEqual(untouched);
    });
    fc.assert(property, { seed: 6, numRuns: 30 });
  });

  it("leaves what git ignores out of the changes, whatever .gitignore has become", () => {
    const { copy } = createCopy(project({ ".gitignore": "*.log\n", "sub/.gitignore": "!kept.log\n" }), "run", "base");
    project(
      { ".gitignore": "hidden.py\n", "hidden.py": "", "a.log": "", "sub/kept.log": "", "__pycache__/a.pyc": "" },
      copy.folder,
    );
    const changes = copy.changes();
    expect([...changes.keys()].sort()).toEqual([".gitignore", "hidden.py", "sub/kept.log"]);
    copy.restore(changes);
    expect(fs.readdirSync(copy.folder)).toEqual([".gitignore", "hidden.py", "sub"]);
  });

  it("sees what is added to and removed from a folder that had long been still", async () => {
    const { copy } = createCopy(project({ "sub/a": "" }), "run", "base");
    await setTimeout(20);
    const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
    expect(copy.changes().size).toBe(0);
    later.mockRestore();
    fs.renameSync(join(copy.folder, "sub/a"), join(copy.folder, "sub/b"));
    expect([...copy.changes().keys()].sort()).toEqual(["sub/a", "sub/b"]);
  });

  it.runIf(process.platform === "linux")("drops what a command named with bytes that are no text", () => {
    const { copy } = createCopy(project({ "real\ufffd": "" }), "run", "base");
    const named = (name) => Buffer.concat([Buffer.from(`${copy.folder}/`), Buffer.from(name, "latin1")]);
    fs.mkdirSync(named("caf\xe9"));
    fs.writeFileSync(named("caf\xe9/\xe9"), "");
    fs.writeFileSync(named("th\xe9"), "");
    expect(copy.changes().size).toBe(0);
    expect(fs.readdirSync(copy.folder)).toEqual(["real\ufffd"]);
  });

  it("does not copy our own data when that lies in the project", () => {
    const folder = project({ a: "" });
    vi.stubEnv("THOUGHTLOOP_HOME", join(folder, "data"));
    expect(fs.readdirSync(createCopy(folder, "run", "base").copy.folder)).toEqual(["a"]);
  });

  it("names the machine that it is on", () => {
    const { mark } = createCopy(project(), "run", "base");
    vi.stubEnv("THOUGHTLOOP_HOME", tempFolder());
    expect(() => openStore({ ...mark, machine: "laptop" }, "run")).toThrow(/on the machine "laptop"/);
  });

  it("is refused to a run that was left to workers", async () => {
    const journal = Object.assign(memoryJournal(), { hasQueue: true });
    const { agent } = await engineer(project(), [], NO_COMMANDS, { journal });
    expect(await agent.resume(await agent.start("Fix it."))).toMatchObject({ error: { code: "copy-detached" } });
  });

  it("is restored into a new folder for a fork, from the baseline and not from today's project", async () => {
    const folder = project({ a: "0" });
    const { agent, journal, id } = await attempt(
      folder,
      [write("a", "1"), ["read_file", { path: "a" }], write("b", "2")],
      NO_COMMANDS,
    );
    project({ a: "the user's" }, folder);
    const fork = await agent.fork(id, { afterStep: 1, limits: { steps: 1 } });
    expect(fork.steps[1].actions[0].observation.text).toBe("1");
    await discardChanges(journal, id);
    expect(await workingCopyDiff(journal, fork.id)).toMatch(
      /^diff --git a\/a b\/a\n[\s\S]*-0\n[\s\S]*\+1\n\\ No newline at end of file\n$/,
    );
    await discardChanges(journal, fork.id);
    expect(fs.readdirSync(join(process.env.THOUGHTLOOP_HOME, "copies"))).toEqual(["closed"]);
  });
});

it("gives each branch of a tree search a copy of its own", async () => {
  const calls = [write("a", "1"), ["read_file", { path: "a" }]];
  const { agent } = await engineer(project({ a: "0" }), calls, { ...NO_COMMANDS, push: false });
  const { run_command: _unconfined, ...tools } = agent.options.plugins[0].tools;
  const actor = agent.with({ plugins: [{ ...agent.options.plugins[0], tools }] });
  const result = await treeSearch(actor, { branches: 2, score: () => 1 }).run("Fix it.");
  const [winner] = await agent.journal.list({ parentId: result.id, status: "done" });
  expect(await workingCopyDiff(agent.journal, winner.id)).toContain("+1");
});

it("leaves an open journal out of the copy, since reading it would drop SQLite's locks", async () => {
  const folder = project({ "notes.db": "0" });
  const open = sqliteJournal(join(folder, "runs.db"));
  await open.list();
  const { seen } = await attempt(folder, [["list_files", {}]], NO_COMMANDS);
  await open.close();
  expect(seen[0]).toContain("notes.db");
  expect(seen[0]).not.toContain("runs.db");
});

describe("keep", () => {
  it.each([
    ["edited", (folder) => project({ "src/b": "mine" }, folder)],
    ["created", (folder) => project({ c: "mine" }, folder)],
    ["deleted", (folder) => fs.rmSync(join(folder, "src/b"))],
    [
      "moved behind a link",
      (folder) => {
        fs.renameSync(join(folder, "src"), join(folder, "lib"));
        fs.symlinkSync("lib", join(folder, "src"));
      },
    ],
  ])("applies nothing if the user has %s one of the files", async (_, meanwhile) => {
    const folder = project({ a: "0", "src/b": "0" });
    const { journal, id } = await attempt(folder, [write("a", "1"), write("src/b", "1"), write("c", "1")], NO_COMMANDS);
    meanwhile(folder);
    const before = tree(folder);
    await expect(keepChanges(journal, id)).rejects.toMatchObject({ code: "keep-conflict" });
    expect(tree(folder)).toEqual(before);
  });

  it("leaves the user's other changes, works once, and leaves the diff on record", async () => {
    const folder = project({ a: "0", b: "0" });
    const { journal, id, diff } = await attempt(folder, [write("a", "1")], NO_COMMANDS);
    project({ b: "mine" }, folder);
    expect(await keepChanges(journal, id)).toEqual({ folder, files: ["a"], verified: false });
    expect([read(folder, "a"), read(folder, "b")]).toEqual(["1", "mine"]);
    expect(await workingCopyDiff(journal, id)).toBe(diff);
    await expect(keepChanges(journal, id)).rejects.toMatchObject({ code: "copy-closed" });
  });

  it("is not blocked by a secrets file that the agent never saw", async () => {
    const folder = project({ ".env": "KEY=mine", a: "0" });
    const { journal, id, seen } = await attempt(folder, [write(".env", "KEY="), write("a", "1")], NO_COMMANDS);
    expect((await keepChanges(journal, id)).files).toEqual(["a"]);
    expect(seen[0]).toMatch(/left out of the copy/);
    expect(read(folder, ".env")).toBe("KEY=mine");
  });

  it("takes everything back when a write fails", () => {
    const folder = project({ a: "0", gone: "0" });
    const before = tree(folder);
    const file = (text) => ({ mode: fs.statSync(join(folder, "a")).mode, bytes: Buffer.from(text) });
    const changes = [
      { path: "gone", before: file("0") },
      { path: "a", before: file("0"), after: file("1") },
      { path: "new/b", after: file("1") },
      { path: `new/${"x".repeat(300)}`, after: file("1") },
    ];
    expect(() => applyChanges(folder, changes)).toThrow(/Nothing was applied: ENAMETOOLONG/);
    expect(tree(folder)).toEqual(before);
  });
});
