import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { editsInCopies } from "../../src/cli/trace/edits.ts";
import { Transcript, treeEvents } from "../../src/cli/trace/transcript.ts";
import { deleteRun } from "../../src/runs/delete.ts";
import { assertReplay } from "../../src/testing/index.ts";
import { discardChanges, keepChanges, workingCopyDiff } from "../../src/workspace/index.ts";
import { undoTurn } from "../../src/workspace/undo.ts";
import { attempt, FINISH, project, read, tree, write } from "./support.ts";

const NO_COMMANDS = { test: false, sandbox: "none" };
const added = async (journal, id) => (await workingCopyDiff(journal, id)).match(/^\+[^+].*/gm) ?? [];

describe("a conversation", () => {
  it.each([
    ["kept", keepChanges, "two"],
    ["discarded", discardChanges, "one"],
  ])("goes on from the user's files once its changes are %s", async (how, settle, expected) => {
    const folder = project({ a: "one", b: "one" });
    const calls = [write("a", "two"), FINISH, ["read_file", { path: "b" }], write("c", "new")];
    const { agent, model, journal, id } = await attempt(folder, calls, NO_COMMANDS);
    await settle(journal, id);
    project({ b: "the user's" }, folder);
    const result = await agent.resume(id, { message: "More." });
    expect(result.steps[2].actions[0].observation.text).toBe("the user's");
    expect(model.requests[2].messages.at(-1).text).toContain(`The user ${how} your changes`);
    expect((await keepChanges(journal, id)).files).toEqual(["c"]);
    expect(["a", "b", "c"].map((path) => read(folder, path))).toEqual([expected, "the user's", "new"]);
    await assertReplay(agent, { journal, id });
    expect((await agent.fork(id, { afterStep: 1 })).error.code).toBe("copy-closed");
    await deleteRun(journal, id);
    expect(tree(join(process.env.THOUGHTLOOP_HOME, "copies"))).toEqual(["closed/"]);
  });

  it("runs no call that was waiting when the copy was discarded", async () => {
    const folder = project({ a: "" });
    const { agent, journal, id, result } = await attempt(folder, [["delete_file", { path: "a" }]], NO_COMMANDS);
    await discardChanges(journal, id);
    const decisions = [{ callId: result.pending[0].callId, type: "approve" }];
    expect((await agent.resume(id, { decisions })).error.code).toBe("copy-closed");
  });

  it("is undone turn by turn, passing over those that changed nothing", async () => {
    const folder = project({ a: "zero\n" });
    const turns = [
      [write("a", "one\n")],
      [write("a", "two\n"), write("b", "new\n")],
      [],
      [["read_file", { path: "a" }]],
    ];
    const calls = turns.flatMap((turn) => [...turn, FINISH]);
    const { agent, model, journal, id } = await attempt(folder, calls, NO_COMMANDS);
    for (const message of ["More.", "Thanks."]) await agent.resume(id, { message });
    expect(await undoTurn(journal, id)).toEqual(["a", "b"]);
    expect(await added(journal, id)).toEqual(["+one"]);
    const { steps } = await agent.resume(id, { message: "And now?" });
    expect(steps.at(-2).actions[0].observation.text).toBe("one");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("The user undid your latest changes to a, b.");
    await assertReplay(agent, { journal, id });
    expect(await undoTurn(journal, id)).toEqual(["a"]);
    expect(await undoTurn(journal, id)).toBeUndefined();
    expect(await keepChanges(journal, id)).toMatchObject({ files: [], verified: false });
    expect(fs.readdirSync(folder)).toEqual(["a"]);
  });

  it.each([undoTurn, discardChanges])("counts no approved test run from before %o", async (takeBack) => {
    const approve = () => ({ type: "approve" });
    const options = { test: "grep -r fixed", sandbox: "none" };
    const calls = [write("a", "fixed"), ["run_tests"]];
    const { agent, journal, id, result } = await attempt(project({ a: "" }), calls, options, { approve });
    expect(result.status).toBe("done");
    await takeBack(journal, id);
    expect(await agent.resume(id, { message: "Is it fixed?" })).toMatchObject({ reason: "unverified" });
  });

  it("shows what each action changed as a coloured diff", async () => {
    const calls = [write("a", "one\n2\n"), ["edit_file", { path: "a", old: "one", new: "\x1b[2J" }]];
    const { journal, id } = await attempt(project({ a: "one\ntwo\n" }), calls, NO_COMMANDS);
    const paint = (style, text) => (["red", "green"].includes(style) ? `<${style}>${text}` : text);
    const transcript = new Transcript({ paint, columns: 80, brief: true }, editsInCopies());
    let shown = "";
    for await (const event of treeEvents(journal, id)) shown += `${transcript.add(event).join("\n")}\n`;
    expect(shown).toMatch(/write_file\(path: "a"\).*<red>-two\n *<green>\+2\n.*<red>-one\n *<green>\+.+\[2J\n *2\n/s);
    expect(shown).not.toContain("\x1b");
  });
});
