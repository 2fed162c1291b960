import { messageOf } from "../core/errors.ts";
import { formatBytes } from "../text/format.ts";
import { wrongCall } from "./options.ts";

const MAX_TASK_BYTES = 20e6;

/** The argument, or standard input where that is missing or "-". `undefined` at a terminal with no argument. */
export async function readTask(argument: string | undefined): Promise<string | undefined> {
  if (argument !== undefined && argument !== "-") return argument;
  if (process.stdin.isTTY && argument === undefined) return undefined;
  return (await readInput(MAX_TASK_BYTES, "Keep large texts in files. `run` can search them with --docs."))
    .replaceAll("\r\n", "\n")
    .trim();
}

/** All of standard input. `hint` is added to the error for input that is too large. */
export async function readInput(maxBytes: number, hint: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw wrongCall(`Standard input is over ${formatBytes(maxBytes)}. ${hint}`);
    chunks.push(chunk);
  }
  const { decodeText } = await import("../text/decode.ts");
  try {
    return decodeText(Buffer.concat(chunks));
  } catch (error) {
    throw wrongCall(`Standard input cannot be read. ${messageOf(error)}`);
  }
}
