import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { examplesIn } from "../../bench/paper/examples.mjs";
import { call, setUp } from "../cli/harness.ts";
import { ROOT, sharedPath } from "../support/needs.ts";

const SUMS = "Question;Answer\n2*3;6\n7*8;56\n1-5;-4\n";

/** Right with the calculator, and a formula without. */
function arithmetic({ messages, tools }) {
  const [task, last] = [messages.find(({ role }) => role === "user").content, messages.at(-1)];
  const offered = tools?.map((tool) => tool.function.name) ?? [];
  if (last.role === "tool") return last.content;
  if (offered.includes("calculate")) return call("calculate", { expression: task });
  if (offered.includes("finish")) return call("finish", { answer: "0" });
  if (!messages[0].content.includes("Action:")) return "=SUM(A1)";
  return last.content === task
    ? `Thought: Sum.\nAction: calculate[${task}]`
    : `Final Answer: ${last.content.slice(13)}`;
}

async function withTasks(script, content = SUMS) {
  const world = await setUp(script);
  writeFileSync(join(world.home, "tasks.csv"), content);
  const args = ["eval", "tasks.csv", ...world.model, "--tools", "calculate"];
  return { ...world, args, evaluate: (...flags) => world.cli([...args, ...flags]) };
}

test("compares protocols beside the baselines, and a baseline's run can be replayed", async () => {
  const { evaluate, cli, home } = await withTasks(arithmetic);
  const { code, stdout } = await evaluate(
    "--protocol",
    "native,text",
    "--min-score",
    "1",
    "--out",
    "all.csv",
    "--id",
    "e",
  );
  expect(code).toBe(0);
  expect(stdout).toMatch(/native +3\/3 .*\ntext +3\/3 .*\ndirect\* +0\/3 .* -100\.0 \(.*\ncot\* +0\/3 .*\nact\* +3\/3/);
  expect(readFileSync(join(home, "all.csv"), "utf8")).toContain("2*3,6,'=SUM(A1),wrong");
  expect((await cli(["replay", "e:3:1"])).code).toBe(0);
  expect((await cli(["resume", "e", "--json"])).json().variants).toHaveLength(5);
});

test("--min-score gates, with a scorer from a file", async () => {
  const { evaluate, home } = await withTasks(arithmetic);
  writeFileSync(join(home, "positive.ts"), "export default (answer: string) => Number(answer) > 0;");
  const { code, stdout, stderr } = await evaluate("--scorer", "positive.ts", "--min-score", "0.8", "--csv");
  expect([code, stderr]).toEqual([1, expect.stringContaining("react scored 66.7%, under 80.0%")]);
  expect(stdout).toMatch(/^variant,.*\nreact,false,openai-compatible:scripted,native,,2,1,0,0,0\.666667,/);
});

test("after a kill the same command goes on, and `resume` raises the budget", async () => {
  const script = (body, index) => (index === 3 ? { hang: true } : arithmetic(body));
  const { evaluate, start, args, requests, cli } = await withTasks(script);
  const flags = ["--concurrency", "1", "--budget-tokens", "500", "--json"];
  const doomed = start([...args, ...flags]);
  await expect.poll(() => requests.length, { timeout: 60_000 }).toBe(4);
  doomed.child.kill("SIGKILL");
  await doomed.ended;
  const second = await evaluate(...flags);
  expect([second.code, second.json().incomplete, second.json().variants[0].counts.right]).toEqual([3, "budget", 2]);
  const last = await cli(["resume", second.json().id, "--max-tokens", "9000", "--json"]);
  expect([last.code, last.json().variants[0].counts.right, requests.length]).toEqual([0, 3, 7]);
});

test.each([
  [[], `${SUMS}9*9;\n`, "tasks.csv, line 5"],
  [["--out", "tasks.csv"], SUMS, "is not an earlier export"],
  [["--out", "missing/all.csv"], SUMS, "Cannot write"],
  [["--min-score", "80"], SUMS, "from 0 to 1"],
  [["--pattern", "none,guess"], SUMS, 'no pattern "guess"'],
  [["--baselines", "retrieve"], SUMS, "needs a tool"],
  [["--budget", "1"], SUMS, "price"],
  [["--detach", "--agent", "agent.mjs"], SUMS, "--tools would not reach them"],
])("%j is refused before any request", async (flags, content, message) => {
  const { evaluate, requests } = await withTasks(arithmetic, content);
  const { code, stderr } = await evaluate(...flags);
  expect([code > 0, stderr, requests]).toEqual([true, expect.stringContaining(message), []]);
});

test("the paper's set-up shows its examples, and stops at its step cap", async (context) => {
  const [prompts, tasks] = ["prompts/fever.json", "fever-dev-500.jsonl"].map((name) => sharedPath(`data/qa/${name}`));
  if (!prompts) return context.skip();
  const hotpot = examplesIn(
    JSON.parse(readFileSync(sharedPath("data/qa/prompts/hotpotqa.json"), "utf8")).webthink_simple6,
  );
  expect(hotpot.map(({ steps }) => steps.length)).toEqual([4, 2, 2, 2, 2, 2]);

  const { home, model, requests, cli } = await setUp((_, index) => `Thought: More.\nAction: Search[page ${index}]`);
  writeFileSync(join(home, "page.md"), "A page.");
  const flags = ["--first", "1", "--tools", "none", "--docs", "page.md", "--json", ...model];
  const run = join(ROOT, "bench/paper/run.mjs");
  const report = (await cli(["fever", tasks, prompts, ...flags], { script: run })).json();
  expect(report.variants[0]).toMatchObject({ protocol: "text", limits: 1, perTask: { steps: 7 } });
  expect(requests[0].messages.filter(({ content }) => content.startsWith("Claim: "))).toHaveLength(3 + 1);
});

test("the recorded GPT-3 episodes give their published scores", (context) => {
  const folder = sharedPath("data/episodes");
  if (!folder) return context.skip();
  const output = execFileSync(process.execPath, [join(ROOT, "bench/replay/run.mjs"), folder], { encoding: "utf8" });
  expect(output).toMatch(/refused: 54\.0 .*\nfever: 54\.2 .*\nhotpotqa: 34\.0 .*\nwebshop: 35\.8 /s);
});
