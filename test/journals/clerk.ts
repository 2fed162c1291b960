import type { Journal } from "../../src/core/contracts/journal.ts";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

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
