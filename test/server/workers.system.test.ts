import { expect, onTestFinished, test } from "vitest";
import { startWorker } from "../../src/cluster/index.ts";
import { postgresJournal } from "../../src/journals/postgres/index.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { all, clientOf, messagesOf } from "./client.ts";
import { call, EMAIL, shopAgent, shopTools } from "./shop.ts";

const newDatabase = databases();

test.skipIf(lacks("PostgreSQL", hasPostgres))(
  "a worker does what the server is asked, and the stream follows it",
  async () => {
    const url = await newDatabase();
    const [front, back] = [postgresJournal(url), postgresJournal(url)];
    onTestFinished(async () => void (await Promise.all([front.close(), back.close()])));
    const sent = [];
    const { post, raw, result } = clientOf({ agent: shopAgent(front, []), maxRuns: 1 });
    const { id } = (await post("/runs", { task: "Tell them." })).body;
    expect((await post("/runs", { task: "And them." })).body.error.code).toBe("too-many-runs");
    const streamed = all(messagesOf(await raw(`/api/runs/${id}/stream`)));

    const agent = shopAgent(back, [call("", "send_email", EMAIL), { text: "Told." }], { tools: shopTools(sent) });
    const worker = await startWorker(agent, { log() {} });
    onTestFinished(() => worker.stop());
    const [{ callId, asked }] = (await result(id)).pending;
    expect((await post(`/runs/${id}/decisions`, { callId, asked, type: "approve" })).body).toEqual({ id });
    expect((await streamed).at(-1).ending).toMatchObject({ status: "done", answer: "Told." });
    expect(sent).toEqual([EMAIL]);
  },
);
