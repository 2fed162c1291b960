// A scripted Chat Completions model on loopback. It keeps no state: the next step follows from the pages in the request,
// so a subject that drops or trims its history never reaches the answer. It prints its base URL.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { answerFor, PAGE_BYTES, pageText, TOOL } from "./workload.mjs";

const THOUGHT = "The next page of the ledger may hold the entry we want".split(" ");
const pages = [];

/** By scanning: parsing a megabyte of JSON for each request would take the subject's core. */
function pagesIn(body) {
  let from = 0;
  for (let count = 0; ; count++) {
    pages[count] ??= Buffer.from(pageText(`p${count}`));
    const at = body.indexOf(`(start of p${count})`, from);
    from = at + PAGE_BYTES;
    if (at < 0 || !body.subarray(at, from).equals(pages[count])) return count;
  }
}

function eventsFor({ read, steps, words, bytes }) {
  const done = read >= steps;
  const text = done ? [answerFor(read)] : Array.from({ length: words }, (_, at) => `${THOUGHT[at % THOUGHT.length]} `);
  const opening = { id: `call_${read}`, type: "function", function: { name: TOOL.name, arguments: "" } };
  const fragments = ['{"page"', `:"p${read}`, '"}'].map((piece) => ({ function: { arguments: piece } }));
  const deltas = [
    { role: "assistant", content: "" },
    ...text.map((content) => ({ content })),
    ...(done ? [] : [opening, ...fragments].map((call) => ({ tool_calls: [{ index: 0, ...call }] }))),
  ];
  const input = bytes >> 2;
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: done ? "stop" : "tool_calls" }] },
    { choices: [], usage: { prompt_tokens: input, completion_tokens: text.length, total_tokens: input + text.length } },
  ];
  const common = { id: `chatcmpl-${read}`, object: "chat.completion.chunk", created: 1, model: "scripted" };
  return [...chunks.map((chunk) => JSON.stringify({ ...common, ...chunk })), "[DONE]"].map(
    (data) => `data: ${data}\n\n`,
  );
}

async function answer(body, response) {
  const at = Math.max(0, body.indexOf("Ledger "));
  const task = /^Ledger (\d+)\/(\d+)\/(\d+)/.exec(body.toString("latin1", at, at + 40));
  if (!task) return response.writeHead(400).end('{"error":{"message":"The task is not in the request."}}');
  const [steps, words, gapMs] = task.slice(1).map(Number);
  const events = eventsFor({ read: pagesIn(body), steps, words, bytes: body.length });
  response.writeHead(200, { "content-type": "text/event-stream" });
  while (gapMs > 0 && events.length > 1) {
    response.write(events.shift());
    await sleep(gapMs);
  }
  response.end(events.join(""));
}

const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk)).on("end", () => answer(Buffer.concat(chunks), response));
});
server.keepAliveTimeout = 300_000;
server.listen({ host: "127.0.0.1", port: 0, backlog: 1024 }, () => {
  console.log(`http://127.0.0.1:${server.address().port}/v1`);
});
// The rig holds our standard input, so this ends with it however it ends.
process.stdin.on("end", () => process.exit()).resume();
