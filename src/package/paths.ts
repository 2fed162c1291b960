import { homedir } from "node:os";
import { join } from "node:path";

/** For what can be fetched or built again: models, runtimes, search indexes. */
export function cacheFolder(...parts: string[]): string {
  const { THOUGHTLOOP_CACHE, XDG_CACHE_HOME } = process.env;
  return join(THOUGHTLOOP_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "thoughtloop"), ...parts);
}

/** For what cannot: the default journal and working copies. */
export function dataFolder(...parts: string[]): string {
  const { THOUGHTLOOP_HOME, XDG_DATA_HOME } = process.env;
  return join(THOUGHTLOOP_HOME || join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "thoughtloop"), ...parts);
}
