import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bridge, evaluate, readTasks } from "../../src/eval/index.ts";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { stepsIn } from "../support/agents.ts";
import { lacks, ROOT, tempFolder } from "../support/needs.ts";

const PYTHON = process.env.THOUGHTLOOP_TEST_TEXTWORLD;
const BRIDGE = join(ROOT, "examples/environments/textworld_bridge.py");

describe.skipIf(lacks("a Python with textworld, named in THOUGHTLOOP_TEST_TEXTWORLD", PYTHON))("TextWorld", () => {
  test("scripted players win, half finish and get stuck in real cooking games", async () => {
    const folder = tempFolder();
    execFileSync(PYTHON, [BRIDGE, "make", folder, "2"]);
    const tasks = readTasks(join(folder, "tasks.jsonl"));
    const walkthroughOf = ({ data }) =>
      JSON.parse(readFileSync(data.game.replace(/z8$/, "json"), "utf8")).metadata.walkthrough;
    let commands;
    const playing = (name, choose) => {
      const model = scriptedModel((request) => {
        const command = commands[stepsIn(request)];
        return command ? `Thought: Next.\nAction: act[${command}]` : "Final Answer: I cooked it.";
      });
      const open = ({ state }) => {
        commands = choose(walkthroughOf(tasks.find(({ id }) => id === state.start.meta.taskId)));
      };
      return { name, agent: createAgent({ model, protocol: "text", plugins: [{ name: "script", open }] }) };
    };
    const variants = [
      playing("winner", (all) => ["save", ...all]),
      playing("hungry", (all) => all.slice(0, -1)),
      playing("stuck", () => Array(9).fill("go north")),
    ];
    const environment = bridge(`"${PYTHON}" "${BRIDGE}"`);
    const report = await evaluate(variants, { tasks, environment, concurrency: 1 });
    const [winner, hungry, stuck] = report.variants;
    expect([winner.counts.right, hungry.counts.wrong, stuck.loops, stuck.score]).toEqual([2, 2, 2, 0]);
    expect(hungry.score).toBeGreaterThan(0.5);
    const record = JSON.stringify(await variants[0].agent.journal.read(winner.attempts[0].runId));
    expect(record).toMatch(/Kitchen.*not a command in this game.*You eat the meal/);
  });
});
