import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { stepsIn } from "../support/agents.ts";

export const js = (code: string, thought = "I will run this.") => `${thought}\n\`\`\`js\n${code}\n\`\`\``;

const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });

/** An agent whose scripted model writes these scripts in turn. `ran` has each call that reached a tool. */
export function shop(scripts: string[], { risk = "reversible", tools = {}, info = {}, ...options } = {}) {
  const ran: string[] = [];
  const orders = [1, 2, 3, 4].map((n) => ({ id: `O-${1000 + n}`, total: 37 * n, late: n !== 3 }));
  const model = scriptedModel(({ messages, examples }) => {
    const code = scripts[stepsIn({ messages: messages.slice(examples) })];
    return code === undefined ? "Done." : js(code);
  }, info);
  const list = tool({
    description: "List the orders.",
    input: object({}),
    risk: "read",
    run: () => ran.push("list") && orders,
  });
  const refund = tool({
    description: "Refund an order.",
    input: object({ id: { type: "string" }, amount: { type: "number" } }, ["id"]),
    risk,
    run({ id, amount }) {
      if (id === "O-0") throw new Error("no such order");
      ran.push([id, amount ?? []].flat().join(" "));
      return { receipt: `R${id}` };
    },
  });
  const agent = createAgent({ model, protocol: "code", tools: { list, refund, ...tools }, ...options });
  return { agent, model, ran };
}

export const giving = (run, more = {}) =>
  tool({ description: "Gives a value.", input: { type: "object" }, risk: "read", run, ...more });

/** What the model was told of each script. */
export const told = (result) => result.steps.map((step) => step.actions[0]?.observation?.text);

export const REFUND_LATE = `const receipts = [];
for (const order of await list()) {
  if (order.late) receipts.push((await refund({ id: order.id })).receipt);
}
finish(receipts.join());`;
export const RECEIPTS = "RO-1001,RO-1002,RO-1004";
