import { describe, expect, it, vi } from "vitest";
import { ModelError } from "../../src/core/errors.ts";
import { assertReplay, scriptedModel } from "../../src/testing/index.ts";
import { keepChanges, softwareEngineer, workspace } from "../../src/workspace/index.ts";
import { undoTurn } from "../../src/workspace/undo.ts";
import { lacks, program } from "../support/needs.ts";
import { project, read } from "./support.ts";

const FILES = {
  "src/limit.js": "exports.limit = () => 3;\n",
  "src/other.js": "exports.other = 1;\n",
  "src/unit.js": "exports.unit = 1;\n",
  "test/limit.js":
    'const { limit } = require("../src/limit"), unit = require("../src/unit");\nconsole.assert(\n  limit() === 7 * 11,\n);\n',
};
const edit = (old, now, path = "src/limit.js") => ({
  text: "The limit is 4711, so it is wrong.",
  calls: [{ name: "edit_file", input: { path, old, new: now } }],
});

const rewrite = (limit) => ({
  text: "The limit is wrong.",
  calls: [{ name: "replace_definitions", input: { path: "src/limit.js", code: `exports.limit = () => ${limit};\n` } }],
});
const ANSWER = "So it works.\nAnswer: Done.";
const SMALL = { local: true, parameters: 3e9 };
const REWRITE = {
  tools: [{ name: "replace_definitions" }],
  codeBlock: { language: "js", openings: ["exports.limit"], input: { path: "src/limit.js" }, field: "code" },
};

async function fix(replies, info = {}, { files, ...options } = {}, task = "The limit is wrong.") {
  const model = scriptedModel(replies, info);
  const folder = project({ ...FILES, ...files });
  const place = await workspace({ folder, test: "node test/limit.js", ...options });
  const agent = softwareEngineer({ workspace: place, model });
  return { agent, folder, requests: model.requests, result: await agent.run(task) };
}

