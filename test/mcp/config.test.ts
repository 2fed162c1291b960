// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP files name variables in this form
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readServers } from "../../src/tools/mcp/config.ts";
import { tempFolder, warnings } from "../support/needs.ts";

function serversIn(content) {
  const file = join(tempFolder(), "mcp.json");
  writeFileSync(file, content);
  return readServers(file);
}

const PLAIN = '{ "mcpServers": { "a": { "command": "run", "args": ["1", "x//y"] } } }';

it.each([
  [
    "comments and trailing commas",
    '// mine\n{ "mcpServers": { /* one */ "a": { "command": "run", "args": ["1", "x//y",], }, }, }',
  ],
  ["a BOM", `\ufeff${PLAIN}\r\n`],
  ["UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le")],
  [
    "servers",
    '{ "inputs": [], "servers": { "a": { "type": "stdio", "command": "run", "args": [1, "x//y"], "env": null } } }',
  ],
  [
    "an editor's settings",
    '{ "mcp": { "servers": { "a": { "command": "run 1 \'x//y\'" }, "b": { "disabled": true } } } }',
  ],
  ["variables", '{ "mcpServers": { "a": { "command": "run", "args": ["${env:NO_SUCH_VARIABLE:-1}", "x//y"] } } }'],
])("reads a file with %s", async (_, content) => {
  expect(await serversIn(content)).toMatchObject([{ name: "a", command: "run", args: ["1", "x//y"] }]);
});

it.each([
  ["", /is empty/],
  ['{\n "mcpServers": { "a": {} "b": {} } }', /line 2, column 26 .*comma expected/],
  ['{ "mcpServers": { "a": {}, "a": {} } }', /"a" a second time/],
  ['{ "a": { "command": "run" } }', /needs "mcpServers"/],
  ['{ "mcpServers": [] }', /needs "mcpServers"/],
  ['{ "mcpServers": { "a": {} } }', /"a" needs either "command" or "url"/],
  ['{ "mcpServers": { "a": { "command": "run", "args": "-y" } } }', /a list as its "args"/],
  ['{ "mcpServers": { "a": { "command": "run", "trust": "false" } } }', /true or false as its "trust"/],
  ['{ "mcpServers": { "a": { "command": "run", "risk": "safe" } } }', /as a "risk"/],
  ['{ "mcpServers": { "a": { "command": "run", "toolFilter": { "x": 0 } } } }', /"toolFilter" of the server "a"/],
  ['{ "mcpServers": { "a": { "command": "run", "disabledTools": "x" } } }', /"disabledTools" must be a list/],
  ['{ "disabledTools": ["x"], "mcpServers": {} }', /"disabledTools" outside a server's entry/],
  ['{ "mcpServers": { "a": { "command": "run", "envFile": "no.env" } } }', /"envFile" that can be read.*no\.env/],
  ['{ "mcpServers": { "a": { "url": "localhost:1" } } }', /starts with http/],
  ['{ "mcpServers": { "a": { "command": "${NO_SUCH_VARIABLE}" } } }', /NO_SUCH_VARIABLE, which is not set/],
])("refuses %j", async (content, message) => {
  await expect(serversIn(content)).rejects.toMatchObject({
    code: "invalid-mcp-config",
    message: expect.stringMatching(message),
  });
});

it("warns of each key that has no effect, but not of notes, empty lists or an editor's other settings", async () => {
  const warned = warnings();
  const a = { command: "run", description: "Mine.", timeout: 5, autoApprove: ["x"], alwaysAllow: [], agrs: ["1"] };
  await serversIn(JSON.stringify({ "editor.toolbar": true, theme: "dark", mcpServers: { a } }));
  expect(warned).toEqual(
    [/"timeout".*"timeoutMs"/, /"autoApprove".*"risk"/, /"agrs"/].map((text) => expect.stringMatching(text)),
  );
});

it("leaves out the servers that the file switches off elsewhere", async () => {
  const mcpServers = { a: { command: "run" }, b: { command: "run" }, c: { command: "run" }, d: { isActive: false } };
  const file = { mcpServers, mcp: { allowed: ["a", "b", "d"] }, disabledMcpServers: ["b"] };
  expect((await serversIn(JSON.stringify(file))).map(({ name }) => name)).toEqual(["a"]);
});

it("reads an envFile under env, and knows the secrets in it", async () => {
  const envFile = join(tempFolder(), ".env");
  writeFileSync(envFile, '\ufeffZONE=north\r\n# mine\r\nexport API_TOKEN="abc123 def456"\r\nSORT_KEY=customer\r\n');
  const [server] = await readServers({ mcpServers: { a: { command: "run", envFile, env: { ZONE: "south" } } } });
  expect(server.env).toEqual({ ZONE: "south", API_TOKEN: "abc123 def456", SORT_KEY: "customer" });
  expect(server.secrets).toEqual(["abc123 def456"]);
});
