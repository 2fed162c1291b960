import { expect, it, onTestFinished } from "vitest";
import { startWorker } from "../../src/cluster/index.ts";
import { chatHandler } from "../../src/doors/ai-sdk/index.ts";
import { createAgent } from "../../src/index.ts";
import { postgresJournal } from "../../src/journals/postgres/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { askUser } from "../../src/tools/index.ts";
import { following, noting, sent } from "../support/agents.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { browser, outline, respond, shown } from "./chat.ts";

const newDatabase = databases();
const SECRET = "zq81-the-shop-password";

it("a chat cannot be left to workers that a journal does not have", () => {
  expect(() => chatHandler(createAgent({ model: scriptedModel([]) }), { detach: true })).toThrow(/PostgreSQL/);
});

it.skipIf(lacks("PostgreSQL", hasPostgres))("workers take every turn of a detached chat", async () => {
  const url = await newDatabase();
  const [front, back] = [postgresJournal(url), postgresJournal(url)];
  onTestFinished(async () => void (await Promise.all([front.close(), back.close()])));
  const send = noting("irreversible");
  const calls = [
    { name: "ask", input: { question: "To whom?" } },
    { name: "send", input: { text: "hi" } },
  ];
  const model = following([{ calls }, "Sent."]);
  const agent = createAgent({
    model,
    journal: back,
    secrets: [SECRET],
    instructions: ({ context }) => `You work for ${context.user}.`,
    tools: { ask: askUser, send: send.tool },
  });
  const worker = await startWorker(agent, { context: () => ({ user: "Ann" }), log() {} });
  onTestFinished(() => worker.stop());
  const unused = scriptedModel([]);
  const { chat, stored } = browser(chatHandler(agent.with({ journal: front, model: unused }), { detach: true }));

  const files = [{ type: "file", mediaType: "text/plain", filename: "note.txt", url: "data:text/plain,Order 77" }];
  await chat.sendMessage({ text: "Go.", files });
  await respond(chat, { approved: true, reason: "To Bob." }, { approved: true });
  expect([shown(chat).at(-1), send.ran]).toEqual(["text Sent.", ["hi"]]);
  await chat.sendMessage({ text: `My password is ${SECRET}.` });
  await chat.regenerate();
  expect(outline(await stored()).slice(2)).toEqual([["text My password is [redacted]."], ["text Done."]]);
  expect([shown(chat), (await front.find("chat:2")).detached, unused.requests]).toEqual([["text Done."], true, []]);
  expect(sent(model.requests.at(-1))).toMatch(/for Ann.*Order 77.*To Bob/);
});