describe.skipIf(lacks("bubblewrap", program("bwrap")))("the way to a fix", () => {
  it("begins with the failing check and the file that it imports, and tells after an edit how the tests stand", async () => {
    const { requests, result, agent } = await fix([
      edit("3", "76"),
      "It is fixed.",
      edit("76", "77"),
      "## Done\nIt was 3.",
    ]);
    const opening = requests[0].messages[1].text;
    expect(opening).toMatch(/The tests fail.*console\.assert\( limit\(\) === 7 \* 11, \);.*limit = \(\) => 3/s);
    expect(opening).not.toContain("other");
    expect(requests[0].tools.map(({ name }) => name)).not.toContain("replace_definitions");
    expect(result.steps[0].actions[0].observation.text).toMatch(/^Edited .* The tests fail/);
    expect(result.steps[1].problem).toMatch(/The tests fail/);
    expect(result.steps[2].actions[0].observation.text).toMatch(/The tests pass now/);
    expect(result).toMatchObject({ status: "done", verified: true, answer: "## Done\nIt was 3." });
    await assertReplay(agent, { journal: agent.journal, id: result.id });
  });

  it("lets a small model edit at once, with few tools and a number of its own", async () => {
    const answer = "So it works.\nAnswer: I have written the Limit anew.";
    const { requests, result } = await fix([edit("3", "77"), answer], SMALL);
    const names = ["list_files", "search_files", "read_file", "edit_file", "write_file", "replace_definitions"];
    expect(requests[0].constraint.tools.map(({ name }) => name)).toEqual(names);
    expect(requests[0].messages).toHaveLength(2);
    expect(result).toMatchObject({ status: "done", verified: true, steps: { length: 2 } });
  });

  it.each([
    ["leaves the tests as they were", edit("3", "76"), /The tests fail as before\./],
    ["finds nothing to replace", edit("4", "77"), /not in src\/limit\.js/],
  ])("has a small model rewrite a small file's code after an edit that %s", async (_name, missed, told) => {
    const { requests, result, agent } = await fix([missed, rewrite(77), ANSWER], SMALL);
    expect(result.steps[0].actions[0].observation.text).toMatch(told);
    expect(requests[1].constraint).toMatchObject(REWRITE);
    expect(requests[1].messages.some(({ text }) => text.includes("Write the code anew"))).toBe(true);
    expect(requests.map(({ constraint }) => constraint.answer)).toEqual([undefined, undefined, "Answer:"]);
    expect(result).toMatchObject({ status: "done", verified: true });
    await assertReplay(agent, { journal: agent.journal, id: result.id });
  });

  it("has a small model rewrite the file that the task names, and undoes and hides a rewrite that did not help", async () => {
    const replies = [rewrite(4711), rewrite(77), "So it works.\nAnswer: It was 3."];
    const { requests, result, agent } = await fix(replies, SMALL, {}, "Fix src/limit.js.");
    expect(requests.slice(0, 2).map(({ constraint }) => constraint)).toMatchObject([REWRITE, REWRITE]);
    expect(requests.map(({ seed }) => seed)).toEqual([undefined, 1, undefined]);
    expect(result.steps[0].actions[0].observation.text).toMatch(/was undone/);
    expect(JSON.stringify(requests[1].messages)).not.toContain("4711");
    expect(result).toMatchObject({ status: "done", verified: true });
    await assertReplay(agent, { journal: agent.journal, id: result.id });
  });

  it("knows the same failure by a runner that prints how long each test took", async () => {
    const test = 'require("node:test")("limit", () => require("assert").ok(require("../src/limit").limit() === 77));\n';
    const options = { files: { "test/limit.js": test }, test: "node --test --test-reporter=spec test/limit.js" };
    const { result } = await fix([rewrite(4), rewrite(77), ANSWER], SMALL, options, "Fix src/limit.js.");
    expect(result.steps[0].actions[0].observation.text).toMatch(/was undone/);
  });

  it("has a small model rewrite the one file that the failing test leads to", async () => {
    const files = { "test/limit.js": 'console.assert(require("../src/limit").limit() === 77);\n' };
    const { requests } = await fix([rewrite(77), ANSWER], SMALL, { files });
    expect(requests[0].constraint).toMatchObject(REWRITE);
  });

  it.each(['{"name": "write_file", "arguments": {}}\n', "const limit = () => 77;\n"])(
    "undoes a rewrite after which the code no longer loads: %j",
    async (content) => {
      const broken = { text: "Anew.", calls: [{ name: "write_file", input: { path: "src/limit.js", content } }] };
      const { result } = await fix([broken, rewrite(77), ANSWER], SMALL, {}, "Fix src/limit.js.");
      expect([result.steps[0].actions[0].observation.text, result.verified]).toEqual([
        expect.stringMatching(/was undone/),
        true,
      ]);
    },
  );

  it("asks for the rewrite again after a reply that was cut off", async () => {
    const replies = [{ text: "It is", stop: "length" }, rewrite(77), "So it works.\nAnswer: It was 3."];
    const { requests } = await fix(replies, SMALL, {}, "Fix src/limit.js.");
    expect(requests[1].constraint).toMatchObject(REWRITE);
  });

  it("varies its six rewrites, and then lets a small model choose again, with the file as it was", async () => {
    const replies = [...[4, 3, 5, 6, 7, 8].map(rewrite), edit("=> 3", "=> 77"), ANSWER];
    const { requests, result } = await fix(replies, SMALL, {}, "Fix src/limit.js.");
    expect(requests.map(({ constraint }) => constraint.codeBlock?.field).join()).toBe(
      "code,code,code,code,code,content,,",
    );
    expect(requests[1].constraint.thought.opening).toMatch(/simpler/);
    expect(requests.filter(({ constraint }) => constraint.codeBlock?.request)).toEqual([]);
    expect(result).toMatchObject({ status: "done", verified: true });
  });

  it("has a described function written anew, without its old body, after two rewrites that did not help", async () => {
    const files = { "src/limit.js": "// Seven elevens.\nexports.limit = () => {\n  return 4711;\n};\n" };
    const { requests, result, agent } = await fix(
      [...[4, 5, 77].map(rewrite), ANSWER],
      SMALL,
      { files },
      "Fix src/limit.js.",
    );
    const asked = requests.map(({ constraint }) => constraint.codeBlock?.request);
    const anew = /^Fix src.*7 \* 11.*Seven elevens\.\nexports\.limit = \(\) => \{\n {4}\.{3}\n\}/s;
    expect(asked).toEqual([undefined, undefined, expect.stringMatching(anew), undefined]);
    expect(asked[2]).not.toContain("4711");
    await assertReplay(agent, { journal: agent.journal, id: result.id });
  });

  it("keeps a rewrite that makes more checks pass, and undoes one that makes fewer pass", async () => {
    const checks = [0, 50, 76].map((least) => `console.assert(require("../src/limit").limit() > ${least});\n`);
    const files = { "test/limit.js": checks.join("") };
    const { result } = await fix([...[60, 4, 77].map(rewrite), ANSWER], SMALL, { files });
    const told = result.steps.slice(0, 3).map(({ actions }) => actions[0].observation.text);
    expect(told).toEqual([/2 passed/, /was undone/, /pass now/].map((text) => expect.stringMatching(text)));
  });

  it("keeps a rewrite that makes more checks pass, although a later one now lacks a name", async () => {
    const check =
      'require("node:test")("the limit is above $", () => require("assert").ok(require("../src/limit").limit($) > $));\n';
    const files = { "test/limit.js": ["50", "76"].map((least) => check.replaceAll("$", least)).join("") };
    const partly = rewrite(60);
    partly.calls[0].input.code = "exports.limit = (least) => (least < 70 ? 60 : missing);\n";
    const options = { files, test: "node --test test/limit.js" };
    const { result } = await fix([partly, rewrite(77), ANSWER], SMALL, options, "Fix all the tests.");
    expect(result.steps[0].actions[0].observation.text).toMatch(/^Replaced .* The tests fail/);
  });

  it("has a file without definitions written whole", async () => {
    const script = (limit) => `Object.assign(exports, { limit: () => ${limit} });\n`;
    const whole = {
      text: "Anew.",
      calls: [{ name: "write_file", input: { path: "src/limit.js", content: script(77) } }],
    };
    const files = { "src/limit.js": script(3) };
    const { requests, result } = await fix([whole, ANSWER], SMALL, { files }, "Fix src/limit.js.");
    expect(requests[0].constraint).toMatchObject({
      tools: [{ name: "write_file" }],
      codeBlock: { openings: ["Object"] },
    });
    expect(result.verified).toBe(true);
  });

  it("keeps a file's line endings and byte order mark through a rewrite and an undone one", async () => {
    const files = { "src/limit.js": "\ufeffexports.limit = () => 3;\r\n" };
    const { agent, folder, result } = await fix(
      [rewrite(4), rewrite(77), ANSWER],
      SMALL,
      { files },
      "Fix src/limit.js.",
    );
    await keepChanges(agent.journal, result.id);
    expect(read(folder, "src/limit.js")).toBe("\ufeffexports.limit = () => 77;\r\n");
  });

  it.each([
    ["a secret", "// a1B2-c3D4-e5F6\n"],
    ["a fence", "/*\n```\n*/\n"],
  ])("forces no rewrite of a file that holds %s", async (_name, head) => {
    vi.stubEnv("SHOP_TOKEN", "a1B2-c3D4-e5F6");
    const files = { "src/limit.js": head + FILES["src/limit.js"] };
    const replies = [edit("=> 4", "=> 77"), edit("=> 3", "=> 77"), ANSWER];
    const { requests, result } = await fix(replies, SMALL, { files }, "Fix src/limit.js.");
    expect(requests.filter(({ constraint }) => constraint.codeBlock)).toEqual([]);
    expect(result.verified).toBe(true);
  });

  it("forces no rewrite over a failing test that has nothing to do with the task", async () => {
    const input = { path: "src/other.js", content: "exports.other = 2;\n" };
    const replies = [{ text: "It must be 2.", calls: [{ name: "write_file", input }] }, ANSWER, ANSWER, ANSWER];
    const files = { "mail.test.js": 'require("node:test")("sends mail", () => require("node:assert").fail());\n' };
    const options = { files, test: "node --test mail.test.js" };
    const { agent, folder, requests, result } = await fix(
      replies,
      SMALL,
      options,
      "Set the value to 2 in src/other.js.",
    );
    await keepChanges(agent.journal, result.id);
    expect(read(folder, input.path)).toBe(input.content);
    expect(requests[0].constraint).not.toHaveProperty("codeBlock");
  });

  describe("on a server that enforces no grammar", () => {
    it("keeps another file that the model writes in place of the rewrite", async () => {
      const input = { path: "src/value.js", content: "module.exports = 77;\n" };
      const helper = { text: "It needs a helper.", calls: [{ name: "write_file", input }] };
      const replies = [helper, rewrite('require("./value")'), ANSWER, ANSWER, ANSWER];
      const { result } = await fix(replies, SMALL, {}, "Fix src/limit.js.");
      expect(result).toMatchObject({ status: "done", verified: true });
    });

    it("asks for the rewrite in words after an edit that missed", async () => {
      const { requests } = await fix([edit("4", "77"), rewrite(77), ANSWER], SMALL, {}, "Fix src/limit.js.");
      expect(requests[1].messages.at(-1).text).toContain("Write the code anew");
    });
  });

  it("asks for a rewrite once, and still undoes it, when the run is resumed in between", async () => {
    const replies = [edit("4", "77"), new ModelError("unreachable", "Down."), rewrite(5), rewrite(77), ANSWER];
    const { agent, requests, result } = await fix(replies, SMALL);
    const { steps, verified } = await agent.resume(result.id);
    expect(requests[2].constraint).toMatchObject(REWRITE);
    expect(requests[2].messages.filter(({ text }) => text.includes("Write the code anew"))).toHaveLength(1);
    expect([steps[1].actions[0].observation.text, verified]).toEqual([expect.stringMatching(/was undone/), true]);
  });

  it("forces no rewrite over a failure that the user has undone", async () => {
    const fixes = [edit("3", "77"), ANSWER];
    const breaks = [edit("77", "78"), ANSWER, ANSWER, ANSWER];
    const { agent, requests, result } = await fix([...fixes, ...breaks, edit("78", "79"), ANSWER], SMALL);
    await agent.resume(result.id, { message: "Raise it." });
    await undoTurn(agent.journal, result.id);
    await agent.resume(result.id, { message: "Tidy it." });
    expect(requests.map(({ constraint }) => "codeBlock" in constraint)).toEqual(Array(8).fill(false));
  });

  it.each([
    ["a repeat of an edit that worked", [edit("3", "77"), edit("3", "77")]],
    ["a miss once the tests pass", [edit("3", "77"), edit("4", "5")]],
    ["a miss in a file that it has not seen", [edit("4", "5", "src/other.js")]],
  ])("leaves a small model its choice after %s", async (_name, edits) => {
    const { requests } = await fix([...edits, ...Array(3).fill("So it works.\nAnswer: Done.")], SMALL);
    const { tools, answer } = requests[edits.length].constraint;
    expect([tools.map(({ name }) => name), answer]).toEqual([expect.arrayContaining(["read_file"]), "Answer:"]);
  });

  it("begins again with the tests on the fresh copy after keep", async () => {
    const replies = [edit("3", "77"), "Done.", edit("77", "7 * 11"), "Done."];
    const { agent, requests, result } = await fix(replies);
    await keepChanges(agent.journal, result.id);
    const { steps } = await agent.resume(result.id, { message: "Write it as a product." });
    expect(JSON.stringify(requests[2].messages.slice(-3))).toContain("The tests pass so far.");
    expect(steps[2].actions[0].observation.text).toMatch(/The tests pass, as they did at the start\.$/);
  });

  it("gives a small model no way to change a project that is read-only", async () => {
    const { requests, folder, result } = await fix([rewrite(77), ANSWER], SMALL, { readOnly: true });
    expect(requests[0].tools.map(({ name }) => name)).not.toContain("replace_definitions");
    expect(result.steps[0].actions[0].observation.error).toBeDefined();
    expect(read(folder, "src/limit.js")).toBe(FILES["src/limit.js"]);
  });

  it("runs no test unasked without a sandbox", async () => {
    const { requests, result } = await fix([edit("3", "77"), "Done.", "Done.", "Done."], {}, { sandbox: "none" });
    expect(requests[0].messages).toHaveLength(1);
    expect(result.steps[0].actions[0].observation.text).not.toMatch(/tests/);
    expect(result.reason).toBe("unverified");
  });
});
