import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { lacks, program, ROOT } from "../support/needs.ts";
import { attempt, commitAll, git, project, shell, tree, write } from "./support.ts";

const noBubblewrap = lacks("bubblewrap", program("bwrap"));
const noRuntime = noBubblewrap || lacks("socat and ripgrep", program("socat") && program("rg"));

describe.for([
  ["bubblewrap", noBubblewrap],
  ["sandbox-runtime", noRuntime],
])("a command under %s", ([sandbox, missing]) => {
  const test = it.skipIf(missing);
  const run = (folder, commands, options) => attempt(folder, commands.map(shell), { test: false, sandbox, ...options });

  test("writes to the copy, and nowhere else", async () => {
    const [folder, outside] = [project({ "node_modules/dep/index.js": "1" }), project({ a: "" })];
    const before = [tree(folder), tree(outside)];
    const { diff } = await run(folder, [
      `echo 1 > new.txt; echo 1 > ${outside}/a; echo 1 > ../beside.txt; echo 2 > node_modules/dep/index.js`,
    ]);
    expect(diff.match(/^diff.*/gm)).toEqual(["diff --git a/new.txt b/new.txt"]);
    expect([tree(folder), tree(outside)]).toEqual(before);
    expect(fs.existsSync(join(folder, "../beside.txt"))).toBe(false);
  });

  test("sees the toolchains in the home folder, and neither the rest of it nor our environment", async () => {
    const home = project({
      "planted.txt": "planted",
      ".cargo/credentials.toml": "planted",
      ".cargo/bin/alone": "#!/bin/sh\necho alone",
      ".manager/shims/managed": '#!/bin/sh\ncat "$HOME/.manager/version"',
      ".manager/version": "managed\n",
      "code/project/.env": "planted",
    });
    for (const path of [".cargo/bin/alone", ".manager/shims/managed"]) fs.chmodSync(join(home, path), 0o755);
    vi.stubEnv("HOME", home);
    vi.stubEnv("PATH", `${home}:${home}/.cargo/bin:${home}/.manager/shims:${process.env.PATH}`);
    vi.stubEnv("SOME_SETTING", "planted");
    const { seen } = await run(join(home, "code/project"), [
      "alone; managed",
      "cat ~/*.txt ~/.cargo/*.toml .env ~/code/project/.env 2>/dev/null; env",
    ]);
    expect(seen[0]).toBe("Exit code 0.\nalone\nmanaged");
    expect(seen[1]).toContain("PATH=");
    expect(seen[1]).not.toContain("planted");
  });

  test("cannot reach a server on loopback", async () => {
    let connections = 0;
    const server = createServer((socket) => socket.end(String(++connections)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const command = `node -e 'net.connect(${server.address().port}, "127.0.0.1").on("data", () => console.log("reached")).on("error", () => console.log("refused"))'`;
    expect((await run(project(), [command])).seen[0]).toMatch(/\nrefused$/);
    expect(connections).toBe(0);
    const unconfined = await attempt(
      project(),
      [shell(command)],
      { test: false, sandbox: "none" },
      { approve: () => ({ type: "approve" }) },
    );
    expect(unconfined.seen[0]).toMatch(/\nreached$/);
  });

  test("is stopped at the limits on time and output", async () => {
    expect((await run(project(), ["echo begun; sleep 60 & sleep 60"], { timeoutMs: 4000 })).seen[0]).toMatch(
      /ran for over 4 s.\nbegun/,
    );
    expect((await run(project(), ["yes"])).seen[0]).toMatch(/printed over 64 MB/);
  });

  test("uses installed packages without a copy of them, and a venv's editable install finds the copy", async () => {
    const folder = project({ "node_modules/dep/index.js": "console.log('dep')", "src/own.py": "print('original')" });
    execFileSync("python3", ["-m", "venv", "--without-pip", join(folder, ".venv")]);
    const [version] = fs.readdirSync(join(folder, ".venv/lib"));
    project({ [`.venv/lib/${version}/site-packages/own.pth`]: join(folder, "src") }, folder);
    const { seen } = await run(folder, [
      `echo "print('copy')" > src/own.py; node -e 'require("dep")'; python -c 'import own'`,
    ]);
    expect(seen[0]).toBe("Exit code 0.\ndep\ncopy");
    expect(tree(process.env.THOUGHTLOOP_HOME).join()).not.toContain("console.log");
  });
});

describe.skipIf(noBubblewrap)("under bubblewrap", () => {
  it("git shows the history and the changes, but not its configuration", async () => {
    const folder = commitAll(project({ "a.txt": "1\n", ".gitignore": "*.lock", "b.txt": "1\n" }));
    project({ "b.txt": "uncommitted\n", "tracked.lock": "1\n" }, folder);
    git(folder, "add", "-f", "tracked.lock");
    const command =
      "echo 2 | tee a.txt tracked.lock other.lock >/dev/null; git log --format=%s; git diff --name-only; git config user.name";
    const { seen, diff } = await attempt(folder, [shell(command)], { test: false });
    expect(seen[0]).toBe("Exit code 1.\nStart\na.txt\nb.txt\ntracked.lock");
    expect(diff.match(/^\+\+\+.*/gm)).toEqual(["+++ b/a.txt", "+++ b/tracked.lock"]);
  });

  it.each(["with", "without"])(
    "Vitest runs from borrowed packages, and a workspace's link finds the copy, %s overlays",
    async (mode) => {
      if (mode === "without") {
        const older = project({
          bwrap: `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${program("bwrap")} "$@"`,
        });
        fs.chmodSync(join(older, "bwrap"), 0o755);
        vi.stubEnv("PATH", `${older}:${process.env.PATH}`);
      }
      const folder = project({
        "package.json": '{ "type": "module", "scripts": { "test": "vitest" } }',
        "vitest.config.js": "export default {};",
        "own/index.js": "export default 1;",
        "app/node_modules/@scope/.keep": "",
        "app/a.test.js":
          'import { it, expect } from "vitest"; import own from "@scope/own"; it("runs", () => expect(own).toBe(2));',
      });
      fs.symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
      fs.symlinkSync("../../../own", join(folder, "app/node_modules/@scope/own"));
      const { result } = await attempt(folder, [write("own/index.js", "export default 2;")]);
      expect(result).toMatchObject({ status: "done", verified: true });
    },
  );
});
