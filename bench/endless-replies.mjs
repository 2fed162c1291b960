// Peak memory of a run whose server never stops sending: npm run build && node bench/endless-replies.mjs
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";

const LIMIT_MB = 300;
const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const delta = (value) => event({ choices: [{ delta: value }] });
const textBlock = event({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } });

/** The provider, what is sent once, and what is then sent for ever. */
const CASES = {
  "one-character deltas": ["openai-compatible", "", delta({ content: "潮" })],
  "long deltas": ["openai-compatible", "", delta({ reasoning: "tide ".repeat(2000) })],
  arguments: ["openai-compatible", "", delta({ tool_calls: [{ index: 0, function: { arguments: "1," } }] })],
  "empty deltas": ["openai-compatible", "", delta({ content: "" })],
  "keep-alive comments": ["openai-compatible", "", ": still here\n\n"],
  "one line": ["openai-compatible", "data: 潮", "x"],
  "one event of many lines": ["openai-compatible", "", "data: x\n"],
  "a body": ["openai-compatible", '{"choices":"潮', "x"],
  "Anthropic deltas": [
    "anthropic",
    textBlock,
    event({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "ab" } }),
  ],
  "Responses items": [
    "openai",
    "",
    event({ type: "response.output_item.done", item: { type: "message", content: [] } }),
  ],
};

async function runOnce(spec, baseUrl) {
  const { createAgent, createModel } = await import("thoughtloop");
  const model = createModel(spec, { baseUrl, apiKey: "unused", retries: 0 });
  const { status, error } = await createAgent({ model }).run("Go on.", { onEvent() {} });
  console.log(
    JSON.stringify({ ending: error?.code ?? status, peakMb: Math.round(process.resourceUsage().maxRSS / 1024) }),
  );
}

async function measure([provider, opening, piece]) {
  const chunk = Buffer.from(piece.repeat(Math.ceil(60_000 / piece.length)));
  const server = createServer((request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const pour = () => {
      while (!response.destroyed && response.write(chunk));
    };
    response.on("drain", pour).write(opening);
    pour();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const args = [import.meta.filename, `${provider}:scripted`, `http://127.0.0.1:${server.address().port}/v1`];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  server.close();
  return JSON.parse(stdout);
}

if (process.argv[2]) await runOnce(process.argv[2], process.argv[3]);
else {
  for (const [name, plan] of Object.entries(CASES)) {
    const { ending, peakMb } = await measure(plan);
    console.log(`${name.padEnd(26)}${ending.padEnd(16)}${peakMb} MB`);
    if (ending !== "reply-too-long" || peakMb > LIMIT_MB) process.exitCode = 1;
  }
}
