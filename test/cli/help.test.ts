import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands/index.ts";
import { inertProgram } from "../support/commands.ts";
import { setUp } from "./harness.ts";

test.each(COMMANDS)("the examples of $name are commands that it accepts", async ({ name, examples }) => {
  expect(examples).not.toEqual([]);
  for (const example of examples) {
    const words = example.replace(/ > .*/, "").match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
    const args = words.map((word) => word.replace(/^(["'])(.*)\1$/, "$2"));
    await (await inertProgram()).parseAsync([name, ...args], { from: "user" });
  }
});

test("a command's help ends with its examples", async () => {
  const { code, stdout } = await (await setUp()).cli(["export", "--help"]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/\nExample:\n {2}thoughtloop export RUN run\.jsonl\n$/)]);
});
