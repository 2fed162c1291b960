import { open } from "node:fs/promises";
import type { ModelCall } from "../../core/contracts/model.ts";
import { ModelError } from "../../core/errors.ts";
import { Engine } from "./engine.ts";
import { locate } from "./locate.ts";
import { installRuntime, loadRuntime } from "./runtime.ts";

/** Agents that name the same file share its memory. */
const engines = new Map<string, Promise<Engine>>();

/** Fetching belongs to each caller, and stops with its signal. Loading is shared, so nobody's signal stops it. */
export async function openEngine(id: string, contextTokens: number | undefined, call: ModelCall): Promise<Engine> {
  const path = await locate(id, call);
  await checkFormat(path);
  const key = `${contextTokens} ${path}`;
  const folder = await installRuntime(call);
  if (!engines.has(key)) {
    call.onProgress?.({ label: `Loading ${id}` });
    const loading = loadRuntime(folder).then((runtime) => Engine.load(runtime, path, contextTokens));
    engines.set(key, loading);
    loading.catch(() => engines.delete(key));
  }
  return engines.get(key) as Promise<Engine>;
}

async function checkFormat(path: string): Promise<void> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close());
  if (buffer.toString() === "GGUF") return;
  const mend = "Give a .gguf file or a folder of safetensors; a clone without Git LFS holds only pointers.";
  throw new ModelError("model-unsupported", `${path} is not a GGUF file. ${mend}`);
}
