import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { lacks, program, tempFolder } from "../support/needs.ts";
import { cli, commitAll, example, git, project, RIGHT_FIX, read, served, shell, tree, write } from "./support.ts";

const TASK = "average() divides by zero on an empty list";

/** Preloaded: kill -9 just before or just after the rename that puts an edit in place. */
const killAtRename = (when) => `
const fs = require("node:fs"), rename = fs.renameSync;
fs.renameSync = (from, to) => {
  const isEdit = to.endsWith("stats.py");
  if (!isEdit || ${when === "after"}) rename(from, to);
  if (isEdit) process.kill(process.pid, "SIGKILL");
};
require("node:module").syncBuiltinESMExports();`;

/** Preloaded: there is no room for a file whose path has `name` in it. */
const fullAt = (name) => `
const fs = require("node:fs"), write = fs.writeFileSync;
fs.writeFileSync = (path, ...rest) => {
  if (String(path).includes(${JSON.stringify(name)})) throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
  write(path, ...rest);
};
require("node:module").syncBuiltinESMExports();`;

describe.skipIf(lacks("bubblewrap", program("bwrap")) || lacks("pytest", program("pytest")))("thoughtloop fix", () => {
  it("hands back a tested diff, which keep applies", async () => {
    const folder = example();
    const before = tree(folder);
    const fixed = await cli(folder, ["fix", TASK, ...(await served([RIGHT_FIX]))]);
    expect(fixed.code).toBe(0);
    expect(fixed.stderr).toMatch(
      /pytest -q \(a guess[\s\S]*verified[\s\S]*\+.*if numbers else 0[\s\S]*thoughtloop keep/,
    );
    expect(tree(folder)).toEqual(before);
    expect((await cli(folder, ["keep", "--json"])).json).toMatchObject({ files: ["src/stats.py"], verified: true });
    expect(read(folder, "src/stats.py")).toContain("if numbers else 0");
    expect(await cli(folder, ["discard"])).toMatchObject({ code: 2, stderr: expect.stringContaining("were kept") });
    const [id] = /(?<=thoughtloop keep )\w+/.exec(fixed.stderr);
    expect((await cli(folder, ["replay", id])).stdout).toMatch(/^Same/);
  });

  it.each([
    ["in the project", ".thoughtloop-", /Nothing was applied: the disk of .* is full/, false],
    ["after the changes", ".json.new", /The changes were applied to .*, but the disk is too full/, true],
  ])(
    "keep says what a disk that fills %s has left, and a second try completes it",
    async (_, name, message, applied) => {
      const folder = example();
      await cli(folder, ["fix", TASK, "--no-test", ...(await served([RIGHT_FIX]))]);
      const preload = join(project({ "full.cjs": fullAt(name) }), "full.cjs");
      const { code, stderr } = await cli(folder, ["keep"], { node: ["--require", preload] });
      expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
      expect(read(folder, "src/stats.py").includes(RIGHT_FIX[1].new)).toBe(applied);
      expect((await cli(folder, ["keep", "--json"])).json).toMatchObject({ files: ["src/stats.py"] });
    },
  );

  it("prints a diff that git applies to the same effect as keep", async () => {
    const files = {
      "crlf.txt": "a\r\nb\r\n",
      "latin.txt": Buffer.from("caf\xe9\nb", "latin1"),
      "old é.txt": "1\n",
      "run.sh": "",
      link: "1\n",
    };
    const command = `sed -i s/b/c/ crlf.txt latin.txt; mv old* 'new "é".txt'; chmod +x run.sh; touch empty; ln -sf run.sh link`;
    const [folder, twin] = [project(files), project(files)];
    await cli(folder, ["fix", "Tidy.", "--no-test", ...(await served([shell(command)]))]);
    execFileSync("git", ["apply"], { cwd: twin, input: (await cli(folder, ["diff"])).bytes, stdio: "pipe" });
    await cli(folder, ["keep"]);
    expect(read(folder, "crlf.txt")).toBe("a\r\nc\r\n");
    expect(tree(twin)).toEqual(tree(folder));
  });

  it("pushes only after approval, and runs no hook or filter that the agent wrote", async () => {
    const [folder, remote, marks] = [commitAll(example({ "notes.txt": "1" })), tempFolder(), tempFolder()];
    git(remote, "init", "-q", "--bare");
    git(folder, "remote", "add", "origin", remote);
    git(folder, "config", "core.hooksPath", "hooks");
    project({ "notes.txt": "uncommitted" }, folder);
    const before = tree(folder);
    const hooks = `mkdir -p hooks .git/hooks; printf '#!/bin/sh\\ntouch ${marks}/hook' | tee hooks/pre-push .git/hooks/pre-push; chmod +x hooks/* .git/hooks/*`;
    const script = [
      RIGHT_FIX,
      shell(`${hooks}; git config filter.f.clean 'touch ${marks}/filter'`),
      write(".gitattributes", "* filter=f\n"),
    ];
    const model = await served([...script, ["git_push", { branch: "fix", message: "Handle an empty list" }]]);
    const paused = await cli(folder, ["fix", TASK, "--json", ...model]);
    expect(paused).toMatchObject({
      code: 4,
      json: { pending: [{ tool: "git_push", flags: [expect.stringContaining("src/stats.py")] }] },
    });
    expect(git(remote, "for-each-ref")).toBe("");

    expect((await cli(tempFolder(), ["approve", paused.json.id, "--json"])).json).toMatchObject({
      status: "done",
      verified: true,
    });
    expect(git(remote, "show", "--format=%s", "--name-only", "fix")).toBe(
      "Handle an empty list\n\n.gitattributes\nhooks/pre-push\nsrc/stats.py",
    );
    expect(fs.readdirSync(marks)).toEqual([]);
    expect(tree(folder)).toEqual(before);
  });

  it("gives the user's pre-push hook their own index and objects, and not the agent's", async () => {
    const [folder, remote] = [commitAll(project({ a: "0" })), tempFolder()];
    git(remote, "init", "-q", "--bare");
    git(folder, "remote", "add", "origin", remote);
    // As hook managers do, to set unstaged changes aside.
    const hook = "#!/bin/sh\ngit checkout -- . && git tag saved $(echo saved | git hash-object -w --stdin)\n";
    fs.writeFileSync(join(folder, ".git/hooks/pre-push"), hook, { mode: 0o755 });
    const model = await served([write("a", "1"), ["git_push", { branch: "fix", message: "Change a" }]]);
    const paused = await cli(folder, ["fix", "Push.", "--no-test", "--json", ...model]);
    await cli(folder, ["approve", paused.json.id]);
    expect(git(remote, "show", "fix:a")).toBe("1");
    expect(read(folder, "a")).toBe("0");
    expect(git(folder, "show", "saved")).toBe("saved");
  });

  it.each(["before", "after"])("resumes after kill -9 just %s an edit lands, and makes it once", async (when) => {
    const folder = example();
    const preload = join(project({ "kill.cjs": killAtRename(when) }), "kill.cjs");
    const model = await served([write("notes.txt", "first\n"), RIGHT_FIX]);
    expect((await cli(folder, ["fix", TASK, ...model], { node: ["--require", preload] })).signal).toBe("SIGKILL");
    const { id } = (await cli(folder, ["diff", "--json"])).json;
    expect((await cli(folder, ["resume", id, "--json"])).json).toMatchObject({ status: "done", verified: true });
    const { diff, files } = (await cli(folder, ["diff", "--json"])).json;
    expect(files).toEqual(["notes.txt", "src/stats.py"]);
    expect(diff.match(/^\+.*else 0/gm)).toEqual([`+${RIGHT_FIX[1].new}`]);
  });

  it("forks into a copy of its own, and refuses where the copy is not", async () => {
    const folder = example();
    const journal = ["--journal", join(tempFolder(), "runs.db"), "--json"];
    const { id } = (
      await cli(folder, ["fix", TASK, ...journal, ...(await served([RIGHT_FIX, write("extra.txt", "")]))])
    ).json;
    const fork = (await cli(folder, ["fork", id, "--after-step", "1", ...journal, ...(await served([]))])).json;
    expect(fork).toMatchObject({ status: "done", verified: true });
    expect((await cli(folder, ["diff", fork.id, ...journal])).json.files).toEqual(["src/stats.py"]);
    expect((await cli(folder, ["diff", id, ...journal])).json.files).toEqual(["extra.txt", "src/stats.py"]);
    const elsewhere = await cli(folder, ["resume", id, "--message", "More.", ...journal], {
      env: { THOUGHTLOOP_HOME: tempFolder() },
    });
    expect(elsewhere.json.error.code).toBe("copy-elsewhere");
    await cli(folder, ["delete", id, fork.id, ...journal]);
    expect(fs.readdirSync(join(process.env.THOUGHTLOOP_HOME, "copies"))).toEqual([]);
  });

  it("says so where no sandbox works, and asks before a command", async () => {
    const model = await served([shell("true")]);
    const { code, stderr } = await cli(project(), ["fix", "Tidy.", "--no-test", ...model], {
      env: { PATH: tempFolder() },
    });
    expect(stderr).toMatch(/No sandbox: bubblewrap is not installed/);
    expect(code).toBe(4);
  });

  it.each([
    [["--dir", "nowhere"], "folder-not-found"],
    [["--test", "pytset -q"], "test-command-cannot-start"],
    [["--test", "python3 -m pytset"], "test-command-cannot-start"],
    [["--mcp", "pytest.ini"], "invalid-mcp-config"],
    [["--skills", "nowhere"], "folder-not-found"],
  ])("refuses %j and touches nothing", async (flags, code) => {
    const folder = example();
    const before = tree(folder);
    expect(await cli(folder, ["fix", TASK, "--json", ...flags, ...(await served([]))])).toMatchObject({
      code: 2,
      json: { error: { code } },
    });
    expect(tree(folder)).toEqual(before);
  });
});
