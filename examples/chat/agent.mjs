// A shop's support agent. Its one effect is a line in a ledger.
import { appendFile } from "node:fs/promises";
import { tool } from "thoughtloop";
import { askUser } from "thoughtloop/tools";
import { z } from "zod";

const ORDERS = new Map([
  ["1042", { item: "Enamel kettle", paid: 40, status: "delivered" }],
  ["1043", { item: "Bread knife", paid: 18, status: "on its way" }],
]);

export default {
  name: "support",
  instructions: "You handle refunds for a kitchen shop. Look an order up before you refund it.",
  tools: {
    look_up_order: tool({
      description: "Find what an order holds, and what was paid for it.",
      input: z.object({ order: z.string() }),
      risk: "read",
      run: ({ order }) => ORDERS.get(order) ?? `There is no order ${order}.`,
    }),
    refund: tool({
      description: "Pay an amount in dollars back for an order.",
      input: z.object({ order: z.string(), amount: z.number().positive() }),
      risk: "irreversible",
      async run({ order, amount }, { callId, context }) {
        const paid = ORDERS.get(order)?.paid ?? 0;
        if (amount > paid) throw new Error(`Only $${paid} was paid for order ${order}.`);
        await appendFile(context.ledger, `${callId}: ${amount} for order ${order}\n`);
        return `Refunded $${amount} for order ${order}.`;
      },
    }),
    ask_user: askUser,
  },
};
