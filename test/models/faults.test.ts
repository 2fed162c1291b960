import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo, LookupFunction } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createAgent, createModel } from "../../src/index.ts";
import { probeJson } from "../../src/net/index.ts";
import {
  type Answer,
  ask,
  calls,
  delta,
  frames,
  HELLO,
  json,
  KEY,
  refusal,
  says,
  serve,
  stream,
  tide,
} from "./server.ts";

const HALF = delta({ content: "At no" });
const begins =
  (text: string, then: Answer = () => {}): Answer =>
  (response, seen) =>
    response.write(text, () => then(response, seen));
const repeats =
  (text: string): Answer =>
  (response) => {
    const timer = setInterval(() => response.write(text), 5);
    response.on("close", () => clearInterval(timer));
  };
const page =
  (status: number): Answer =>
  (response) =>
    response.writeHead(status).end("<html><h1>Gateway</h1></html>");

describe("errors are classified, name a mend and hold no key", () => {
  test.each<[string, boolean, RegExp, Answer]>([
    ["authentication", false, /\[redacted\].*THOUGHTLOOP_API_KEY/, refusal(401, `Wrong key ${KEY}`)],
    ["authentication", false, /apiKey/, json({ error: "Incorrect API key provided." }, 400)],
    ["quota", false, /credit/, refusal(429, "Pay up.", { code: "insufficient_quota" })],
    ["quota", false, /credit/, refusal(429, "Capped.", { details: { error_code: "enforced_spend_limit_reached" } })],
    ["quota", false, /credit/, json({ error: "Your team has used all available credits." }, 429)],
    ["context-overflow", false, /No wait/, refusal(429, "Request too large for m on tokens per min (TPM).")],
    ["rate-limit", true, /Wait/, refusal(429, "Rate limit reached for m on tokens per min (TPM).")],
    ["context-overflow", false, /window/, refusal(400, "too many total text bytes: 9 > 8")],
    ["server-error", true, /later/, refusal(498, "No capacity.")],
    ["quota", false, /maxOutputTokens/, refusal(402, "Too dear.")],
    ["rate-limit", true, /Slow down/, json([{ error: { message: "Slow down" } }], 429)],
    ["not-found", false, /"m".*\/v1/, json({ detail: "Not Found" }, 404)],
    ["context-overflow", false, /window/, refusal(400, "Too big.", { type: "exceed_context_size_error" })],
    ["context-overflow", false, /window/, refusal(500, "no user query found in messages")],
    ["context-overflow", false, /window/, page(413)],
    ["tools-unsupported", false, /text protocol/, refusal(400, "gemma does not support tools")],
    ["tools-unsupported", false, /--jinja/, refusal(500, "tools param requires --jinja flag")],
    ["bad-request", false, /Responses/, refusal(400, "Function tools with reasoning_effort are not supported")],
    ["bad-request", false, /doctor/, refusal(400, "parallel_tool_calls is not supported")],
    ["server-error", true, /502: Gateway\./, page(502)],
    ["server-error", false, /No use/, refusal(500, "No use", {}, { "x-should-retry": "false" })],
    ["server-error", true, /Busy/, stream(HALF, { error: { message: "Busy" } })],
    ["server-error", true, /Busy/, json({ error: { message: "Busy" } })],
    ["rate-limit", true, /429/, stream({ error: { message: "Later", code: 429 } })],
    ["bad-response", false, /final address/, (response) => response.writeHead(307, { location: "/v2" }).end()],
    ["bad-response", true, /web page/, page(200)],
    ["bad-response", true, /not JSON/, stream(HALF, '{"choi', delta({ content: "n." }, "stop"))],
    ["connection-lost", true, /broke off/, stream(HALF)],
    ["connection-lost", true, /broke off/, stream(HALF, "[DONE]")],
    ["connection-lost", true, /broke off/, begins(frames([HALF]), (response) => response.destroy())],
    ["connection-lost", true, /broke off/, (response) => response.end('{"choices":[{"mess')],
  ])("%s, retryable %s: %s", async (code, retryable, message, answer) => {
    const error = await ask((await serve([answer])).model()).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "ModelError", code, retryable, message: expect.stringMatching(message) });
    expect(error.message).not.toContain(KEY);
  });

  test.each<[string, Answer]>([
    ["no response", () => {}],
    ["a stream that stalls", begins(frames([HALF]))],
    ["a body that stalls", begins('{"choices"')],
    ["comments for ever", repeats(": alive\n\n")],
    ["empty deltas for ever", repeats(frames([delta({ content: "" })]))],
    ["blank lines for ever", repeats("\n")],
  ])("%s is a timeout", async (_, answer) => {
    const { model } = await serve([answer]);
    await expect(ask(model(undefined, { idleMs: 40 }))).rejects.toMatchObject({ code: "timeout", retryable: true });
  });

  test("a server that is down", async () => {
    const { model, close } = await serve([]);
    close();
    await expect(ask(model("ollama:m"))).rejects.toMatchObject({
      code: "unreachable",
      message: expect.stringContaining("ollama serve"),
    });
  });
});

