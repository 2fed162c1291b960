import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, it, onTestFinished } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { CLI, ROOT } from "../support/needs.ts";

const CLERK = join(ROOT, "test/doors/fixtures/clerk.mjs");
const SEND = [call("send", { text: "hi" }), "It is sent."];

async function host(script, { elicit = undefined, mode = "legacy" } = {}) {
  const world = await setUp(script);
  const capabilities = elicit ? { elicitation: {} } : {};
  const client = new Client({ name: "test host", version: "1" }, { capabilities, versionNegotiation: { mode } });
  const forms = [];
  const errors = [];
  client.onerror = (error) => errors.push(error);
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(forms.push(params)));
  const args = [CLI, "mcp", "--agent", CLERK];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: world.env, cwd: world.home, stderr: "ignore" }),
  );
  onTestFinished(() => client.close());
  const ask = (options?, more = {}) =>
    client.callTool({ name: "shop_clerk", arguments: { task: "Send hi.", ...more } }, options);
  const statuses = async () => (await world.cli(["runs", "--json"])).stdout.match(/(?<="status": ")\w+/g);
  return { ...world, client, forms, errors, ask, statuses };
}

const accept = (content) => ({ action: "accept", content });

describe.each(["legacy", "auto"])("a host that negotiates as %s", (mode) => {
  it("puts a question and an approval to its user, and gets progress and the answer", async () => {
    const { client, ask, forms, sent, errors, requests } = await host(
      [call("ask", { question: "To whom?" }), ...SEND],
      {
        mode,
        elicit: (count) => accept(count === 1 ? { answer: "To Ann." } : { approve: true }),
      },
    );
    expect(client.getNegotiatedProtocolVersion() >= "2026").toBe(mode === "auto");
    const { tools } = await client.listTools();
    expect(tools.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties)])).toEqual([
      ["shop_clerk", ["task"]],
    ]);
    const progress = [];
    const result = await ask({ onprogress: ({ message }) => progress.push(message) });
    expect([result.content, result.isError, sent()]).toEqual([
      [{ type: "text", text: "It is sent." }],
      undefined,
      "hi\n",
    ]);
    expect(forms.map(({ message }) => message)).toEqual([
      "shop clerk asks: To whom?",
      expect.stringContaining('send {\n  "text": "hi"\n}'),
    ]);
    expect(JSON.stringify(requests[1])).toContain("To Ann.");
    expect([progress, errors]).toEqual([expect.arrayContaining(['Step 2: send {"text":"hi"}']), []]);
  });

  it("without forms is told how a person decides, and its model cannot", async () => {
    const { ask, sent, cli } = await host(SEND, { mode });
    const { isError, content } = await ask(undefined, { approve: true, decisions: [{ type: "approve" }] });
    expect([isError, sent()]).toEqual([true, ""]);
    const { code, stdout } = await cli(/To approve: thoughtloop (.*)/.exec(content[0].text)[1].split(" "));
    expect([code, stdout, sent()]).toEqual([0, expect.stringContaining("It is sent."), "hi\n"]);
  });
});

it.each([
  [{ action: "decline" }, "done"],
  [accept({ approve: false }), "done"],
  [accept({}), "paused"],
  [{ action: "cancel" }, "paused"],
])("the reply %j runs nothing, and leaves the run %s", async (reply, status) => {
  const { ask, sent, forms } = await host(SEND, { elicit: () => reply });
  expect([(await ask()).structuredContent.status, sent(), forms.length]).toEqual([status, "", 1]);
});

it("a cancelled call stops its run, and so does a host that leaves", async () => {
  const { ask, requests, statuses, client } = await host(() => ({ text: "So far", hang: true }));
  const controller = new AbortController();
  const calls = Promise.allSettled([ask({ signal: controller.signal }), ask()]);
  await expect.poll(() => requests.length, { timeout: 30_000 }).toBe(2);
  controller.abort();
  await expect.poll(async () => (await statuses()).sort(), { timeout: 30_000 }).toEqual(["running", "stopped"]);
  await client.close();
  await calls;
  expect(await statuses()).toEqual(["stopped", "stopped"]);
});
