import { expect, test, vi } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";

const hang = () => new Promise<never>(() => {});

async function observed(run: () => Promise<string>, timeoutMs: number) {
  const look = tool({ description: "Look.", input: { type: "object" }, risk: "read", timeoutMs, run });
  const model = scriptedModel([{ calls: [{ name: "look", arguments: "{}" }] }, "Done."]);
  const { steps } = await createAgent({ model, tools: { look } }).run("Look.");
  return steps[0]?.actions[0]?.observation?.text;
}

test("a tool's time-out fires after an earlier run under mock timers", async () => {
  vi.useFakeTimers();
  expect(await observed(async () => "ok", 20).finally(() => vi.useRealTimers())).toBe("ok");
  expect(await observed(hang, 20)).toContain("0.02 s");
});

test("mock timers drive a tool's time-out, after an earlier run on real ones", async () => {
  await observed(async () => "ok", 500_000);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const run = () => {
    setImmediate(() => vi.advanceTimersByTime(600_000));
    return hang();
  };
  expect(await observed(run, 600_000).finally(() => vi.useRealTimers())).toContain("600 s");
});