test.each([
  [{ "retry-after-ms": "250", "retry-after": "9" }, "", 250],
  [{ "retry-after": "1.5" }, "", 1500],
  [{ "retry-after": "Thu, 01 Jan 1970 00:00:00 GMT" }, "", 0],
  [{}, "Please retry in 7.2s.", 7200],
  [{ "retry-after": "soon" }, "", undefined],
])("the wait that %j %s asks for", async (headers, message, retryAfterMs) => {
  const { model } = await serve([refusal(429, message, {}, headers)]);
  await expect(ask(model())).rejects.toMatchObject({ retryAfterMs });
});

test.each([
  refusal(400, "Parsing failed.", { code: "output_parse_failed", failed_generation: "Need the tide." }),
  refusal(500, `error parsing tool call: raw='{"port":"context length"}]'`),
  refusal(500, "Failed to parse input at pos 12: <tool_call>"),
  stream(HALF, { error: { message: "XML syntax error on line 2: unexpected EOF" } }),
  refusal(500, "unexpected tokens remaining in message header"),
])("the model is told of a reply that the server could not parse (%#)", async (answer) => {
  const { model, body } = await serve([answer, says("At noon.")]);
  const result = await createAgent({ model: model(undefined, { retries: 0 }), tools: { tide } }).run("When?");
  expect([result.answer, body(1).messages.at(-1).content]).toEqual([
    "At noon.",
    expect.stringMatching(/could not use/),
  ]);
});

test("a run gets through a lost stream and a rate limit, and runs its tool once", async () => {
  const limited = refusal(429, "Later.", {}, { "retry-after-ms": "1" });
  const { model, requests } = await serve([limited, calls("tide", { port: "Hull" }), stream(HALF), says("At noon.")]);
  const result = await createAgent({ model: model(), tools: { tide } }).run("When?");
  expect(result).toMatchObject({
    status: "done",
    answer: "At noon.",
    steps: [{ actions: [{ tool: "tide" }] }, { actions: [] }],
  });
  expect(requests[3]?.raw).toBe(requests[2]?.raw);
});

test("a reply does not wait for a server that stays open after its last event", async () => {
  const { model } = await serve([begins(frames([delta({ content: "Hi" }, "stop"), "[DONE]"]))]);
  expect((await ask(model())).text).toBe("Hi");
});

test("cancelling closes the connection", async () => {
  const controller = new AbortController();
  let closed;
  const { model } = await serve([
    (response) => {
      closed = once(response, "close");
      response.write(frames([HALF]));
    },
  ]);
  const call = { signal: controller.signal, onDelta: () => controller.abort(new Error("Enough.")) };
  await expect(model().generate({ system: "", messages: [HELLO] }, call)).rejects.toThrow("Enough.");
  await closed;
});

test("connections are kept alive", async () => {
  const server = await serve([says("Hi")]);
  const model = server.model();
  for (let count = 0; count < 5; count++) await ask(model);
  expect(server.connections()).toBe(1);
});

test("a proxy carries requests for other hosts, and none for loopback or a pinned address", async () => {
  const server = await serve([says("Hi")], { "/pinned": json("direct") });
  const relayed: unknown[] = [];
  // Whatever host it is asked for, this proxy relays to our own server. Like many, it opens no tunnel for plain HTTP.
  const proxy = createServer((incoming, response) => {
    const { method, headers, url = "" } = incoming;
    relayed.push(url);
    const onward = { host: "127.0.0.1", port: server.port, path: new URL(url).pathname, method, headers };
    incoming.pipe(request(onward, (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502))));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void [proxy.close(), vi.unstubAllEnvs()]);
  for (const name of ["http_proxy", "HTTP_PROXY"])
    vi.stubEnv(name, `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");

  expect((await ask(server.model())).text).toBe("Hi");
  expect((await ask(createModel("openai-compatible:m", { baseUrl: "http://model.invalid/v1" }))).text).toBe("Hi");
  const lookup: LookupFunction = (_host, _options, done) =>
    setImmediate(done, null, [{ address: "127.0.0.1", family: 4 }]);
  const pinned = { url: new URL(`http://pinned.invalid:${server.port}/pinned`), headers: {}, idleMs: 5000, lookup };
  expect(await probeJson(pinned)).toBe("direct");
  expect(new Set(relayed.map((url) => new URL(String(url)).host))).toEqual(new Set(["model.invalid"]));
});
