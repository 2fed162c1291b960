import type { Journal } from "../../src/core/contracts/journal.ts";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { askUser } from "../../src/tools/ask-user.ts";

export const LONG_PAGE = "Ünïcode 中文 line\u2028with\0everything\r\n".repeat(600);

/** Reads a page too long to show, which becomes a blob, and then asks to pay. */
export const clerk = (journal: Journal) =>
  createAgent({
    name: "clerk",
    journal,
    model: scriptedModel(({ messages }) => {
      const name = ["look", "pay"][messages.filter(({ role }) => role === "tool").length];
      return name ? { text: `I will ${name}.`, calls: [{ name }] } : "Paid.";
    }),
    tools: {
      look: tool({ description: "Read.", input: { type: "object" }, risk: "read", run: () => LONG_PAGE }),
      pay: tool({ description: "Pay.", input: { type: "object" }, risk: "irreversible", run: () => "Receipt." }),
    },
  });

/** Asks which account, and then asks to pay from it. What it pays is noted in `paid`. */
export const teller = (journal: Journal, paid: unknown[] = []) =>
  createAgent({
    name: "teller",
    journal,
    model: scriptedModel(({ messages }) => {
      const calls = [
        { name: "askUser", input: { question: "Which account?" } },
        { name: "pay", input: { amount: 40 } },
      ];
      const next = calls[messages.filter(({ role }) => role === "tool").length];
      return next ? { calls: [next] } : "Paid.";
    }),
    tools: {
      askUser,
      pay: tool({
        description: "Pay.",
        input: { type: "object" },
        risk: "irreversible",
        run: (input) => paid.push(input),
      }),
    },
  });

export const BILL = { data: Buffer.from("Bill 7: €40"), mediaType: "text/plain", name: "bill.txt" };
