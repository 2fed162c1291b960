import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { mcpTools } from "../../src/tools/mcp/index.ts";
import { warnings } from "../support/needs.ts";
import { agentWith, calling, observationsOf, observe } from "../tools/support.ts";

const text = (text) => ({ type: "text", text });
const listing = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });

/** A mock server over HTTP. `result` is sent as the JSON text that it is. */
async function mock({
  tools = [listing("get")],
  result = JSON.stringify({ content: [text("ran")] }),
  modern = false,
} = {}) {
  const state = { url: "", session: "first", methods: [] as string[], paths: [] as string[] };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method } = await json(request);
    const session = request.headers["mcp-session-id"];
    if (session && session !== state.session) return void response.writeHead(404).end();
    if (modern && method === "initialize") return void response.writeHead(400).end();
    if (id === undefined) return void response.writeHead(202).end();
    state.methods.push(method);
    state.paths.push(request.url);
    const capabilities = { tools: {} };
    const body = {
      initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "mock", version: "1" } },
      "server/discover": { supportedVersions: ["2026-07-28"], capabilities },
      "tools/list": { tools },
    }[method];
    const extra = modern ? '"resultType":"complete","ttlMs":0,"cacheScope":"private",' : "";
    response.writeHead(200, {
      "content-type": "application/json",
      ...(!modern && { "mcp-session-id": state.session }),
    });
    response.end(
      `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{${extra}${(body ? JSON.stringify(body) : result).slice(1)}}`,
    );
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}` });
}

async function toolsAt({ url }, entry = {}) {
  const { tools, close } = await mcpTools({ mcpServers: { s: { url, risk: "read", ...entry } } });
  onTestFinished(close);
  return tools;
}

const shown = async (options) => (await observe(await toolsAt(await mock(options)), ["s_get", {}]))[0].text;

it.each([
  [{ disabledTools: ["drop.all"] }, ["s_get", "s_dropXall"]],
  [{ disabled_tools: ["drop*"] }, ["s_get"]],
  [{ tools: ["*"], excludeTools: ["get"] }, ["s_drop.all", "s_dropXall"]],
  [{ enabled_tools: ["get"] }, ["s_get"]],
  [{ includeTools: [] }, []],
])("with %j it offers %j", async (entry, offered) => {
  const server = await mock({ tools: ["get", "drop.all", "dropXall"].map((name) => listing(name)) });
  expect(Object.keys(await toolsAt(server, entry))).toEqual(offered);
});

it("warns of a switched-off name that the server lacks", async () => {
  const warned = warnings();
  await toolsAt(await mock(), { excludeTools: ["got"] });
  expect(warned).toEqual([expect.stringContaining('no tool "got"')]);
});

it.each([
  [[text("Found 1.")], { boats: ["Petrel"] }, 'Found 1.\n{"boats":["Petrel"]}'],
  [[text('{ "a": 1, "b": 2 }')], { b: 2, a: 1 }, '{ "a": 1, "b": 2 }'],
  [[text("hello")], { result: "hello" }, "hello"],
  [[], { boats: [] }, '{"boats":[]}'],
])("of %j and %j it shows all, and nothing twice", async (content, structuredContent, expected) => {
  expect(await shown({ result: JSON.stringify({ content, structuredContent }) })).toBe(expected);
});

it("never shows a rounded id as if it were whole", async () => {
  const result = (content) => `{"content":${JSON.stringify(content)},"structuredContent":{"id":1234567890123456789}}`;
  expect(await shown({ result: result([]) })).toBe(
    '{"id":"about 1.23456789012346e+18 (too many digits to show exactly)"}',
  );
  expect(await shown({ result: result([text('{"id":1234567890123456789}')]) })).toBe('{"id":1234567890123456789}');
});

it("checks a result against a pattern with a needless escape", async () => {
  const outputSchema = { type: "object", properties: { at: { pattern: "^\\d\\-\\d$" } } };
  const given = (at) =>
    shown({
      tools: [listing("get", { outputSchema })],
      result: JSON.stringify({ content: [], structuredContent: { at } }),
    });
  expect(await given("1-2")).toBe('{"at":"1-2"}');
  expect(await given("12")).toMatch(/does not match/);
});

it("starts one new session when the server has forgotten the old, and makes each call once", async () => {
  const server = await mock();
  const tools = await toolsAt(server);
  Object.assign(server, { session: "second", methods: [] });
  const replies = [calling(["s_get", { n: 1 }], ["s_get", { n: 2 }]), "Done."];
  const result = await agentWith(tools, replies, { parallel: true }).run("Go.");
  expect(observationsOf(result)).toMatchObject([{ text: "ran" }, { text: "ran" }]);
  expect(server.methods).toEqual(["initialize", "tools/list", "tools/call", "tools/call"]);
});

it("speaks to a server that has no initialize", async () => {
  expect(await shown({ modern: true })).toBe("ran");
});

it("goes through the proxy of the environment", async () => {
  const proxy = await mock();
  vi.stubEnv("http_proxy", proxy.url).stubEnv("no_proxy", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  // Loopback is exempt from proxies, but not in this spelling.
  const url = `${proxy.url.replace("127.0.0.1", "[::ffff:7f00:1]")}/mcp`;
  expect(Object.keys(await toolsAt({ url }))).toEqual(["s_get"]);
  expect(proxy.paths[0]).toBe(url);
});
