import { Writable } from "node:stream";

/**
 * Keeps standard output for a protocol, and gives the only stream that still reaches it. Whatever else this process
 * writes there, as an agent file or a tool may, goes to standard error.
 */
export function reserveStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // An error means that the reader has gone, which the end of standard input tells too.
  return new Writable({ write: (chunk, _, done) => void write(chunk, () => done()) });
}
