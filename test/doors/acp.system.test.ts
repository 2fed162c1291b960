import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import * as acp from "@agentclientprotocol/sdk";
import { describe, expect, it } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { ROOT } from "../support/needs.ts";

const CLERK = ["--agent", join(ROOT, "test/doors/fixtures/clerk.mjs")];
const SEND = [call("send", { text: "hi" }), "It is sent."];
const patiently = { timeout: 30_000 };

/** `choose` gives the kind of option that the user picks. */
async function editor(world, args, { choose = () => "allow_once", env = {}, cwd = world.home } = {}) {
  const process = world.start(["acp", ...args], { env });
  const { stdin, stdout } = process.child;
  const [updates, asked] = [[], []];
  const heard = new ReadableStream({
    start: (stream) =>
      void stdout.on("data", (text) => stream.enqueue(Buffer.from(text))).on("end", () => stream.close()),
  });
  const { agent } = acp
    .client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params }) => {
      asked.push(params.toolCall);
      const chosen = await choose(params.toolCall);
      return {
        outcome: { outcome: "selected", optionId: params.options.find(({ kind }) => kind === chosen).optionId },
      };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(stdin), heard));
  await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
  let sessionId;
  return {
    ...process,
    updates,
    asked,
    /** The updates, as short lines. */
    lines: () =>
      updates.map(({ sessionUpdate, content, status, entries }) =>
        [sessionUpdate, status ?? content?.text?.trim() ?? entries.map(({ status }) => status)].join(" "),
      ),
    async open(mcpServers = []) {
      ({ sessionId } = await agent.request("session/new", { cwd, mcpServers }));
      return sessionId;
    },
    load(id) {
      sessionId = id;
      return agent.request("session/load", { sessionId, cwd, mcpServers: [] });
    },
    prompt: async (text, ...more) =>
      (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] })).stopReason,
    cancel: () => agent.notify("session/cancel", { sessionId }),
  };
}

