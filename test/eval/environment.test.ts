import { expect, test } from "vitest";
import { bridge, evaluate } from "../../src/eval/index.ts";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { sent, stepsIn, taskOf } from "../support/agents.ts";
import { ROOT } from "../support/needs.ts";

const CORRIDOR = `"${process.execPath}" "${ROOT}test/eval/fixtures/corridor.mjs"`;

/** It does what the task's first line lists, then claims a win. */
function player(mend = (action) => action) {
  const model = scriptedModel((request) => {
    const action = taskOf(request).split("\n")[0].split(" ")[stepsIn(request)];
    return action ? { calls: [{ name: "act", input: { action: mend(action) } }] } : "I won.";
  });
  return { model, agent: createAgent({ model }) };
}

test("the reward is the score, whatever the model claims, and a broken episode starts anew", async () => {
  let isMended = false;
  const { agent, model } = player((action) => (isMended ? "east" : action));
  const tasks = ["east east east", "east", "east crash", "cheat cheat"].map((task) => ({ task }));
  const options = { tasks, environment: bridge(CORRIDOR), concurrency: 2 };
  const { attempts } = (await evaluate(agent, options)).variants[0];
  expect(attempts).toMatchObject([
    { outcome: "right", score: 1 },
    { outcome: "wrong", score: 0.5 },
    { outcome: "error", why: expect.stringContaining("exit code 1") },
    { outcome: "error", why: expect.stringContaining("a reward from 0 to 1") },
  ]);
  expect(model.requests.map(sent).join()).not.toContain("reward");

  isMended = true;
  const again = (await evaluate(agent, options)).variants[0];
  expect([again.counts.right, again.attempts[2].runId]).toEqual([3, `${attempts[2].runId}:2`]);
});

test.each([
  [CORRIDOR, { task: "east", data: { missing: true } }, "no such level", 20_000],
  ["exit 7", { task: "east" }, "exit code 7", 20_000],
  [CORRIDOR, { task: "hang" }, "no result after 0.5 s", 500],
])("a failing environment is an error: %#", async (command, task, why, timeoutMs) => {
  const report = await evaluate(player().agent, { tasks: [task], environment: bridge(command, { timeoutMs }) });
  expect(report.variants[0].attempts).toMatchObject([{ outcome: "error", why: expect.stringContaining(why) }]);
});
