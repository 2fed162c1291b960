// A journal with one of everything that the page shows, made by the real loop with scripted models.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ModelError } from "../../src/core/errors.ts";
import { evaluate } from "../../src/eval/index.ts";
import { createAgent, tool } from "../../src/index.ts";
import { asTool, planAndExecute } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { workspace } from "../../src/workspace/index.ts";

const strings = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
});

export const call = (text, name, input) => ({ text, calls: [{ name, input }] });

export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** `sent` collects what the irreversible tool did. */
export function shopTools(sent = []) {
  return {
    find_order: tool({
      description: "Find an order by its number.",
      input: strings("order"),
      risk: "read",
      run: ({ order }) => ({
        text: `Order ${order}: 40 units of part A-113 for Harbour Cycles, promised for 12 March. Paid in full. Not yet shipped.`,
        sources: [{ title: `Order ${order}`, url: `https://shop.example/orders/${order}` }],
      }),
    }),
    stock: tool({
      description: "Count the units in stock for a part number.",
      input: strings("part"),
      risk: "read",
      run: ({ part }) => {
        if (part === "A113") throw new Error("No part A113. Part numbers look like A-100.");
        return `${part}: 28 units in the north warehouse and 19 in the south warehouse.`;
      },
    }),
    read_log: tool({
      description: "Read the shipping log.",
      input: strings(),
      risk: "read",
      maxChars: 300,
      run: () => Array.from({ length: 200 }, (_, line) => `entry ${line}: van left the depot`).join("\n"),
    }),
    photo: tool({
      description: "Photograph a shelf.",
      input: strings(),
      risk: "read",
      run: () => ({ text: "Shelf 4", images: [{ mediaType: "image/png", data: PIXEL }] }),
    }),
    send_email: tool({
      description: "Send an email to a customer.",
      input: strings("to", "body"),
      risk: "irreversible",
      run: (input) => `Sent (${sent.push(input)}).`,
    }),
  };
}

export const EMAIL = {
  to: "orders@harbour\u200b.example",
  body: "Hello,\n\nYour 40 units of A-113 ship today in two parcels.\n\nThe warehouse",
};

export const SHIPPING = [
  call("I need to know what order 7741 holds before I can check the stock.", "find_order", { order: "7741" }),
  call("The order is for 40 units of A-113. I will count what we have.", "stock", { part: "A113" }),
  call("The part number needs its hyphen. I will try again with A-113.", "stock", { part: "A-113" }),
  {
    text: "Yes. Order 7741 needs 40 units of A-113, and 47 are in stock: 28 in the north warehouse and 19 in the south.",
  },
];

/** Usage that grows like a real conversation's, and a price. */
export function shopAgent(journal, replies, { model = {}, ...options } = {}) {
  const script = async (request, index) => {
    const reply = typeof replies === "function" ? await replies(request, index) : replies[index];
    if (reply instanceof Error || reply === undefined) return reply;
    const inputTokens = 420 + 85 * request.messages.length;
    return {
      usage: { inputTokens, cachedTokens: index ? inputTokens - 170 : 0, outputTokens: 22 + (reply.text.length >> 2) },
      ...reply,
    };
  };
  const info = { name: "shop", price: { input: 3, cachedInput: 0.3, output: 15 }, contextTokens: 1_000_000, ...model };
  return createAgent({ name: "support", model: scriptedModel(script, info), tools: shopTools(), journal, ...options });
}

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

export async function longRun(journal, steps, id = "long") {
  const replies = (_, index) =>
    index < steps - 1
      ? call(`Part ${index} is next on the list, so I will count it.`, "stock", { part: `A-${index}` })
      : { text: "All counted." };
  await shopAgent(journal, replies, { limits: { steps } }).run("Count every part.", { id });
}

/** Its working copy goes to THOUGHTLOOP_HOME. */
export async function fixRun(journal, folder) {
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
    { text: "It multiplies now." },
  ];
  await shopAgent(journal, replies, { tools: {}, plugins }).run("Totals are wrong.", { id: "fixed" });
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
