// Git runs outside the sandbox here, with the user's credentials. So it runs in the user's repository, under the user's
// configuration, and gets the agent's files only as data. The commit's objects stay in our store.
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { type Tool, tool } from "../../core/contracts/tool.ts";
import { LINK_MODE, sha256 } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { gitMode } from "../patch.ts";
import { type CopyOf, fields, text } from "./input.ts";

type Git = (args: string[], input?: Buffer | string) => Promise<string>;
type Push = { branch: string; message: string; remote?: string };

export function pushTool(copyOf: CopyOf): Tool {
  return tool<Push>({
    risk: "irreversible",
    description:
      "Commit your changes and push them to a branch. Only when the task asks for it. The user must approve.",
    input: fields(
      { branch: text(), message: { ...text("The commit message."), minLength: 1 } },
      { remote: text("Default: origin.") },
    ),
    timeoutMs: 180_000,
    run: (input, { run, signal }) => push(copyOf(run), input, signal),
  });
}

async function push(
  copy: WorkingCopy,
  { branch, message, remote = "origin" }: Push,
  signal: AbortSignal,
): Promise<string> {
  const { project } = copy.store.manifest;
  const plainGit = gitIn(project, {}, signal);
  const remotes = (await plainGit(["remote"])).split("\n").filter(Boolean);
  if (!remotes.includes(remote))
    throw new Error(`The project has no remote "${remote}". It has: ${remotes.join(", ") || "none"}.`);
  const ref = `refs/heads/${branch}`;
  await plainGit(["check-ref-format", ref]).catch(() => {
    throw new Error(`"${branch}" is no valid name for a branch.`);
  });

  const own = join(copy.home, "git");
  fs.mkdirSync(join(own, "objects/info"), { recursive: true });
  fs.writeFileSync(
    join(own, "objects/info/alternates"),
    resolve(project, await plainGit(["rev-parse", "--git-path", "objects"])),
  );
  const git = gitIn(
    project,
    { GIT_OBJECT_DIRECTORY: join(own, "objects"), GIT_INDEX_FILE: join(own, "index") },
    signal,
  );
  const lastPush = join(own, sha256(`${remote} ${ref}`));
  const parent = fs.existsSync(lastPush) ? fs.readFileSync(lastPush, "utf8") : "HEAD";
  const commit = await git(["commit-tree", await writeTree(copy, git), "-p", parent], message);
  // The user's hooks inherit this. With our index they would check the agent's files out, and write objects to our store.
  const pushingGit = gitIn(project, { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(own, "objects")) }, signal);
  // By address: a push by name would point a ref of the user's at a commit that their repository lacks.
  await pushingGit([
    "push",
    "--no-follow-tags",
    "--",
    await plainGit(["remote", "get-url", "--push", remote]),
    `${commit}:${ref}`,
  ]);
  fs.writeFileSync(lastPush, commit);
  return `Pushed ${commit.slice(0, 10)} to ${branch} on ${remote}.`;
}

/** HEAD's tree, with the files that the agent changed. */
async function writeTree(copy: WorkingCopy, git: Git): Promise<string> {
  const changes = copy.store.compare(copy.changes());
  if (changes.length === 0) throw new Error("Nothing has changed, so there is nothing to push.");
  const [prefix, head] = [await git(["rev-parse", "--show-prefix"]), await git(["rev-parse", "--verify", "HEAD"])];
  await git(["read-tree", head]);
  const entries: string[] = [];
  for (const { path, after } of changes) {
    const filters = after?.mode === LINK_MODE ? "--no-filters" : `--path=${path}`;
    const blob = after && (await git(["hash-object", "-w", "--stdin", filters], after.bytes));
    entries.push(`${after ? gitMode(after) : 0} ${blob ?? "0".repeat(head.length)}\t${prefix}${path}\0`);
  }
  await git(["update-index", "--replace", "-z", "--index-info"], entries.join(""));
  return git(["write-tree"]);
}

function gitIn(cwd: string, variables: NodeJS.ProcessEnv, signal: AbortSignal): Git {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: "0", ...variables };
  return (args, input) =>
    new Promise((done, fail) => {
      const child = execFile("git", args, { cwd, env, signal }, (error, stdout, stderr) => {
        if (!error) return done(stdout.trim());
        const said = (stderr.trim() || String(error.code)).replace(/\/\/[^/@\s]+@/g, "//");
        fail(new Error(`git ${args[0]} failed: ${said}`));
      });
      child.stdin?.on("error", () => {}).end(input);
    });
}
