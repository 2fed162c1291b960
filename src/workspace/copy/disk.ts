import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join, sep } from "node:path";
import { hasCode } from "../../core/errors.ts";
import { parentsOf } from "./exclusions.ts";

/** A file or a symbolic link. `mode` has the type bits too, and a link's bytes are its target. */
export interface Content {
  mode: number;
  bytes: Buffer;
}

export const FILE_MODE = 0o100644;
export const LINK_MODE = 0o120000;

export const sha256 = (data: Buffer | string): string => createHash("sha256").update(data).digest("hex");
export const isInside = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
export const modeOf = (stat: fs.Stats): number => (stat.isSymbolicLink() ? LINK_MODE : 0o100000 | (stat.mode & 0o777));

export function statOf(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR")) return undefined;
    throw error;
  }
}

export function readContent(path: string, stat: fs.Stats): Content {
  const bytes = stat.isSymbolicLink() ? fs.readlinkSync(path, "buffer") : fs.readFileSync(path);
  return { mode: modeOf(stat), bytes };
}

export function sameContent(one: Content | undefined, other: Content | undefined): boolean {
  return one && other ? one.mode === other.mode && one.bytes.equals(other.bytes) : one === other;
}

/** Writes under a new name in `folder`, ready to be renamed into place. */
export function stage(folder: string, { mode, bytes }: Content, { flush = true } = {}): string {
  const path = join(folder, `.thoughtloop-${randomUUID()}`);
  if (mode === LINK_MODE) fs.symlinkSync(bytes, path);
  else {
    fs.writeFileSync(path, bytes, { flag: "wx", mode: 0o600, flush });
    fs.chmodSync(path, mode & 0o777);
  }
  return path;
}

/** The first of a path's parents that is there and is no plain folder. Writing through it could land anywhere. */
export function blockingParent(root: string, path: string): string | undefined {
  return parentsOf(path).find((parent) => statOf(join(root, parent))?.isDirectory() === false);
}

/** Also removes what a command left without write permission, as Go does with its modules. */
export function remove(path: string): void {
  try {
    fs.rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(path);
    fs.rmSync(path, { recursive: true, force: true });
  }
}

function unlock(path: string): void {
  if (!statOf(path)?.isDirectory()) return;
  fs.chmodSync(path, 0o700);
  for (const name of fs.readdirSync(path)) unlock(join(path, name));
}
