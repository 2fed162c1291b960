// What a job over 200 rows takes in requests and input tokens: look up each order's delivery, and refund the late ones.
// The model is scripted and never errs. Tokens are characters over four, of the whole request, with no cache.
//
//   npm run build && node bench/code/rows.mjs
import { createAgent, tool } from "../../dist/index.js";
import { scriptedModel } from "../../dist/testing/index.js";

const ROWS = 200;
const TARGET = 20;

const orders = Array.from({ length: ROWS }, (_, n) => ({ id: `O-${1000 + n}`, total: 20 + ((n * 37) % 180) }));
const daysLate = (id) => Math.max(0, ((Number(id.slice(2)) * 7) % 10) - 6);
const late = orders.filter(({ id }) => daysLate(id) > 0);
const ANSWER = `I refunded ${late.length} late orders.`;

const lookUp = ({ id }) => ({ name: "get_delivery", input: { id } });
const refund = ({ id, total }) => ({ name: "refund", input: { id, amount: total } });
const making = (...calls) => ({ text: "The next calls.", calls });
const list = making({ name: "list_orders" });
const script = (thought, code) => `${thought}\n\`\`\`js\n${code}\n\`\`\``;

const WAYS = {
  "default (native)": {
    replies: [
      list,
      ...orders
        .flatMap((order) => [lookUp(order), ...(late.includes(order) ? [refund(order)] : [])])
        .map((call) => making(call)),
      ANSWER,
    ],
  },
  "native, parallel": {
    parallel: true,
    replies: [list, making(...orders.map(lookUp)), making(...late.map(refund)), ANSWER],
  },
  code: {
    protocol: "code",
    replies: [
      script(
        "First I look at the data.",
        "const orders = await list_orders();\nconsole.log(orders.length, orders[0], await get_delivery({ id: orders[0].id }));",
      ),
      script(
        "Now I refund each late order.",
        `const deliveries = await Promise.all(orders.map(({ id }) => get_delivery({ id })));
const late = orders.filter((_, n) => deliveries[n].daysLate > 0);
for (const { id, total } of late) await refund({ id, amount: total });
console.log(late.length);`,
      ),
      script("That is all.", `finish(${JSON.stringify(ANSWER)});`),
    ],
  },
};

async function measure({ replies, ...options }) {
  const refunded = [];
  const defined = (description, properties, risk, run) =>
    tool({ description, input: { type: "object", properties, required: Object.keys(properties) }, risk, run });
  const id = { type: "string" };
  const tools = {
    list_orders: defined("List this week's orders.", {}, "read", () => orders),
    get_delivery: defined("Get an order's delivery.", { id }, "read", ({ id }) => ({
      id,
      carrier: "Post",
      daysLate: daysLate(id),
    })),
    refund: defined(
      "Refund an amount on an order.",
      { id, amount: { type: "number" } },
      "reversible",
      (input) => refunded.push(input) && "Refunded.",
    ),
  };
  const model = scriptedModel((request, index) => {
    const reply = typeof replies[index] === "string" ? { text: replies[index] } : replies[index];
    return { ...reply, usage: { inputTokens: Math.ceil(JSON.stringify(request).length / 4), outputTokens: 0 } };
  });
  const result = await createAgent({ model, tools, limits: { steps: 2 * ROWS }, ...options }).run(
    "Refund every late order in full.",
  );
  const isRight = JSON.stringify(refunded) === JSON.stringify(late.map((order) => refund(order).input));
  if (result.answer !== ANSWER || !isRight)
    throw new Error(`The job was not done: ${result.report ?? "wrong refunds"}`);
  return { requests: model.requests.length, inputTokens: result.usage.inputTokens };
}

const measured = {};
for (const [name, way] of Object.entries(WAYS)) measured[name] = await measure(way);
console.table(measured);
const times = ["requests", "inputTokens"].map((key) => measured["default (native)"][key] / measured.code[key]);
console.log(
  `code takes ${times[0].toFixed(0)} times fewer requests and ${times[1].toFixed(0)} times fewer input tokens than the default.`,
);
process.exitCode = Math.min(...times) >= TARGET ? 0 : 1;
