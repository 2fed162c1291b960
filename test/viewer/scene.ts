// A journal with one of everything that the page shows, made by the real loop with scripted models.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ModelError } from "../../src/core/errors.ts";
import { evaluate } from "../../src/eval/index.ts";
import { asTool, planAndExecute } from "../../src/patterns/index.ts";
import { workspace } from "../../src/workspace/index.ts";
import { call, EMAIL, SHIPPING, shopAgent } from "../server/shop.ts";

export async function fillScene(journal, model = {}) {
  const agent = (replies, options = {}) => shopAgent(journal, replies, { model, ...options });
  await agent([call("The stock is there, so I will tell the customer.", "send_email", EMAIL)]).run(
    "Tell Harbour Cycles that their order ships today.",
    { id: "paused" },
  );
  await agent([
    new ModelError("unauthorized", "The server refused the API key. Set a valid one, then resume the run."),
  ]).run("List the orders that are overdue.", { id: "failed" });
  await agent(() => call("I will count the stock again.", "stock", { part: "A-113" })).run(
    "When does the next delivery of A-113 arrive?",
    { id: "looping" },
  );
  await agent(
    [
      new ModelError("overloaded", "The server is overloaded.", { retryable: true, retryAfterMs: 1 }),
      call("The log should say when the van left.", "read_log", {}),
      call("I will use stock to see the shelf.", "photo", {}),
      { text: "It left at", stop: "length" },
      call("", "finish", { answer: "Yes." }),
      call("The check wants the entry.", "finish", { answer: "Yes, see entry 199." }),
    ],
    { verify: (answer) => /entry/.test(answer) || "Name the log entry that shows it." },
  ).run("Did the van leave the depot?", { id: "eventful" });
  const counter = agent([SHIPPING[2], { text: "47 units." }], { name: "counter" });
  await agent(
    [
      call("The counter knows the warehouses.", "counter", { task: "Count part A-113." }),
      { text: "We hold 47 units." },
    ],
    {
      tools: { counter: asTool(counter, "Counts stock.") },
    },
  ).run("How many of A-113 do we hold?", { id: "team" });
  await planAndExecute(agent(planReplies)).run("Work out whether orders 7741 and 7742 can both ship this week.", {
    id: "planned",
  });
  await agent(SHIPPING).run("Can we ship order 7741 today?", { id: "shipping" });
  await agent([
    call("Only one warehouse counts, so I will look at the part again.", "stock", { part: "A-113" }),
    { text: "No. The north warehouse has only 28 of the 40 units." },
  ]).fork("shipping", {
    id: "forked",
    afterStep: 1,
    message: "Count the north warehouse only.",
  });
}

function planReplies({ system, messages }) {
  const tasks = [
    { task: "Find what order 7741 holds." },
    { task: "Find what order 7742 holds." },
    { task: "Compare both with the stock.", needs: [1, 2] },
  ];
  if (system.includes("Split the job")) return call("", "finish", { answer: { tasks } });
  if (messages[0].text.startsWith("Results")) return { text: "No: together they need 80 units, and 47 are in stock." };
  return messages.length === 1 ? SHIPPING[0] : { text: "40 units of A-113." };
}

/** Its working copy goes to THOUGHTLOOP_HOME. Its check is scripted, and runs no tests. */
export async function fixRun(journal, folder, id = "fixed") {
  writeFileSync(
    join(folder, "total.js"),
    "// The price of one line of an order.\nexport function total(price, count) {\n  return price + count;\n}\n",
  );
  const edit = call("It adds where it should multiply.", "edit_file", {
    path: "total.js",
    old: "price + count",
    new: "price * count",
  });
  const plugins = [(await workspace({ folder, test: false, sandbox: "none" })).plugin];
  const replies = [
    call("I will read it first.", "read_file", { path: "total.js" }),
    edit,
    call("", "finish", { answer: "It multiplies now." }),
  ];
  const verify = (_, { report }) => {
    const evidence = { command: "npm test", basis: "tests", passed: 3, mended: ["total multiplies"] };
    report({ evidence, warnings: ["A fixture was changed."] });
    return true;
  };
  await shopAgent(journal, replies, { tools: {}, plugins, verify }).run("Totals are wrong.", { id });
}

/** Three scripted variants, which answer every task, two in three, and one in three. */
export function evaluation(journal, count = 6) {
  const tasks = Array.from({ length: count }, (_, n) => ({
    id: `t${n}`,
    task: `How many boxes hold ${n * 12} bolts, at 12 to a box?`,
    answer: String(n),
  }));
  const variant = (name, skill, baseline = false) => {
    const replies = ({ messages }) => {
      const n = Number.parseInt(messages[0].text.replace(/^\D+/, ""), 10) / 12;
      if (messages.length < skill * 2 - 1) return call("I will count.", "stock", { part: `A-${messages.length}` });
      return { text: String(n % 3 < skill ? n : n + 1) };
    };
    return { name, baseline, agent: shopAgent(journal, replies) };
  };
  return evaluate([variant("native", 2), variant("careful", 3), variant("direct", 1, true)], {
    tasks,
    id: "boxes",
    title: "Evaluation of boxes.csv",
  });
}
