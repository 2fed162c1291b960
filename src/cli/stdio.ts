// Standard input and output as the channel of a protocol. A logger or a program that a tool starts writes to descriptor
// 1 itself, and Node cannot redirect that. So the command runs again in a child, which has the channel on 3 and 4.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { SIGNALS } from "./interrupt.ts";

export interface Channel {
  input: Readable;
  output: Writable;
}

const IS_CHILD = "THOUGHTLOOP_CHANNEL";

/** Calls `serve` in a process whose standard output goes to standard error, and whose standard input is empty. */
export async function overStdio(serve: (channel: Channel) => Promise<void>): Promise<void> {
  if (!process.env[IS_CHILD]) return relay();
  // A tool may start this command too.
  delete process.env[IS_CHILD];
  const input = new Socket({ fd: 3, writable: false });
  // An error means that the reader has gone, which the end of the input tells too.
  const output = new Socket({ fd: 4, readable: false }).on("error", () => {});
  try {
    await serve({ input, output });
  } finally {
    input.destroy();
    await Promise.allSettled([finished(output.end())]);
  }
}

async function relay(): Promise<void> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    stdio: ["ignore", 2, 2, "pipe", "pipe"],
    env: { ...process.env, [IS_CHILD]: "1" },
  });
  const [input, output] = child.stdio.slice(3) as [Writable, Readable];
  process.stdin.pipe(input).on("error", () => {}); // The child has exited, and prints its own error.
  output.pipe(process.stdout, { end: false });
  // With nobody to read it, the child must not wait to write.
  process.stdout.on("error", () => output.resume());
  for (const name of Object.keys(SIGNALS)) process.on(name, (signal) => child.kill(signal));
  const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
  process.stdin.destroy();
  process.exitCode = code ?? 128 + constants.signals[signal];
}
