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
  /** A shell command. Default: a guess, where npm, pytest, Go or Cargo is plain to see. `false`: there are no tests. */
  test?: string | false;
  /** Offers only the tools that read and test, and verifies nothing. */
  readOnly?: boolean;
  /** Verifies with the tests and their configuration as the agent leaves them, and not also with the original ones. */
  allowTestEdits?: boolean;
  /** `false` leaves out `git_push`, the one tool that reaches beyond the copy. Tree search needs that. */
  push?: boolean;
  /** For each command and test run. Default 5 minutes. */
  timeoutMs?: number;
  /** Default: the one that works here, or else `none`, with which every command needs approval. */
  sandbox?: SandboxName;
}

export interface Workspace {
  /** Gives each run a working copy of its own, and the tools. */
  plugin: Plugin;
  /** Accepts an answer only when the tests pass. Absent without tests, and when read-only. */
  verify?: Verify<unknown>;
  folder: string;
  test?: string;
  /** With `none`, `why` tells why. */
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
