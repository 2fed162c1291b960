import { fstatSync } from "node:fs";
import { formatBytes } from "./format.ts";
import { wrongCall } from "./options.ts";

const MAX_BYTES = 20e6;

/** The argument, or standard input where that is missing or "-". Nothing where a person is yet to type it. */
export async function readTask(argument: string | undefined): Promise<string | undefined> {
  if (argument !== undefined && argument !== "-") return argument;
  if (process.stdin.isTTY && argument === undefined) return undefined;
  if (fstatSync(0).isDirectory()) throw wrongCall("Standard input is a folder. Pipe the task in as text.");
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES)
      throw wrongCall(`The task is over ${formatBytes(MAX_BYTES)}. Give large texts with --docs instead.`);
    chunks.push(chunk);
  }
  const { decodeText } = await import("../support/decode.ts");
  return decodeText(Buffer.concat(chunks)).text.replaceAll("\r\n", "\n").trim();
}
