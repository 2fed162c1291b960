import type { Readable, Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { messageOf, warn } from "../../core/errors.ts";
import { onAbort } from "../../core/wait.ts";
import { type McpConfig, mcpServer } from "./server.ts";

/** Serves until the host closes `input`, or the signal aborts. Runs that are at work then are cancelled. */
export async function serveMcp(
  config: Omit<McpConfig, "track">,
  { input, output, signal }: { input: Readable; output: Writable; signal: AbortSignal },
): Promise<void> {
  const working = new Set<Promise<unknown>>();
  const track = (work: Promise<unknown>): void => {
    working.add(work);
    void Promise.allSettled([work]).then(() => working.delete(work));
  };
  const served = serveStdio(() => mcpServer({ ...config, track }), {
    transport: new StdioServerTransport(input, output),
    onerror: (error) => warn(messageOf(error)),
  });
  await new Promise<void>((resolve) => {
    input.once("close", resolve).once("end", resolve);
    onAbort(signal, resolve);
  });
  await served.close();
  await Promise.allSettled(working);
}
