import * as fs from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { keepChanges, workspace } from "../../src/workspace/index.ts";
import { attempt, project, read, tree, write } from "./support.ts";

const NO_COMMANDS = { test: false, sandbox: "none" };
const edit = (path, old, replacement) => ["edit_file", { path, old, new: replacement }];
const approveAll = { approve: () => ({ type: "approve" }) };

describe("the file tools", () => {
  it("list, search and read by range", async () => {
    const folder = project({
      "a.txt": "one\r\nTwo\r\nthree\r\n",
      "src/two.js": "",
      ".gitignore": "out/",
      "out/a.txt": "two",
    });
    const calls = [["list_files"], ["search_files", { text: "two" }], ["read_file", { path: "a.txt", from: 2, to: 2 }]];
    const { seen } = await attempt(folder, calls, NO_COMMANDS);
    expect(seen.slice(0, 3)).toEqual([
      ".gitignore\na.txt\nsrc/two.js",
      "a.txt:2: Two\nsrc/two.js",
      "Two\n[Lines 2 to 2 of 3.]",
    ]);
  });

  it.each([
    [{ text: "total(" }, "a.py:2: def total(n):\nsrc/b.ts:1: total(1);"],
    [{ text: "^def \\w+\\(", regex: true }, "a.py:2: def total(n):"],
    [{ text: "total", glob: "*.{ts,tsx}" }, "src/b.ts:1: total(1);"],
    [{ text: "total", glob: "!src/**" }, "a.py:2: def total(n):"],
    [
      { text: "n", glob: "*.py", context: 1 },
      "a.py-1- # Sums.\na.py:2: def total(n):\na.py:3:     return 1\na.py-4- x = 2",
    ],
    [{ text: "total", glob: "*.go" }, /No file fits/],
    [{ text: "def.*total" }, /set regex to true/],
    [{ text: "total(", regex: true }, /Unterminated group.*leave regex out/],
    [{ text: "(q+)+$", regex: true }, /takes too long/],
  ])("search for %j", async (input, expected) => {
    const folder = project({
      "a.py": "# Sums.\r\ndef total(n):\r\n    return 1\r\nx = 2\r\n",
      "src/b.ts": "total(1);\n",
      "slow.md": `${"q".repeat(60)}!`,
    });
    const { seen } = await attempt(folder, [["search_files", input]], NO_COMMANDS);
    if (typeof expected === "string") expect(seen[0]).toBe(expected);
    else expect(seen[0]).toMatch(expected);
  });

  it.each([
    ["if (a) {\n  run(a);", /lines 2 to 3\. It has other spaces.*line 3, the file has a tab where you have a space/],
    ["if (a) { run(a);", /lines 2 to 3\. It has other spaces or line ends.*a line break where you have a space/],
    ["caf\u00e9", /line 5\. .*Unicode form.*NFD.*U\+0065 U\+0301.*U\+00E9/],
    ["1 km", /line 6\. .*U\+00A0\) where you have a space/],
    ["let far = 'it's", /line 6\. .*"’" \(U\+2019\) where you have "'"/],
    [
      "if (a) {\n\trun(b);\n}",
      /lines 2 to 4\. In line 3, the file has "a" where you have "b"\. It reads:\nif \(a\) \{\n\trun/,
    ],
    ["something else entirely", /Nothing in it is like that/],
  ])("tell an edit of %j what is nearest, and change nothing", async (old, message) => {
    const text = "// Start\r\nif (a) {\r\n\trun(a);\r\n}\r\nsay('cafe\u0301');\r\nlet far = 'it’s 1\u00a0km';\r\n";
    const { seen, diff } = await attempt(project({ "a.js": text }), [edit("a.js", old, "x")], NO_COMMANDS);
    expect(seen[0]).toMatch(message);
    expect(diff).toBe("");
  });

  const CHINESE = "# 这个函数计算列表中所有数字的平均值，如果列表是空的就会出错。";
  it.each([
    ["CRLF", "# é", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["CR", "# é", (text) => Buffer.from(text.replaceAll("\n", "\r"))],
    ["mixed line ends", "# é", (text) => Buffer.from(text.replace("\n", "\r\n"))],
    ["a BOM", "# é", (text) => Buffer.from(`\ufeff${text}`)],
    ["UTF-16", "# é", (text) => iconv.encode(`\ufeff${text}`, "utf-16be")],
    ["Windows-1252", "# Le café coûte 3 € à l’hôtel", (text) => iconv.encode(text, "windows-1252")],
    ["GBK", CHINESE, (text) => iconv.encode(text, "gbk")],
    ["a stray byte", "# é é é é", (text) => Buffer.concat([Buffer.from(text), Buffer.from([0xff])])],
  ])("keep %s and the mode in an edit", async (_, comment, save) => {
    const folder = project({ "a.py": save(`${comment}\nx = 1\ny = 2\n`) });
    fs.chmodSync(join(folder, "a.py"), 0o775);
    const { journal, id } = await attempt(folder, [edit("a.py", "x = 1\ny", "x = 1\nw = 0\nz")], NO_COMMANDS);
    await keepChanges(journal, id);
    expect(fs.readFileSync(join(folder, "a.py"))).toEqual(save(`${comment}\nx = 1\nw = 0\nz = 2\n`));
    expect(fs.statSync(join(folder, "a.py")).mode & 0o777).toBe(0o775);
  });

  it("keep the BOM and line ends when a file is replaced, and take $ literally", async () => {
    const folder = project({ "a.txt": "\ufeffold\r\n" });
    const { journal, id } = await attempt(folder, [write("a.txt", "a\nb\n"), edit("a.txt", "b", "$&$1")], NO_COMMANDS);
    await keepChanges(journal, id);
    expect(read(folder, "a.txt")).toBe("\ufeffa\r\n$&$1\r\n");
  });

  it.each([
    [edit("a.txt", "x", "y"), /more than once.*lines 1 and 2/],
    [edit("a.txt", "x x", "y"), /other spaces/],
    [edit("latin.txt", "café", "茶"), /has no "茶"/],
    [edit("latin.txt", "café", "cañon"), /has no "ñ"/],
    [["read_file", { path: "latin.txt" }], /café très léger\n\[This file is not UTF-8/],
    [["read_file", { path: "image.png" }], /binary file/],
    [write("image.png", "x"), /binary file/],
    [["read_file", { path: "large.log" }], /too large/],
    [["read_file", { path: "a.txt", from: 9 }], /has lines 1 to 2/],
    [["read_file", { path: ".env" }], /no file \.env/],
    [write("a.txt/b", "x"), /a\.txt is a file/],
    [write(".git/hooks/pre-push", "x"), /cannot be part of the change/],
    [write("node_modules/dep/index.js", "x"), /installed dependency/],
  ])("explain %j", async (call, message) => {
    const folder = project({
      "a.txt": "x\nx\n",
      "latin.txt": Buffer.from("Un café très léger\n", "latin1"),
      "image.png": Buffer.from([137, 80, 78, 71, 0, 0, 0, 1, 2, 3, 4, 0]),
      "large.log": call[1].path === "large.log" ? "x".repeat(5e6) : "",
      "node_modules/dep/index.js": "",
      ".env": "TOKEN=1",
    });
    const { seen, diff } = await attempt(folder, [call], NO_COMMANDS);
    expect(seen[0]).toMatch(message);
    expect(diff).toBe("");
  });

  it("stay inside the copy, through links too", async () => {
    const outside = project({ "note.txt": "private" });
    const folder = project({ "src/a.txt": "inside" });
    fs.symlinkSync(outside, join(folder, "out"));
    fs.symlinkSync(join(outside, "new.txt"), join(folder, "dangling"));
    fs.symlinkSync(join(outside, "note.txt"), join(folder, "AGENTS.md"));
    fs.symlinkSync(join(folder, "src"), join(folder, "absolute"));
    const before = [tree(outside), tree(folder)];
    const leaving = [
      ["read_file", { path: "out/note.txt" }],
      ["read_file", { path: join(outside, "note.txt") }],
      ["list_files", { path: "src/../.." }],
      ["delete_file", { path: "out/note.txt" }],
      write("dangling", "x"),
      write("../x", "x"),
    ];
    const calls = [...leaving, ["search_files", { text: "private" }], write("absolute/a.txt", "changed")];
    const { seen, diff, model } = await attempt(folder, calls, NO_COMMANDS, approveAll);
    for (const text of seen.slice(0, leaving.length)) expect(text).toMatch(/leads outside the project/);
    expect(seen[leaving.length]).toMatch(/^No line/);
    expect(model.requests[0].system).not.toContain("private");
    expect(diff).toContain("+++ b/src/a.txt");
    expect([tree(outside), tree(folder)]).toEqual(before);
  });

  it("wait for approval before deleting", async () => {
    const { result, diff } = await attempt(project({ "a.txt": "" }), [["delete_file", { path: "a.txt" }]], NO_COMMANDS);
    expect(result).toMatchObject({ status: "paused", pending: [{ tool: "delete_file" }] });
    expect(diff).toBe("");
  });
});

describe("a workspace", () => {
  it("offers only reading and testing when read-only", async () => {
    const { plugin, verify } = await workspace({ folder: project(), test: "true", sandbox: "none", readOnly: true });
    expect(Object.keys(plugin.tools)).toEqual(["list_files", "search_files", "read_file", "run_tests"]);
    expect(verify).toBeUndefined();
  });

  it.each([
    [{}, { folder: "no-such-folder" }, /There is no folder/],
    [{}, { test: undefined }, /No tests were recognised.*--no-test/],
    [{ "go.mod": "", "Cargo.toml": "" }, { test: undefined }, /"go test \.\/\.\.\." or "cargo test"/],
    [{}, { test: "A=1 no-such-runner -q" }, /no-such-runner was not found/],
    [{}, { test: "./check.sh" }, /there is no \.\/check\.sh/],
    [{}, { test: "node test.js" }, /there is no test\.js/],
    [{}, { test: "true 'open" }, /cannot start/],
    [{}, { test: "" }, /it is empty/],
    [{ "package.json": "{}" }, { test: "npm test" }, /no script "test"/],
    [{ "package.json": '{"scripts":{"test":"no-such-runner"}}' }, {}, /"npm test" cannot start: no-such-runner/],
  ])("refuses %j with %j", async (files, options, message) => {
    await expect(workspace({ folder: project(files), sandbox: "none", ...options })).rejects.toThrow(message);
  });

  it.each([
    [{ "CLAUDE.md": "Use tabs." }, /CLAUDE\.md says:\nUse tabs\./],
    [{ ".claude/CLAUDE.md": "Use tabs.", "lib/AGENTS.md": "" }, /says:\nUse tabs\..*read it: lib\/AGENTS\.md/s],
    [{ "AGENTS.md": "Use tabs.", "CLAUDE.md": "Unread.", "lib/CLAUDE.md": "" }, /Use tabs.*read it: lib\/CLAUDE\.md/s],
  ])("reads CLAUDE.md where a folder has no AGENTS.md: %j", async (files, expected) => {
    const [{ system }] = (await attempt(project(files), [], NO_COMMANDS)).model.requests;
    expect(system).toMatch(expected);
    expect(system).not.toContain("Unread");
  });

  it("gives a monorepo's package the root's guide too", async () => {
    const files = { "package.json": '{"workspaces":["lib"]}', "CLAUDE.md": "Use tabs.", "lib/AGENTS.md": "Be brief." };
    const { model } = await attempt(join(project(files), "lib"), [], NO_COMMANDS);
    expect(model.requests[0].system).toMatch(/root's CLAUDE\.md says:\nUse tabs\..*Be brief\./s);
  });

  it("puts AGENTS.md and the skills' descriptions in the prompt, and loads a skill on demand", async () => {
    const folder = project({
      "AGENTS.md": "\ufeffUse tabs.\r\n",
      skills: "A file, and so no folder of skills.",
      ".agents/skills/release/SKILL.md":
        "\ufeff---\r\nname: release\r\ndescription: Use when: shipping\r\n---\r\nBump the version.\r\n",
      ".agents/skills/release/steps/tag.md": "Tag it.",
    });
    const load = (file) => ["load_skill", { name: "release", file }];
    const { model, seen } = await attempt(
      folder,
      [load(), load("steps/tag.md"), load("../../../AGENTS.md")],
      NO_COMMANDS,
    );
    expect(model.requests[0].system).toMatch(/Use tabs\..*- release: Use when: shipping/s);
    expect(model.requests[0].system).not.toContain("Bump");
    expect(seen.slice(0, 2)).toEqual([
      expect.stringMatching(/^Bump the version\.\n\nIts other files, in .*release: steps\/tag\.md$/),
      "Tag it.",
    ]);
    expect(seen[2]).toMatch(/has no file/);
  });
});
