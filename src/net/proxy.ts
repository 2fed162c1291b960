import { EnvHttpProxyAgent } from "undici";
import { coded, type HttpRequest, type Listener, type Transfer } from "./transport.ts";

let agent: EnvHttpProxyAgent | undefined;

export function sendByProxy({ url, headers, body }: HttpRequest, listener: Listener): Transfer {
  const controller = new AbortController();
  const start = async () => {
    // Silence is watched by the caller, so undici's own time limits are off.
    agent ??= new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0 });
    const response = await agent.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: body ? "POST" : "GET",
      headers,
      body: body ? Buffer.concat(body) : null,
      signal: controller.signal,
    });
    listener.head(response.statusCode, response.headers);
    response.body.on("data", (chunk: Buffer) => listener.data(chunk));
    response.body.on("end", () => listener.end()).on("error", (error) => listener.fail(error));
  };
  start().catch((error: Error) => listener.fail(coded("EPROXY", error.message)));
  return { destroy: () => controller.abort() };
}
