// The thread that reads PDFs, one at a time. PDF.js has no limit on what a stream unpacks to, and cannot be interrupted.
import { parentPort } from "node:worker_threads";
import { messageOf } from "../../core/errors.ts";
import { type PdfText, readPages } from "./pdf-pages.ts";

export type PdfReply = PdfText | { name: string; message: string };

const MB = 2 ** 20;
const ALLOWED = { base: 128 * MB, perByte: 30, perPage: MB / 2 };
/** Smaller buffers are many, and soon freed. */
const COUNTED_FROM = 2 ** 16;
const TOO_MUCH = `unpacking it takes over ${ALLOWED.base / MB} MB and ${ALLOWED.perByte} times its size, which is the limit`;

const reply = (message: PdfReply): void => parentPort?.postMessage(message);
let left = Number.POSITIVE_INFINITY;

function spend(bytes: number): void {
  left -= bytes;
  if (left >= 0) return;
  reply({ name: "RangeError", message: TOO_MUCH });
  // PDF.js would catch an error, and go on. This ends only the thread.
  process.exit(1);
}

// PDF.js unpacks through the platform's inflater, or else into a Uint8Array that it doubles. Both are counted.
globalThis.DecompressionStream = new Proxy(DecompressionStream, {
  construct(original, args) {
    const { readable, writable }: DecompressionStream = Reflect.construct(original, args);
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        spend(chunk.length);
        controller.enqueue(chunk);
      },
    });
    return { writable, readable: readable.pipeThrough(counter) };
  },
});
globalThis.Uint8Array = new Proxy(Uint8Array, {
  construct(original, args, target) {
    if (typeof args[0] === "number" && args[0] >= COUNTED_FROM) spend(args[0]);
    return Reflect.construct(original, args, target === Uint8Array ? original : target);
  },
});

parentPort?.on("message", (bytes: Uint8Array) => {
  left = ALLOWED.base + ALLOWED.perByte * bytes.length;
  const allowPage = (): void => {
    left += ALLOWED.perPage;
  };
  readPages(bytes, allowPage).then(reply, (error) => reply({ name: Object(error).name, message: messageOf(error) }));
});
