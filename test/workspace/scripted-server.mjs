import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A scripted Chat Completions server on loopback: no model. `script` is a list of [tool, input], or a function that gives
 * one for the number of steps taken. It keeps no state, so a resumed run gets the reply that is due.
 */
export async function scriptedServer(script) {
  const server = createServer(async (request, response) => {
    if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const { messages } = await json(request);
    const step = messages.filter(({ role }) => role === "assistant").length;
    const [name, input] = (Array.isArray(script) ? script[step] : await script(step, messages)) ?? [
      "finish",
      { answer: "Done." },
    ];
    const call = {
      index: 0,
      id: `call_${step}`,
      type: "function",
      function: { name, arguments: JSON.stringify(input ?? {}) },
    };
    const chunk = (delta, finish_reason = null) =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${chunk({ role: "assistant", tool_calls: [call] })}${chunk({}, "tool_calls")}data: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    flags: ["--model", "openai-compatible:scripted", "--base-url", `http://127.0.0.1:${server.address().port}/v1`],
    close: () => server.close().closeAllConnections(),
  };
}
