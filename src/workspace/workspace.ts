import * as fs from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Plugin } from "../core/contracts/plugin.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import type { Verify } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { isInside } from "./copy/disk.ts";
import { workspacePlugin } from "./plugin.ts";
import { openSandbox, type SandboxName } from "./sandbox/index.ts";
import { checkCanStart, guessTestCommand, withScripts } from "./verify/command.ts";

export interface WorkspaceOptions {
  /** The project. Default: the current folder. */
  folder?: string;
  /**
   * The shell command that verifies the agent's work.
   * Default: `npm test`, `pytest -q`, `go test ./...` or `cargo test`, if exactly one fits the project.
   * With `false`, no tests run and nothing is verified.
   */
  test?: string | false;
  /** Offers only the tools that read files and run tests, and verifies nothing. Default false. */
  readOnly?: boolean;
  /** Verifies with the tests as the agent leaves them. Default false: the original tests must pass too. */
  allowTestEdits?: boolean;
  /** Offers `git_push`, the one tool with effects outside the copy. Default true. Tree search requires false. */
  push?: boolean;
  /** The time limit for each command and test run, in milliseconds. Default 5 minutes, at most 24 hours. */
  timeoutMs?: number;
  /**
   * Default: `bubblewrap` on Linux and `sandbox-runtime` elsewhere, or `none` if that does not work. A sandbox that you name
   * must work. With `none`, every command and test run needs approval.
   */
  sandbox?: SandboxName;
}

export interface Workspace {
  /** Gives each run a working copy of its own, and the tools. */
  plugin: Plugin;
  /** Accepts an answer only when the tests pass. Absent without tests, and when read-only. */
  verify?: Verify<unknown>;
  /** The project's absolute path, with links resolved. */
  folder: string;
  /** The test command, as given or detected. */
  test?: string;
  /** The sandbox in use. `why` is set when that is `none`, and gives the reason. */
  sandbox: { name: SandboxName; why?: string };
}

const DEFAULT_TIMEOUT_MS = 300_000;
const MAX_TIMEOUT_MS = 24 * 3600_000;

/** Checks the folder, the sandbox and the test command now. Nothing is copied until a run starts. */
export async function workspace(options: WorkspaceOptions = {}): Promise<Workspace> {
  warnOfUnknown("workspace()", options, [
    "folder",
    "test",
    "readOnly",
    "allowTestEdits",
    "push",
    "timeoutMs",
    "sandbox",
  ]);
  const { readOnly = false, allowTestEdits = false, push = true, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  if (!(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw new ThoughtloopError("invalid-option", "The time limit for commands must be above 0, and at most 24 hours.");
  }
  const folder = projectFolder(options.folder ?? ".");
  const command = options.test === false ? undefined : (options.test ?? guessUnlessOptional(folder, readOnly));
  const sandbox = await openSandbox(folder, options.sandbox);
  if (command !== undefined) await checkCanStart(command, folder, sandbox);
  const tests = command
    ? { command, scripts: withScripts(command, folder), sandbox, timeoutMs, allowTestEdits }
    : undefined;
  const { plugin, verify } = workspacePlugin({ folder, sandbox, timeoutMs, readOnly, push, tests });
  return { plugin, verify, folder, test: command, sandbox: { name: sandbox.name, why: sandbox.why } };
}

function guessUnlessOptional(folder: string, isOptional: boolean): string | undefined {
  try {
    return guessTestCommand(folder);
  } catch (error) {
    if (isOptional) return undefined;
    throw error;
  }
}

function projectFolder(given: string): string {
  if (!fs.existsSync(given)) {
    throw new ThoughtloopError("folder-not-found", `There is no folder ${resolve(given)}. Name the project's folder.`);
  }
  const folder = fs.realpathSync(given);
  if (!fs.statSync(folder).isDirectory()) {
    throw new ThoughtloopError("folder-not-found", `${folder} is a file. Name the project's folder.`);
  }
  try {
    fs.readdirSync(folder);
  } catch (cause) {
    throw new ThoughtloopError(
      "folder-unreadable",
      `${folder} cannot be read (${messageOf(cause)}). Check its permissions.`,
      { cause },
    );
  }
  if (isInside(folder, fs.existsSync(homedir()) ? fs.realpathSync(homedir()) : homedir())) {
    throw new ThoughtloopError(
      "folder-too-large",
      `${folder} holds your whole home folder. Name one project's folder.`,
    );
  }
  return folder;
}
