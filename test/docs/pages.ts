// The README and the manual, as the tests of their examples read them.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/needs.ts";

const manual = readdirSync(join(ROOT, "docs"), { recursive: true }).filter((name) => name.endsWith(".md"));

export const page = (name) => readFileSync(join(ROOT, name), "utf8");
export const pages = ["README.md", ...manual.map((name) => `docs/${name}`)].map((name) => ({ name, text: page(name) }));

export const blocksOf = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);
export const shellLines = (text) => blocksOf(text, "sh").flatMap((block) => block.replaceAll("\\\n", " ").split("\n"));

/** Inside the checkout, so that "thoughtloop" resolves to the build as it does for a user. */
export function scratch() {
  const folder = mkdtempSync(join(ROOT, ".scratch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}
