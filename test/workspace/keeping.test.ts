import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { tool } from "../../src/index.ts";
import { keepSnapshot, undoUnfinishedKeep } from "../../src/workspace/copy/keeping.ts";
import { createCopy } from "../../src/workspace/copy/locate.ts";
import { keepChanges } from "../../src/workspace/index.ts";
import { attempt, engineer, project, read, shell, tree, write } from "./support.ts";

// Stands in for a kill: from the chosen call on, nothing more reaches the disk, and so nothing is taken back.
const disk = vi.hoisted(() => ({ left: Number.POSITIVE_INFINITY }));
vi.mock("node:fs", async (original) => {
  const real = await original();
  const dying = (name) => [
    name,
    (...args) => {
      if (disk.left-- <= 0) throw new Error("killed");
      return real[name](...args);
    },
  ];
  return {
    ...real,
    ...Object.fromEntries(["renameSync", "mkdirSync", "rmSync", "rmdirSync", "unlinkSync"].map(dying)),
  };
});

const NO_TESTS = { test: false, sandbox: "none" };
const APPROVING = { approve: () => ({ type: "approve" }) };

describe("a keep that is killed", () => {
  function killedAt(call) {
    const folder = project({ edited: "0", moved: "1", file: "2", "folder/inner": "3" });
    const before = tree(folder);
    const { copy } = createCopy(folder, "run", folder);
    for (const path of ["moved", "file", "folder"]) fs.rmSync(join(copy.folder, path), { recursive: true });
    project({ edited: "new", "far/away/moved": "1", "file/inner": "2", folder: "3" }, copy.folder);
    const snapshot = copy.store.save(copy.changes());
    const keep = () => keepSnapshot(copy.store, copy.home, snapshot);
    disk.left = call;
    try {
      keep();
    } catch {}
    const isKilled = disk.left < 0;
    disk.left = Number.POSITIVE_INFINITY;
    const undo = () => undoUnfinishedKeep(copy.store, copy.home);
    return { folder, before, after: tree(copy.folder), keep, undo, isKilled };
  }

  it("at any point can be undone, and done again, with nothing left over", () => {
    let call = 0;
    for (let goesOn = true; goesOn; call++) {
      const { folder, before, after, keep, undo, isKilled } = killedAt(call);
      undo();
      expect(tree(folder)).toEqual(before);
      keep();
      expect(tree(folder)).toEqual(after);
      goesOn = isKilled;
    }
    expect(call).toBeGreaterThan(15);
  });

  it("is undone around what the user has changed since", () => {
    const { folder, undo } = killedAt(1000);
    project({ edited: "mine" }, folder);
    undo();
    expect([read(folder, "edited"), read(folder, "moved")]).toEqual(["mine", "1"]);
  });
});

describe.skipIf(process.platform === "win32")("a file that is moved", () => {
  const FILES = { ".gitignore": "data/\n*.gz\n", "notes/survey.csv": "1,7\n" };
  async function kept(...commands) {
    const folder = project(FILES);
    const { journal, id } = await attempt(folder, commands.map(shell), NO_TESTS, APPROVING);
    await keepChanges(journal, id);
    return folder;
  }

  it.each([
    ["mkdir data && mv notes/survey.csv data/"],
    ["mkdir data && mv notes data/old && echo 2,9 >> data/old/survey.csv"],
    ["mkdir data && mv notes/survey.csv data/s && ln -s ../data/s notes/survey.csv"],
    ["mv notes/survey.csv .env.gz"],
    ["mv notes/survey.csv ../elsewhere"],
    [String.raw`mv notes/survey.csv "$(printf 'caf\351')"`],
    ["gzip notes/survey.csv"],
    ["cat notes/survey.csv > all.csv && truncate -s 33M all.csv && rm notes/survey.csv"],
    ["mkdir data && cp -r notes data/", "rm -r data", "rm notes/survey.csv"],
  ])("out of the diff's sight stays where it was: %s", async (...commands) => {
    expect(read(await kept(...commands), "notes/survey.csv")).toBe("1,7\n");
  });

  it.each(["mv notes/survey.csv a.csv", "mv notes/survey.csv a.csv && echo 2 >> a.csv", "rm -rf data notes"])(
    "within it, or deleted, is gone: %s",
    async (command) => expect(fs.existsSync(join(await kept(command), "notes/survey.csv"))).toBe(false),
  );

  it("with its folder leaves no empty one behind", async () => {
    expect(fs.readdirSync(await kept("mv notes docs")).sort()).toEqual([".gitignore", "docs"]);
  });
});

