// Runs of patterns, teams and scripts in which something went otherwise than planned. Their models are scripted.
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "../../src/index.ts";
import { asTool, planAndExecute, reflect, treeSearch } from "../../src/patterns/index.ts";
import { REFUND_LATE, shop } from "../code/shop.ts";
import { call, SHIPPING, shopAgent, shopTools } from "../server/shop.ts";

const finish = (answer) => call("", "finish", { answer });

export function replanned(journal) {
  const replies = ({ system, messages: [{ text }] }) => {
    const first = [{ task: "Count A-113." }, { task: "Book the van." }, { task: "Load the van.", needs: [2] }];
    if (system.includes("Split the job"))
      return finish({ tasks: text.includes("what is left") ? [{ task: "Book a courier." }] : first });
    return { text: text.startsWith("Book the van") ? "REPLAN: The van is in repair." : "It is done." };
  };
  return planAndExecute(shopAgent(journal, replies)).run("Ship order 7741.", { id: "replanned" });
}

/** No attempt passes, and the critic likes the second best. */
export function reflected(journal) {
  const round = (answer, score) => [{ text: answer }, finish({ lesson: "Count both warehouses.", score })];
  const agent = shopAgent(journal, [...round("28", 2), ...round("46", 6), ...round("19", 1)]);
  const check = (answer) => answer === "47" || `${answer} is not the sum.`;
  return reflect(agent, { check }).run("How many of A-113 do we hold?", { id: "reflected" });
}

/** Of three first steps one is a double and one is pruned. The best then gives two answers. */
export function searched(journal) {
  const replies = ({ messages, seed = 0 }) =>
    messages.length === 1
      ? call("MUSING", "stock", { part: seed === 1 ? "B-200" : "A-113" })
      : { text: ["28 units", "47 units", "28 units"][seed] };
  const score = ({ answer, steps }) =>
    ({ "47 units": 9, "28 units": 4 })[answer] ?? (steps[0].actions[0].input.part === "A-113" ? 7 : 2);
  return treeSearch(shopAgent(journal, replies, { tools: { stock: shopTools().stock } }), { keep: 1, score }).run(
    "How many of A-113?",
    { id: "searched" },
  );
}

/** Four reads side by side, a child, and a summary. */
export function busy(journal) {
  const wait = tool({ description: "Waits.", input: { type: "object" }, risk: "read", run: () => sleep(100, "Done.") });
  const counter = asTool(shopAgent(journal, [SHIPPING[2], { text: "47 units." }], { name: "counter" }), "Counts.");
  const summarising = {
    name: "summarising",
    beforeRequest: async (run) =>
      run.state.steps.length === 2
        ? { kind: "summary", throughStep: 1, text: await run.aside("summary", "Sum up.") }
        : undefined,
  };
  const replies = [
    { text: "", calls: [1, 2, 3, 4].map((n) => ({ name: "wait", input: { n } })) },
    call("", "counter", { task: "Count A-113." }),
    { text: "It waited." },
    { text: "47.", usage: { inputTokens: 300, outputTokens: 5 } },
  ];
  const options = { tools: { wait, counter }, parallel: true, plugins: [summarising] };
  return shopAgent(journal, replies, options).run("How many?", { id: "busy" });
}

export const scripted = (journal) => shop([REFUND_LATE], { journal, risk: "irreversible" }).agent;

/** It pauses at a refund with a value from each kind of source, and one from none. */
export function refunding(journal, refunds = []) {
  const properties = {
    order: { type: "string" },
    part: { type: "string" },
    amount: { type: "number" },
    desk: { type: "string" },
    by: { enum: ["card", "voucher"] },
  };
  const refund = tool({
    description: "Refund.",
    input: { type: "object", properties },
    risk: "irreversible",
    run: (input) => refunds.push(input),
  });
  const input = { order: "7741", part: "A-113", amount: 913.37, desk: "Rotterdam", by: "voucher" };
  const replies = [
    SHIPPING[0],
    call("The order is paid, so I will refund it.", "refund", input),
    { text: "Refunded." },
  ];
  return shopAgent(journal, replies, {
    tools: { ...shopTools(), refund },
    instructions: "You work at the Rotterdam desk.",
  });
}
