// The mistakes of a first program, often habits from another library. Each error names its remedy.
import { join } from "node:path";
import { expect, it } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { chainOfThought, planAndExecute, reactThenVote, reflect, treeSearch, vote } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { fetchUrl, wikipedia } from "../../src/tools/index.ts";
import { tempFolder, warnings } from "../support/needs.ts";

const model = scriptedModel(() => "Done.");
const [description, input, risk, run] = ["Counts.", z.object({}), "read", () => 1];
const oldZod = { "~standard": { version: 1, vendor: "zod", validate: (value) => ({ value }) } };

it.each([
  [{ description, input, run }, '"read" if it changes nothing'],
  [run, "one object as its definition"],
  [{ description, parameters: input, risk, run }, '"input" in place of "parameters"'],
  [{ description, inputSchema: input, risk, run }, '"input" in place of "inputSchema"'],
  [{ description, input, risk, execute: run }, '"run" in place of "execute"'],
  [{ description, input: { part: z.string() }, risk, run }, "z.object({ part: … })"],
  [{ description, input: oldZod, risk, run }, "version 4.2 or later"],
])("a tool in the wrong shape (%#) names the remedy", (definition, remedy) => {
  expect(() => tool(definition)).toThrow(remedy);
});

it.each([
  [{ tools: { fetchUrl } }, "Call it"],
  [{ tools: { wiki: wikipedia() } }, "Spread it"],
  [{ tools: { count: Promise.resolve() } }, "Await it"],
  [{ tools: Promise.resolve({}) }, "Await it"],
  [{ tools: { count: { name: "count", description, schema: input, invoke: run } } }, "LangChain"],
  [{ tools: { count: { description, parameters: input, execute: run } } }, "tool({ description, input, risk, run })"],
  [{ output: { total: z.number() } }, "z.object({ total: … })"],
  [{ system: "Be brief." }, "Use instructions."],
  [{ maxSteps: 3 }, "{ limits: { steps: 10 } }"],
  [{ apiKey: "none" }, "createModel()"],
  [{ checkpointer: {} }, "Use journal."],
  [{ tols: {} }, "It takes name, model, tools"],
])("a wrong option of createAgent (%#) names the remedy", (options, remedy) => {
  expect(() => createAgent({ model, ...options })).toThrow(remedy);
});

it.each([chainOfThought, planAndExecute, reactThenVote, reflect, treeSearch, vote])(
  "pattern %# wants an agent",
  (wrap) => {
    expect(() => wrap({ model })).toThrow("createAgent()");
  },
);

it("an unknown run is blamed on memory only if the journal is in memory", async () => {
  const { id } = await createAgent({ model }).run("Go.");
  const blame = (words) => ({ code: "run-not-found", message: expect.stringContaining(words) });
  await expect(createAgent({ model }).resume(id)).rejects.toMatchObject(blame("sqliteJournal("));
  const journal = sqliteJournal(join(tempFolder(), "runs.db"));
  await expect(createAgent({ model, journal }).resume(id)).rejects.toMatchObject(blame("Check the id"));
  await journal.close();
});

it("arguments of the wrong kind are not ignored", async () => {
  const agent = createAgent({ model });
  const result = await agent.run("Go.");
  await expect(agent.resume(result)).rejects.toThrow("result.id");
  await expect(agent.resume(result.id, "And then?")).rejects.toThrow("{ message }");
  await expect(agent.resume(result.id, [{ type: "approve" }])).rejects.toThrow("{ decisions }");
  await expect(agent.resume(result.id, { decisions: [{ type: "approve" }] })).rejects.toThrow("needs a callId");
  await expect(agent.run([{ role: "user", content: "Go." }])).rejects.toThrow("history");
  const warned = warnings();
  wikipedia("de");
  expect(warned).toEqual([expect.stringContaining("takes its options as an object")]);
});
