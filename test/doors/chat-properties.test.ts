import fc from "fast-check";
import { expect, it } from "vitest";
import { chatHandler } from "../../src/doors/ai-sdk/index.ts";
import { createAgent } from "../../src/index.ts";
import { asTool } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, noting } from "../support/agents.ts";
import { browser, outline, respond, toolParts } from "./chat.ts";

const replies = fc.array(fc.array(fc.constantFrom("send", "look", "helper", "unknown"), { maxLength: 3 }), {
  minLength: 3,
  maxLength: 6,
});
const moves = fc.array(fc.constantFrom("approve", "approve", "deny", "deny", "write", "regenerate", "reload"), {
  minLength: 5,
  maxLength: 7,
});

function agentFor(script: string[][], parallel: boolean) {
  const send = noting("irreversible");
  let count = 0;
  const helper = createAgent({
    model: scriptedModel(({ messages }) => (messages.length > 1 ? "Sent." : call("send", `${++count}`))),
    tools: { send: send.tool },
  });
  const model = scriptedModel((_, index) => {
    const calls = script[index]?.map((name) => ({
      name,
      input: { [name === "helper" ? "task" : "text"]: `${++count}` },
    }));
    return calls?.length ? { text: `Thought ${index}.`, calls } : `Answer ${index}.\n`;
  });
  const tools = { send: send.tool, look: noting("read").tool, helper: asTool(helper, "Sends.") };
  return { agent: createAgent({ model, tools, parallel }), effects: send.ran };
}

it("whatever the user does, the page shows what a reload would, and no effect is repeated", async () => {
  const property = fc.asyncProperty(replies, moves, fc.boolean(), async (script, moves, parallel) => {
    const { agent, effects } = agentFor(script, parallel);
    const page = browser(chatHandler(agent));
    let { chat } = page;
    await chat.sendMessage({ text: "Go." });
    for (const move of moves) {
      const asked = toolParts(chat).filter(({ state }) => state === "approval-requested");
      if (move === "regenerate") await chat.regenerate();
      else if (move === "reload") {
        chat = await page.reload();
        await chat.resumeStream();
      } else if (move === "write" || asked.length === 0) {
        await chat.sendMessage({ text: "More." });
        // A stream cannot reach the message before it, whose open calls were just denied.
        chat.messages = [...(await page.stored()).slice(0, -1), chat.lastMessage];
      } else await respond(chat, ...asked.map(() => ({ approved: move === "approve" })));
      const stored = await page.stored();
      expect(outline(chat.messages)).toEqual(outline(stored));
      if (chat.error) expect(chat.error.message).toBe(stored.at(-1).metadata.report);
    }
    expect(new Set(effects).size).toBe(effects.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 10, endOnFailure: true });
});
