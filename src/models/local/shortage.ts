// Whether this machine has room for a model of the catalog. Each function gives a sentence if it has not.
import { existsSync, readdirSync, statfsSync, statSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";
import { draftOf } from "./build-once.ts";
import { type CatalogEntry, folderOf, isDownloaded } from "./catalog.ts";

const gigabytes = (bytes: number): string => `${(Math.floor(bytes / 1e8) / 10).toFixed(1)} GB`;

export function memoryShortage({ name, needs }: CatalogEntry): string | undefined {
  // macOS counts its file cache as used, so that little is ever free there.
  const unused = process.platform === "darwin" ? totalmem() : freemem();
  const free = Math.min(unused, process.constrainedMemory() || Infinity);
  if (free >= needs.memory) return undefined;
  return `${name} needs about ${gigabytes(needs.memory)} of memory, and ${gigabytes(free)} is free.`;
}

export function diskShortage(entry: CatalogEntry): string | undefined {
  if (isDownloaded(entry)) return undefined;
  const draft = resolve(draftOf(folderOf(entry)));
  const needed = entry.needs.disk - bytesIn(draft);
  const folder = nearestExisting(dirname(draft));
  const { blocks, bavail, bsize } = statfsSync(folder);
  // Some network drives state no size at all.
  if (blocks === 0 || bavail * bsize >= needed) return undefined;
  return `${entry.name} needs ${gigabytes(needed)} of disk to set up, and ${folder} has ${gigabytes(bavail * bsize)} free. Make room, or set THOUGHTLOOP_CACHE to a folder on another disk.`;
}

const nearestExisting = (path: string): string =>
  existsSync(path) || dirname(path) === path ? path : nearestExisting(dirname(path));

/** Another process may be renaming the files meanwhile. */
function bytesIn(folder: string): number {
  if (!existsSync(folder)) return 0;
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return files.reduce((sum, file) => sum + (statSync(join(folder, file), { throwIfNoEntry: false })?.size ?? 0), 0);
}
