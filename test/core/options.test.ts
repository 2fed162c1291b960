import { expect, it } from "vitest";
import { floodGuard } from "../../src/guards/index.ts";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { warnings } from "../support/needs.ts";

it.each([
  [{ maxSteps: 2 }, "limits"],
  [{ temperature: 0 }, "createModel"],
  [{ instructions: "Be brief." }, "agent.with({ instructions })"],
  [{ abortSignal: AbortSignal.abort() }, "Use signal"],
])("%j is refused before anything is asked or written", async (options, mend) => {
  const model = scriptedModel(() => "Done.");
  const agent = createAgent({ model });
  const { id } = await agent.run("Go.");
  const refusal = { code: "invalid-option", message: expect.stringContaining(mend) };
  await expect(agent.run("Go.", options)).rejects.toMatchObject(refusal);
  await expect(agent.resume(id, { message: "More.", ...options })).rejects.toMatchObject(refusal);
  await expect(agent.fork(id, { afterStep: 0, ...options })).rejects.toMatchObject(refusal);
  expect([model.requests.length, (await agent.journal.list()).length]).toEqual([1, 1]);
});

it("a caller's own data, or the agent's own options, stop no run, and are warned of once at most", async () => {
  const warned = warnings();
  const options = { model: scriptedModel(() => "Done."), instructions: "Be brief." };
  const agent = createAgent(options);
  for (const _ of [1, 2]) {
    expect((await agent.run("Go.", { ...options, customer: 7, maxSteps: undefined })).status).toBe("done");
  }
  expect(warned).toEqual([expect.stringContaining('run() has no option "customer"')]);
});

it("a tool, a guard and a plugin warn of what they do not know", () => {
  const warned = warnings();
  tool({ description: "Does.", input: {}, risk: "read", run: () => "", needsApproval: true });
  createAgent({
    model: scriptedModel([]),
    plugins: [floodGuard({ max: 9 }), { name: "p", count: 0, beforeTool() {} }],
  });
  expect(warned.map((text) => /no option "(\w+)"/.exec(text)?.[1])).toEqual(["needsApproval", "max", "beforeTool"]);
});

it("a tool's own name is warned of only where its key differs", () => {
  const warned = warnings();
  const get = tool({ name: "get", description: "Gets.", input: {}, risk: "read", run: () => "" });
  createAgent({ model: scriptedModel([]), tools: { get, fetch: get } });
  expect(warned).toEqual([expect.stringContaining('"get" is known by its key, "fetch"')]);
});
