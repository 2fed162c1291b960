// node-llama-cpp is large and most users never need it, so it is installed on first use, into the cache folder.
import { execFile } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { ModelCall } from "../../core/contracts/model.ts";
import { hasCode, ModelError, messageOf } from "../../core/errors.ts";
import { cacheFolder } from "../../package/paths.ts";
import { buildOnce } from "./build-once.ts";
import type { Llama, LlamaPackage, Runtime } from "./runtime-types.ts";

const VERSION = "3.21.1";
const INSTALL_MS = 15 * 60_000;

/** A plain install would fetch every binary of the platform: 700 MB, where one is 30. */
const BINARIES: Readonly<Record<string, string[]>> = {
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "linux-arm": ["linux-armv7l"],
  "linux-arm64": ["linux-arm64"],
  "linux-x64": ["linux-x64"],
  "linux-x64-cuda": ["linux-x64", "linux-x64-cuda", "linux-x64-cuda-ext"],
  "linux-x64-vulkan": ["linux-x64", "linux-x64-vulkan"],
  "win32-arm64": ["win-arm64"],
  "win32-x64": ["win-x64"],
  "win32-x64-cuda": ["win-x64", "win-x64-cuda", "win-x64-cuda-ext"],
  "win32-x64-vulkan": ["win-x64", "win-x64-vulkan"],
};

/** Gives the folder that it is installed in. */
export async function installRuntime(call: ModelCall): Promise<string> {
  const { THOUGHTLOOP_GPU: gpu } = process.env;
  const platform = [process.platform, process.arch, gpu].filter(Boolean).join("-");
  const binaries = BINARIES[platform];
  if (!binaries) {
    const mend = gpu ? "THOUGHTLOOP_GPU takes cuda or vulkan, on Linux and Windows x64" : "Use ollama: or llamacpp:";
    throw new ModelError("runtime-unavailable", `The embedded model has no build for ${platform}. ${mend}.`);
  }
  const packages = ["node-llama-cpp", ...binaries.map((binary) => `@node-llama-cpp/${binary}`)];
  const folder = cacheFolder("runtimes", `node-llama-cpp-${VERSION}-${platform}`);
  await buildOnce(folder, call, async (draft) => {
    call.onProgress?.({ label: `Installing node-llama-cpp ${VERSION}, once` });
    const dependencies = Object.fromEntries(packages.map((name) => [name, VERSION]));
    await writeFile(join(draft, "package.json"), JSON.stringify({ private: true, dependencies }));
    // npm would take a package that was cut off half-way for a whole one.
    await rm(join(draft, "node_modules"), { recursive: true, force: true });
    await npmInstall(draft, call.signal);
  });
  return folder;
}

async function npmInstall(cwd: string, signal: AbortSignal): Promise<void> {
  // The prefix overrides the one that a surrounding `npm run` or `npx` has put in the environment.
  const flags = ["--prefix=.", "--global=false", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  const options = { cwd, signal, timeout: INSTALL_MS, shell: process.platform === "win32" };
  try {
    await promisify(execFile)("npm", ["install", "--loglevel=error", ...flags], options);
  } catch (cause) {
    signal.throwIfAborted();
    const said = messageOf(cause)
      .match(/(?<=^npm (?:error|ERR!) ).+/gm)
      ?.slice(0, 3)
      .join("; ");
    const why = hasCode(cause, "ENOENT") ? "npm is not on PATH" : (said ?? "npm failed");
    throw new ModelError(
      "runtime-unavailable",
      `Cannot install node-llama-cpp: ${why}. Check that npm install works, and run again.`,
      { cause },
    );
  }
}

let loaded: Promise<Runtime> | undefined;

export function loadRuntime(folder: string): Promise<Runtime> {
  const threads = threadCount();
  loaded ??= load(folder, threads).catch((cause) => {
    loaded = undefined;
    const message = `Cannot start node-llama-cpp: ${messageOf(cause).split("\n")[0]}. Delete ${folder} to install it afresh, or use ollama: or llamacpp:.`;
    throw new ModelError("runtime-unavailable", message, { cause });
  });
  return loaded;
}

async function load(folder: string, threads: number | undefined): Promise<Runtime> {
  const { resolve } = createRequire(join(folder, "package.json"));
  const entry = resolve("node-llama-cpp");
  const api: LlamaPackage = await import(pathToFileURL(entry).href);
  const { Template } = createRequire(entry)("@huggingface/jinja");
  const errors: string[] = [];
  const llama: Llama = await api.getLlama({
    build: "never",
    skipDownload: true,
    progressLogs: false,
    gpu: process.env.THOUGHTLOOP_GPU || (process.platform === "darwin" ? "auto" : false),
    maxThreads: 0,
    logLevel: "error",
    logger: (_level: string, message: string) => errors.length < 100 && errors.push(message.trim()),
  });
  // Its own default is at least four, and threads without a core each spin against one another.
  return {
    folder,
    api,
    llama,
    Template,
    errors,
    threads: threads ?? Math.min(llama.cpuMathCores, availableParallelism()),
  };
}

function threadCount(): number | undefined {
  const { THOUGHTLOOP_THREADS: threads } = process.env;
  if (!threads) return undefined;
  if (/^[1-9]\d{0,2}$/.test(threads)) return Number(threads);
  throw new ModelError(
    "invalid-option",
    `THOUGHTLOOP_THREADS is "${threads}". Set it to a number from 1, or unset it.`,
  );
}
