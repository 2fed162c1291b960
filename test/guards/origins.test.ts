import { describe, expect, test } from "vitest";
import { originsGuard, repeatedChangeGuard } from "../../src/guards/index.ts";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { warnings } from "../support/needs.ts";
import { call, reader, runOn } from "./harness.ts";

const ORDER = '{"id":"O-4998","total":216.5,"lines":[40,25,17],"note":"left\\nat Depot Nord","file":"bill-K2210.pdf"}';
const input = {
  type: "object",
  properties: { speed: { enum: ["express"] }, order_id: { description: "Such as O-1234." } },
};

/** Reads the order, then makes one call with `given`. */
async function after(
  given,
  { risk = "reversible", task = "Refund Zoë Lund for three of her 12,500 bolts.", ...options } = {},
) {
  const model = scriptedModel([call("read"), call("change", given), "Done."]);
  const tools = { read: reader(() => ORDER), change: reader(() => "Changed.", { risk, input }) };
  const result = await createAgent({ model, tools, instructions: "Our account is AC-77.", ...options }).run(task);
  return { result, action: result.steps[1].actions[0] };
}

describe("where a value came from", () => {
  test.each([
    ["zoë lund", "user"],
    [3, "user"],
    [12_500, "user"],
    ["AC-77", "instructions"],
    ["express", "schema"],
    ["O-4998", "observation"],
    ["at Depot Nord", "observation"],
    ["216.50", "observation"],
    [108.25 * 6, "computed"],
    [82, "computed"],
    [21_650, "computed"],
    ["Lund, Zoë", "reworded"],
    ["K2210", "reworded"],
    ["O-499", "nowhere"],
    ["zoë40@example.com", "nowhere"],
    ["O-1234", "nowhere"],
    [4998, "nowhere"],
    [731, "nowhere"],
    ["Paris", "nowhere"],
  ])("%s: %s", async (value, from) => {
    const { action } = await after({ list: [{ value, flag: true }] });
    const step = from === "observation" ? { step: 1 } : {};
    expect(action.origins).toEqual([{ path: "list[0].value", value: String(value), from, ...step }]);
  });

  test("is shown to whoever approves", async () => {
    const { result } = await after({ order_id: "O-4998" }, { risk: "irreversible" });
    expect(result.pending[0].origins).toEqual([{ path: "order_id", value: "O-4998", from: "observation", step: 1 }]);
  });

  test("a result that repeats an invented value does not vouch for it", async () => {
    const tools = { get: reader(({ id }) => `Nothing is known of ${id}.`) };
    const { result } = await runOn([call("get", { id: "X-91" }), call("get", { id: "X-91" })], { tools });
    expect(result.steps[1].actions[0].origins[0].from).toBe("nowhere");
  });
});

describe("holding invented values", () => {
  const plugins = [originsGuard({ hold: true })];

  test.each([
    [{ order_id: "O-1234" }, "read", "denied"],
    [{ to: "ann@example.com" }, "reversible", "denied"],
    [{ order_id: "O-4998", amount: 731 }, "irreversible", "denied"],
    [{ amount: 0 }, "reversible", "denied"],
    [{ order_id: "O-4998", amount: 216.5, text: "Sorry!", timeout: 731 }, "reversible", undefined],
    [{ year: 1731 }, "read", undefined],
  ])("%j on a tool that is %s: %s", async (given, risk, error) => {
    expect((await after(given, { risk, plugins })).action.observation.error).toBe(error);
  });

  test("a model that insists has its change put to a person", async () => {
    const tools = { pin: reader(() => "Pinned.", { risk: "reversible" }) };
    const { result } = await runOn(Array(3).fill(call("pin", { latitude: 59.91 })), { tools, plugins });
    expect(result.pending).toMatchObject([{ tool: "pin", flags: [expect.stringContaining("latitude")] }]);
  });

  test("is not done unasked for a hosted model", async () => {
    expect((await after({ order_id: "O-1234" })).action.observation.text).toBe("Changed.");
  });
});

describe("a change that was just made", () => {
  const change = (run = () => "Done.", more = {}) => reader(run, { risk: "reversible", ...more });
  async function errorsOf(replies, pay = change()) {
    const tools = { pay, undo: change(), look: reader(() => "Seen.") };
    const { result } = await runOn(replies, { tools, plugins: [repeatedChangeGuard()] });
    return result.steps.flatMap(({ actions }) => actions.map(({ observation }) => observation.error));
  }
  const [a, b] = [call("pay", { x: 1, y: 2 }), call("pay", { x: 2 })];

  test("is held, whatever was read or paid in between", async () => {
    const errors = await errorsOf([a, call("look"), b, call("pay", { y: 2, x: 1 })]);
    expect(errors).toEqual([undefined, undefined, undefined, "denied"]);
  });

  test("runs after another tool's change, after a failure, and on a repeatable tool", async () => {
    expect(await errorsOf([a, b, a], change(undefined, { idempotent: true }))).not.toContain("denied");
    expect(await errorsOf([a, call("undo"), a])).not.toContain("denied");
    expect(
      await errorsOf(
        [a, a],
        change(() => "Error: busy"),
      ),
    ).not.toContain("denied");
    expect(await errorsOf([a, a], change(undefined, { repeatable: true }))).not.toContain("denied");
  });
});

test("a misspelt option is named, since it would leave the check off", () => {
  const warned = warnings();
  originsGuard({ holds: true });
  expect(warned).toEqual([expect.stringContaining('originsGuard() has no option "holds"')]);
});