describe("with an agent file", () => {
  it("shows a turn, asks before an effect, keeps standard output clean, and loads the session again", async () => {
    const world = await setUp([...SEND, "You are welcome."]);
    const first = await editor(world, CLERK);
    const id = await first.open();
    const resource = { uri: pathToFileURL(join(world.home, "a note.txt")).href, text: "Say hi to Ann." };
    expect(await first.prompt("Do as it says in", { type: "resource", resource })).toBe("end_turn");
    const turn = [
      "agent_thought_chunk I will use send.",
      "tool_call pending",
      "tool_call_update completed",
      "agent_message_chunk It is sent.",
    ];
    expect(first.lines().filter((line) => !line.includes("in_progress"))).toEqual(turn);
    expect([first.asked.map(({ rawInput }) => rawInput), world.sent()]).toEqual([[{ text: "hi" }], "hi\n"]);
    expect(JSON.stringify(world.requests[0])).toContain("Say hi to Ann.");
    first.child.stdin.end();
    const { code, stdout, stderr } = await first.ended;
    expect([code, stderr]).toEqual([0, "clerk loaded\nsending\n"]);
    for (const line of stdout.trimEnd().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");

    const second = await editor(world, CLERK);
    await expect(second.load("unknown")).rejects.toThrow(/not found/i);
    await second.load(id);
    await second.prompt("Thanks.");
    expect(second.lines()).toEqual([
      "user_message_chunk Do as it says in a note.txt",
      ...turn,
      "agent_message_chunk You are welcome.",
    ]);
    expect(JSON.stringify(world.requests[2])).toContain("It is sent.");
  });

  it("takes a question's answer from the next prompt, and a rejection, and names a failure", async () => {
    const world = await setUp([
      call("ask", { question: "To whom?" }),
      ...SEND,
      { status: 400, text: "No such model." },
    ]);
    const { open, prompt, lines } = await editor(world, CLERK, { choose: () => "reject_once" });
    await open();
    expect([await prompt("Send hi."), lines().at(-1)]).toEqual(["end_turn", "agent_message_chunk To whom?"]);
    await prompt("To Ann.");
    expect(world.requests[1].messages.at(-1)).toMatchObject({
      role: "tool",
      content: expect.stringContaining("To Ann."),
    });
    expect([lines(), world.sent()]).toEqual([expect.arrayContaining(["tool_call_update failed"]), ""]);
    await expect(prompt("Again.")).rejects.toThrow("No such model.");
  });

  it("is cancelled in a reply and at an approval, and goes on", async () => {
    const world = await setUp([{ text: "So far", hang: true }, SEND[0], "Fine."]);
    const { open, prompt, cancel, asked } = await editor(world, CLERK, { choose: () => new Promise(() => {}) });
    await open();
    for (const reached of [() => world.requests.length, () => asked.length]) {
      const prompted = prompt("Send hi.");
      await expect.poll(reached, patiently).toBe(1);
      await cancel();
      expect(await prompted).toBe("cancelled");
    }
    expect([await prompt("Never mind."), asked.length, world.sent()]).toEqual(["end_turn", 1, ""]);
  });

  it("asks again for an approval that was open when the editor closed", async () => {
    const world = await setUp(SEND);
    const first = await editor(world, CLERK, { choose: () => new Promise(() => {}) });
    const id = await first.open();
    const prompted = first.prompt("Send hi.").catch(() => {});
    await expect.poll(() => first.asked.length, patiently).toBe(1);
    first.child.stdin.end();
    await Promise.all([first.ended, prompted]);
    const second = await editor(world, CLERK);
    await second.load(id);
    await second.prompt("Go on.");
    expect([second.lines().slice(-2), world.sent()]).toEqual([
      ["tool_call_update completed", "agent_message_chunk It is sent."],
      "hi\n",
    ]);
  });

  it("shows a plan as it is carried out", async () => {
    const plan = call("finish", { answer: { tasks: [{ task: "Send." }, { task: "Check.", needs: [1] }] } }, "");
    const world = await setUp([plan, ...SEND, "Checked.", "All done."]);
    const { open, prompt, lines } = await editor(world, CLERK, { env: { PLAN: "1" } });
    await open();
    await prompt("Send hi.");
    const plans = lines().filter((line) => line.startsWith("plan"));
    expect(plans).toContain("plan in_progress,pending");
    expect([plans.at(-1), lines().at(-1), world.sent()]).toEqual([
      "plan completed,completed",
      "agent_message_chunk All done.",
      "hi\n",
    ]);
  });

  it("uses the editor's MCP servers", async () => {
    const world = await setUp([call("everything_echo", { message: "hi" }), "Done."]);
    const { open, prompt, asked } = await editor(world, CLERK);
    const args = [join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js")];
    await open([{ name: "everything", command: process.execPath, args, env: [] }]);
    await prompt("Echo hi.");
    expect([asked.length, world.requests[1].messages.at(-1).content]).toEqual([1, "Echo: hi"]);
  });
});

it("the engineer shows diffs, and changes the user's files only when they agree", async () => {
  const edit = (old, text) => call("edit_file", { path: "a.txt", old, new: text });
  const world = await setUp([
    edit("one", "two"),
    "Changed.",
    edit("two", "three"),
    "Changed again.",
    "It says three.",
    call("read_file", { path: "b.txt" }),
    "Yes.",
  ]);
  const cwd = join(realpathSync(world.home), "project");
  const path = join(cwd, "a.txt");
  mkdirSync(cwd);
  writeFileSync(path, "first\none\n");
  const choices = ["reject_once", "allow_once"];
  const { open, prompt, updates, asked } = await editor(world, world.model, { cwd, choose: () => choices.shift() });
  const id = await open();
  const diff = (old, text) => ({ type: "diff", path, oldText: `first\n${old}\n`, newText: `first\n${text}\n` });

  await prompt("Make it two.");
  expect(updates.find(({ status }) => status === "completed").content).toContainEqual(diff("one", "two"));
  expect(readFileSync(path, "utf8")).toBe("first\none\n");
  expect((await world.cli(["diff", id])).stdout).toContain("+two");
  await prompt("Make it three.");
  expect(asked[1].content).toContainEqual(diff("one", "three"));
  expect(readFileSync(path, "utf8")).toBe("first\nthree\n");

  expect(await prompt("What does it say?")).toBe("end_turn");
  expect([updates.at(-1).content.text, JSON.stringify(world.requests.at(-1))]).toEqual([
    "It says three.",
    expect.stringContaining("Changed again."),
  ]);
  writeFileSync(join(cwd, "b.txt"), "mine\n");
  await prompt("Is there a new file?");
  expect(world.requests.at(-1).messages.at(-1).content).toContain("mine");
  expect(JSON.stringify(world.requests.at(-1))).not.toContain("discarded");
  const later = await editor(world, world.model, { cwd });
  await later.load(id);
  expect(later.lines().filter((line) => line.startsWith("user"))).toHaveLength(4);
});
