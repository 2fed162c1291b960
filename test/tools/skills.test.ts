import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { skills } from "../../src/tools/index.ts";
import { warnings } from "../support/needs.ts";
import { folderWith, observe } from "./support.ts";

const skill = (fields, body = "Do it.") => `---\n${fields}\n---\n${body}\n`;
const offered = (...folders) => skills(folders).instructions?.().split("\n").slice(1) ?? [];

it.each([
  "description: Ships. Use when: asked\n  to tag.",
  "description: Ships. Use when: asked\nto tag.",
  "description:\n  Ships. Use when: asked to tag.\nlicense: MIT",
  "argument-hint: [a] [b]\ndescription: |\n  Ships.\n\n  Use when: asked to tag.\n# a note",
  'name: "a"\ndescription: "Ships. Use when: asked to tag." # a note\nmodel: *',
  '{ "description": "Ships. Use when: asked to tag." }',
])("reads the whole description of %j", (fields) => {
  expect(offered(folderWith({ "a/SKILL.md": skill(fields) }))).toEqual(["- a: Ships. Use when: asked to tag."]);
});

it("offers no skill that opts out, and warns of one that another hides, unless it is a copy", () => {
  const warned = warnings();
  const root = folderWith({
    "one/a/SKILL.md": skill("description: First."),
    "one/b/SKILL.md": skill("description: Deploys.\ndisable-model-invocation: true"),
    "two/a/SKILL.md": skill("description: First."),
    "three/a/SKILL.md": skill("description: Second."),
  });
  expect(offered(...["one", "two", "three"].map((name) => join(root, name)))).toEqual(["- a: First."]);
  expect(warned).toEqual([expect.stringMatching(/one.a.SKILL.md hides .*three/)]);
});

it("follows a linked SKILL.md to its files, and no other link out of the skill", async () => {
  const root = folderWith({
    "shared/a/SKILL.md": skill("description: Ships."),
    "shared/a/run.py": "go()",
    private: "no",
  });
  mkdirSync(join(root, "skills/a"), { recursive: true });
  symlinkSync(join(root, "shared/a/SKILL.md"), join(root, "skills/a/SKILL.md"));
  symlinkSync(join(root, "private"), join(root, "skills/a/.out"));
  const calls = [undefined, "run.py", ".out"].map((file) => ["load_skill", { name: "a", file }]);
  expect(await observe(skills(join(root, "skills")).tools, ...calls)).toMatchObject([
    { text: `Do it.\n\nIts other files, in ${join(root, "shared/a")}: run.py` },
    { text: "go()" },
    { error: "failed" },
  ]);
});
