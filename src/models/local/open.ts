import type { ModelCall } from "../../core/model.ts";
import { Engine } from "./engine.ts";
import { locate } from "./locate.ts";
import { installRuntime, loadRuntime } from "./runtime.ts";

/** Agents that name the same file share its memory. */
const engines = new Map<string, Promise<Engine>>();

/** Fetching belongs to each caller, and stops with its signal. Loading is shared, so nobody's signal stops it. */
export async function openEngine(id: string, contextTokens: number | undefined, call: ModelCall): Promise<Engine> {
  const path = await locate(id, call);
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
