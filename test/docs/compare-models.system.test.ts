import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { blocksOf, page, shellLines } from "./pages.ts";

/** Uses the calculator if it has one. Without it, only the first task comes out right. */
function arithmetic({ messages, tools }) {
  const last = messages.at(-1);
  if (last.role === "tool") return `It is ${last.content}.`;
  return tools?.length ? call("calculate", { expression: /What is (.*)\?/.exec(last.content)[1] }) : "144";
}

const withoutTimes = (table) => table.replace(/[\d.]+ m?s\b/g, "").replace(/ +/g, " ");

test("the guide's first evaluation prints the tables that it shows", async () => {
  const text = page("docs/guides/compare-models.md");
  const { cli, model, home } = await setUp(arithmetic);
  writeFileSync(join(home, "tasks.csv"), blocksOf(text, "csv")[0]);
  const args = shellLines(text)[0].split(" ").slice(2);
  args.splice(args.indexOf("--model"), 2, ...model);

  const { code, stdout, stderr } = await cli(args);
  expect([code, stderr]).toEqual([0, expect.stringContaining("thoughtloop view")]);
  const [scores, costs] = blocksOf(text, "text");
  expect(stdout).toContain(scores);
  expect(withoutTimes(stdout)).toContain(withoutTimes(costs));
});
