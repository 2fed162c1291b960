// A few short tasks on the real recommended model.
import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createAgent, createModel, tool } from "../../src/index.ts";
import { isDownloaded, RECOMMENDED } from "../../src/models/local/catalog.ts";
import { calculate } from "../../src/tools/index.ts";
import { CLI, lacks, program, ROOT, tempFolder } from "../support/needs.ts";

const model = RECOMMENDED.spec;

describe.skipIf(lacks(`${RECOMMENDED.name}, which npm start fetches`, isDownloaded(RECOMMENDED)))(
  RECOMMENDED.name,
  { timeout: 900_000 },
  () => {
    test("npm start renews the overdue loan, and no other", async () => {
      const env = { ...process.env, THOUGHTLOOP_MODEL: model, THOUGHTLOOP_HOME: tempFolder(), THOUGHTLOOP_JOURNAL: "" };
      const { stdout } = await promisify(execFile)("npm", ["start", "--silent", "--", "--json"], { cwd: ROOT, env });
      const { status, steps } = JSON.parse(stdout);
      const ran = steps.flatMap(({ actions }) => actions).filter(({ observation }) => !observation.error);
      expect(status).toBe("done");
      expect(ran.filter((action) => action.tool === "renew_loan")).toMatchObject([
        { input: { loan_id: "L-3077" }, origins: [{ from: "observation" }] },
      ]);
    });

    test.skipIf(lacks("bubblewrap and pytest", program("bwrap") && program("pytest")))(
      "fix corrects the example's one faulty function",
      async () => {
        const cwd = tempFolder();
        cpSync(join(ROOT, "examples/divide-by-zero"), cwd, { recursive: true });
        const env = { ...process.env, THOUGHTLOOP_HOME: tempFolder(), THOUGHTLOOP_JOURNAL: "" };
        const cli = async (...args) =>
          (await promisify(execFile)(process.execPath, [CLI, ...args], { cwd, env })).stdout;
        const task = "average() divides by zero on an empty list";
        const result = JSON.parse(await cli("fix", task, "--test", "pytest -q", "--model", model, "--json"));
        expect(result).toMatchObject({ status: "done", verified: true });
        const changed = (await cli("diff")).split("\n").filter((line) => /^[+-] /.test(line));
        expect(changed.join("\n")).toMatch(/\b0\b/);
        expect(changed.join("\n")).not.toContain("max(");
      },
    );

    test("a word problem is worked through", async () => {
      const task = "A crate holds 24 bottles. I have 17 crates and break 9 bottles. How many are left?";
      expect((await createAgent({ model, tools: { calculate } }).run(task)).answer).toContain("399");
    });

    test("what the model writes keeps its spaces", async () => {
      const command = "cd .. && rm ./é.txt , a != b ? c : d";
      const { text } = await createModel(model).generate(
        { system: "", messages: [{ role: "user", text: "Go." }], schema: { const: command } },
        { signal: new AbortController().signal },
      );
      expect(JSON.parse(text)).toBe(command);
    });

    test("with an effort it reasons first, within that effort's tokens", async () => {
      const { reasoning, text, usage } = await createModel(model, { effort: "minimal" }).generate(
        { system: "Be brief.", messages: [{ role: "user", text: "What is 7 times 8?" }], schema: { type: "integer" } },
        { signal: new AbortController().signal },
      );
      expect([text.trim(), reasoning]).toEqual(["56", expect.stringContaining("8")]);
      expect(usage.reasoningTokens).toBeLessThanOrEqual(256);
    });

    test("maxOutputTokens bounds the reasoning and the reply together", async () => {
      const { stop, usage } = await createModel(model, { effort: "low", maxOutputTokens: 12 }).generate(
        { system: "Be brief.", messages: [{ role: "user", text: "Why is the sea salty?" }] },
        { signal: new AbortController().signal },
      );
      expect([stop, usage.outputTokens]).toEqual(["length", 12]);
    });

    test("a question changes nothing, and a step reads only what is new", async () => {
      const input = z.object({ parcel_id: z.string() });
      const tools = {
        get_parcel: tool({ description: "Get a parcel.", input, risk: "read", run: () => ({ town: "Tromsø" }) }),
        return_parcel: tool({ description: "Send a parcel back.", input, risk: "reversible", run: () => "Returned." }),
      };
      const { answer, steps } = await createAgent({ model, tools }).run("Where is parcel P-2291 going?");
      expect(answer).toContain("Tromsø");
      expect(steps.flatMap(({ actions }) => actions.map((action) => action.tool))).not.toContain("return_parcel");
      expect(steps[1].usage.cachedTokens).toBeGreaterThan(0.95 * steps[0].usage.inputTokens);
    });
  },
);
