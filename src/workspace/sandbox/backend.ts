import * as fs from "node:fs";
import { join } from "node:path";
import { blockingParent, remove, statOf } from "../copy/disk.ts";
import type { Launch } from "./process.ts";

/** Where a command runs. */
export interface Site {
  /** The user's folder. */
  project: string;
  /** The copy of it. */
  folder: string;
  /** Ours, beside the copy. Commands may write to `cache` in it, and read `support`. */
  home: string;
  /** Paths in the project that commands use in place. */
  borrowed: readonly string[];
}

/** `envAt` gives the environment, once it is known where the command will see `site.home`. */
export type Backend = (command: string, site: Site, envAt: (home: string) => NodeJS.ProcessEnv) => Launch;

export const cacheOf = ({ home }: Pick<Site, "home">): string => join(home, "cache");
export const supportOf = ({ home }: Pick<Site, "home">): string => join(home, "support");

/**
 * Clears the places in the copy where borrowed paths will appear. A command may have put a link there, or on the way
 * there, and what sets the sandbox up must not follow it.
 */
export function clearPlaces(site: Site, paths: readonly string[]): { source: string; inCopy: string; path: string }[] {
  return paths
    .map((path) => ({ path, source: join(site.project, path), inCopy: join(site.folder, path) }))
    .filter(({ path, source }) => fs.existsSync(source) && !blockingParent(site.folder, path))
    .filter(({ inCopy }) => {
      remove(inCopy);
      return statOf(join(inCopy, ".."));
    });
}
