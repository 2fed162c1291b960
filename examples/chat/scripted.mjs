// Stands in for a model, so that the page can be tried without one. It knows one story: find an order, and refund it.
import { scriptedModel } from "thoughtloop/testing";

const call = (text, name, input) => ({ text, calls: [{ name, input }] });

function reply({ messages }) {
  const last = messages.at(-1);
  const order = messages.map(({ text }) => /\b\d{4}\b/.exec(text)?.[0]).findLast(Boolean);
  if (last.isError) return "I have left the order as it is.";
  if (last.name === "refund") return `It is done. ${last.text}`;
  if (!order) return call("I need the order's number.", "ask_user", { question: "What is the order's number?" });
  if (last.name !== "look_up_order") return call(`I will look order ${order} up.`, "look_up_order", { order });
  if (!last.text.startsWith("{")) return last.text;
  return call("The order is paid, so I will refund it.", "refund", { order, amount: JSON.parse(last.text).paid });
}

export default scriptedModel(reply, { name: "refunds", latencyMs: 400 });
