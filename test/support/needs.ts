import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = join(ROOT, "dist/cli/main.js");

/** For `describe.skipIf(lacks(…))`. CI installs everything, so there a missing need is a failure. */
export function lacks(what: string, present: unknown): boolean {
  if (present) return false;
  if (process.env.CI === "true") throw new Error(`CI should have ${what}, but it is missing.`);
  console.warn(`Skipped: these tests need ${what}.`);
  return true;
}

/** The path of a program on PATH, if it is there. */
export function program(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** The path of outside data, if it is there. It does not ship, so tests that need it skip without it, in CI too. */
export function sharedPath(path: string): string | undefined {
  const full = join(ROOT, "../shared", path);
  if (existsSync(full)) return full;
  console.warn(`Skipped: these tests need ../shared/${path}.`);
  return undefined;
}

/** A new folder that is removed when the current test ends. */
export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "thoughtloop-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Collects the warnings of the current test, in place of printing them. */
export function warnings(): string[] {
  const said: string[] = [];
  const spy = vi.spyOn(console, "warn").mockImplementation((text) => void said.push(text));
  onTestFinished(() => spy.mockRestore());
  return said;
}
