import * as fs from "node:fs";
import { MAX_FILE_BYTES } from "./exclusions.ts";

const BATCH_BYTES = 1024 * 1024;

/** Gathers small files into large writes. The bytes that it gives are valid until the next call. */
export class PackWriter {
  readonly #file: number;
  readonly #buffer = Buffer.allocUnsafe(MAX_FILE_BYTES);
  #used = 0;

  constructor(path: string) {
    this.#file = fs.openSync(path, "w", 0o600);
  }

  append(bytes: Buffer): Buffer {
    return this.#fill(bytes.length, (room) => bytes.copy(room));
  }

  appendFile(file: number, size: number): Buffer {
    return this.#fill(size, (room) => {
      let filled = 0;
      for (let got = 1; got > 0 && filled < size; filled += got)
        got = fs.readSync(file, room, filled, size - filled, null);
      return filled;
    });
  }

  flush(): void {
    fs.writeFileSync(this.#file, this.#buffer.subarray(0, this.#used));
    this.#used = 0;
  }

  /** Syncs in the background, so that the first model request need not wait. */
  close(): void {
    fs.fsync(this.#file, () => fs.close(this.#file, () => {}));
  }

  #fill(size: number, write: (room: Buffer) => number): Buffer {
    if (this.#used + size > BATCH_BYTES) this.flush();
    const start = this.#used;
    this.#used += write(this.#buffer.subarray(start, start + size));
    return this.#buffer.subarray(start, this.#used);
  }
}
