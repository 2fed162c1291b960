import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ThoughtloopError } from "../../core/errors.ts";
import { remove } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { type Backend, cacheOf, type Site, supportOf } from "./backend.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { sandboxRuntime, unconfined } from "./in-place.ts";
import { type Bounds, type Outcome, runProcess } from "./process.ts";
import { findToolchains } from "./toolchains.ts";

export const SANDBOX_NAMES = ["bubblewrap", "sandbox-runtime", "none"] as const;
export type SandboxName = (typeof SANDBOX_NAMES)[number];

export interface Sandbox {
  name: SandboxName;
  /** With `none`: why no other is in use. */
  why?: string;
  run(command: string, site: Site, bounds: Bounds, support?: Support): Promise<Outcome>;
}

/** Our own files for a command to read, and the variables that lead it to them. */
export interface Support {
  files: Record<string, string>;
  /** `home` is where the command sees the site's. */
  env(home: string, usual: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
}

/** The best one that works here. One that is asked for by name must work. */
export async function openSandbox(project: string, wanted?: SandboxName): Promise<Sandbox> {
  if (wanted !== undefined && !SANDBOX_NAMES.includes(wanted)) {
    throw new ThoughtloopError("invalid-option", `There is no sandbox "${wanted}". Use ${SANDBOX_NAMES.join(", ")}.`);
  }
  const toolchains = findToolchains(project);
  const sandboxOf = (name: SandboxName, backend: Backend, why?: string): Sandbox => ({
    name,
    why,
    run(command, site, bounds, support) {
      for (const folder of [cacheOf(site), supportOf(site)]) fs.mkdirSync(folder, { recursive: true });
      for (const [name, text] of Object.entries(support?.files ?? {})) {
        const path = join(supportOf(site), name);
        fs.mkdirSync(dirname(path), { recursive: true });
        fs.writeFileSync(path, text, { mode: 0o755 });
      }
      const envAt = (home: string) => ({
        ...toolchains.env,
        GOCACHE: join(cacheOf({ home }), "go-build"),
        // Cargo would build in the workspace's root, which commands cannot change.
        ...(toolchains.monorepo && { CARGO_TARGET_DIR: join(cacheOf({ home }), "target") }),
        ...support?.env(home, toolchains.env),
      });
      return runProcess(backend(command, site, envAt), bounds);
    },
  });
  const name = wanted ?? (process.platform === "linux" ? "bubblewrap" : "sandbox-runtime");
  if (name === "none") return sandboxOf(name, unconfined(toolchains), "it was turned off");
  const backend = name === "bubblewrap" ? bubblewrap(toolchains) : sandboxRuntime(toolchains);
  let why = typeof backend === "string" ? backend : "";
  if (typeof backend !== "string") {
    const sandbox = sandboxOf(name, backend);
    const trial = await runWithoutCopy(sandbox, project, ":");
    if (trial.code === 0) return sandbox;
    why = `${name} cannot run here (${trial.killed ?? trial.output.trim().split("\n")[0]})`;
  }
  if (wanted) throw new ThoughtloopError("no-sandbox", `The sandbox cannot be used: ${why}.`);
  return sandboxOf("none", unconfined(toolchains), why);
}

export function siteOf({ store: { manifest }, folder, home }: WorkingCopy): Site {
  return { project: manifest.project, folder, home, borrowed: manifest.borrowed };
}

/** For checks before there is a copy: in an empty folder, with the project's main dependencies. */
export async function runWithoutCopy(sandbox: Sandbox, project: string, command: string): Promise<Outcome> {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "thoughtloop-")));
  try {
    const site = {
      project,
      home,
      folder: join(home, "files"),
      borrowed: ["node_modules", ".venv", "venv", "env", ".python-version"],
    };
    fs.mkdirSync(site.folder);
    return await sandbox.run(command, site, { timeoutMs: 30_000 });
  } finally {
    remove(home);
  }
}
