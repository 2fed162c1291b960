// Not WebShop: a bridge that gives an episode's recorded pages, and its score, for as long as the actions are the recorded ones.
import { createInterface } from "node:readline";
import { isRecorded, NOT_RECORDED } from "./episodes.mjs";

const TOOLS = { search: "Search the shop.", click: "Click a button on the page.", think: "Note a thought." };
let steps;
let score;

function answer({ type, task, tool, action }) {
  if (type === "reset") {
    steps = task.steps.filter((step) => step.tool === "search" || step.tool === "click");
    score = task.score;
    return { observation: task.initial_observation, tools: TOOLS };
  }
  if (tool === "think") return { observation: "OK." };
  if (!isRecorded(steps[0], tool, action)) return { observation: NOT_RECORDED };
  const { observation, input, rejected } = steps.shift();
  const done = steps.length === 0 && input === "Buy Now" && !rejected;
  return { observation, reward: done ? score : 0, done };
}

for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(answer(JSON.parse(line))));
