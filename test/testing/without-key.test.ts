import { expect, onTestFinished, test, vi } from "vitest";
import { createAgent, createModel } from "../../src/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";

test("an agent whose model has no key replays, but starts no run", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const agent = createAgent({ model: createModel("anthropic:claude", { baseUrl: "http://127.0.0.1:1/v1" }) });
  const { journal } = agent;
  const { id } = await agent.with({ model: scriptedModel(["Hello."]) }).run("Hi");

  expect((await replay(agent, { journal, id })).difference).toBeUndefined();
  const refusal = { code: "missing-api-key", message: expect.stringContaining("ANTHROPIC_API_KEY") };
  await expect(agent.run("Hi")).rejects.toMatchObject(refusal);
  await expect(agent.fork(id, { afterStep: 0 })).rejects.toMatchObject(refusal);
  expect(await journal.list({})).toHaveLength(1);
});
