// The agent that the fleet's workers run. Its effects are lines in a ledger file, which outlives them.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, createModel, tool } from "thoughtloop";

const { MODEL_URL, LEDGER } = process.env;
const input = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
/** No two are alike, so a step that was lost and done again would show. */
const stamp = () => Math.random().toString(36).slice(2);

export default createAgent({
  name: "clerk",
  model: createModel("openai-compatible:scripted", { baseUrl: MODEL_URL }),
  protocol: "native",
  approve: ({ callId, why }) => (why === "approval" ? { callId, type: "approve" } : undefined),
  tools: {
    look: tool({ description: "Read a page.", input, risk: "read", run: () => `${stamp()} ${"text ".repeat(200)}` }),
    pay: tool({
      description: "Pay an invoice.",
      input,
      risk: "irreversible",
      async run(_, { callId }) {
        await sleep(20);
        appendFileSync(LEDGER, `${callId}\n`);
        await sleep(20);
        return `Receipt ${stamp()}.`;
      },
    }),
    crash: tool({
      description: "Kill the worker.",
      input,
      risk: "read",
      run: () => process.kill(process.pid, "SIGKILL"),
    }),
  },
});