describe("what the model saw redacted", () => {
  const KEY = "-----BEGIN\nhunter2hunter2\nEND-----";
  const SOURCE = `url = "db://me:swordfish42@here"\r\nkey = """${KEY}"""\r\nsize = 1\r\n`;
  const SEEN = 'url = "db://me:[redacted]@here"\nkey = """[redacted]"""\nsize = 1\n';
  async function kept(call, files = { "db.py": SOURCE }, task = "Fix it.") {
    const folder = project(files);
    const options = { ...APPROVING, secrets: ["swordfish42", KEY] };
    const { journal, id, seen } = await attempt(folder, [call], NO_TESTS, options, task);
    return { folder, seen, ...(await keepChanges(journal, id)) };
  }

  it("is put back in the lines that it left as they were", async () => {
    const { folder } = await kept(write("db.py", `# New\n${SEEN.replace("= 1", "= 10")}`));
    expect(read(folder, "db.py")).toBe(`# New\r\n${SOURCE.replace("= 1", "= 10")}`);
  });

  it.each([
    ["a changed line", write("db.py", SEEN.replace("here", "there"))],
    ["another file", write("copy.py", SEEN)],
    ["a command", shell("echo 'password = [redacted]' >> db.py")],
    ["an edit", ["edit_file", { path: "db.py", old: "[redacted]@here", new: "[redacted]@there" }]],
  ])("is not written by way of %s", async (_, call) => {
    const { files, seen } = await kept(call);
    expect(files).toEqual([]);
    expect(seen[0]).toContain("stands for a secret");
  });

  it("is not written over a secret whose lines end in CRLF", async () => {
    const { files } = await kept(write("db.py", 'key = "[redacted]"'), { "db.py": KEY.replaceAll("\n", "\r\n") });
    expect(files).toEqual([]);
  });

  async function written(calls, runOptions = () => ({})) {
    const tools = { vault: tool({ description: "Read it.", input: {}, risk: "read", run: () => "swordfish42" }) };
    const options = { ...APPROVING, secrets: ["swordfish42"], tools };
    const { agent } = await engineer(project({ a: "" }), [...calls, write("new.py", "[redacted]")], NO_TESTS, options);
    const { id } = await agent.run("Fix it.", runOptions(agent));
    return (await keepChanges(agent.journal, id)).files.includes("new.py");
  }
  const attachments = [{ data: Buffer.from("swordfish42"), mediaType: "text/plain" }];
  const steering = ({ journal }) => ({
    onEvent: ({ type, runId }) => type === "prompt" && journal.post(runId, { type: "steer", text: "Use swordfish42" }),
  });

  it.each([
    ["a command's output", [shell("echo sword'fish42'")]],
    ["another tool's result", [["vault", {}]]],
    ["an attachment", [], () => ({ attachments })],
    ["an earlier conversation", [], () => ({ history: [{ role: "user", text: "swordfish42" }] })],
    ["a steer", [shell(":")], steering],
  ])("is not written from %s", async (_, calls, runOptions) => {
    expect(await written(calls, runOptions)).toBe(false);
  });

  it("is told from a mark that the model thought of itself, and read back", async () => {
    expect(await written([write("a", "[redacted]"), ["read_file", { path: "a" }]])).toBe(true);
  });

  it.each([
    ["Set the password to swordfish42.", []],
    ["Log [redacted] in place of passwords.", ["new.py"]],
  ])("is told from the plain word, in the task %j", async (task, written) => {
    expect((await kept(write("new.py", 'WORD = "[redacted]"'), { "db.py": "" }, task)).files).toEqual(written);
  });
});
