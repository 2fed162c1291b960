// A shop's support agent with a scripted model, for the tests of the server, the viewer and telemetry.
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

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

export async function longRun(journal, steps, id = "long") {
  const replies = (_, index) =>
    index < steps - 1
      ? call(`Part ${index} is next on the list, so I will count it.`, "stock", { part: `A-${index}` })
      : { text: "All counted." };
  await shopAgent(journal, replies, { limits: { steps } }).run("Count every part.", { id });
}
