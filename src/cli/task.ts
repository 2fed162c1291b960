import { messageOf } from "../core/errors.ts";
import { formatBytes } from "../text/format.ts";
import { wrongCall } from "./options.ts";

const MAX_TASK_BYTES = 20e6;

/** The argument, or standard input where that is missing or "-". Nothing where a person is yet to type it. */
export async function readTask(argument: string | undefined): Promise<string | undefined> {
  if (argument !== undefined && argument !== "-") return argument;
  if (process.stdin.isTTY && argument === undefined) return undefined;
  return (await readInput(MAX_TASK_BYTES, "Give large texts with --docs instead.")).replaceAll("\r\n", "\n").trim();
}

/** All of standard input. `mend` is for input that is too large. */
export async function readInput(maxBytes: number, mend: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw wrongCall(`Standard input is over ${formatBytes(maxBytes)}. ${mend}`);
    chunks.push(chunk);
  }
  const { decodeText } = await import("../text/decode.ts");
  try {
    return decodeText(Buffer.concat(chunks));
  } catch (error) {
    throw wrongCall(`Standard input cannot be read. ${messageOf(error)}`);
  }
}
