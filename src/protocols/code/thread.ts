import { once } from "node:events";
import { existsSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { messageOf, ThoughtloopError } from "../../core/errors.ts";
import { Timeout, within } from "../../core/wait.ts";
import { ownFile } from "../../package/own-package.ts";
import type { Done, Job, OpenMessage } from "./worker.ts";

/** The engine watches the time itself, but not inside every built-in function. This much later, its thread is ended. */
const GRACE_MS = 1000;
const START_MS = 60_000;
/** WebAssembly has 32-bit addresses. */
const MOST_BYTES = 2 ** 31 - 1;
/** Starting a thread takes far longer than most scripts, so one is kept this long for the next run. */
const IDLE_MS = 5000;

let idle: { worker: Worker; timer: NodeJS.Timeout } | undefined;

/** A new engine, off the main thread. */
export class Thread {
  readonly #worker: Worker;
  readonly #opened: Promise<unknown>;
  #isBusy = true;

  constructor(memoryMb: number) {
    // An error reaches whoever waits for the thread's next message.
    this.#worker = idle?.worker ?? new Worker(workerFile(), { execArgv: [], env: {} }).on("error", () => {});
    clearTimeout(idle?.timer);
    idle = undefined;
    this.#worker.ref();
    this.#opened = this.#ask({ memoryBytes: Math.min(Math.ceil(memoryMb * 2 ** 20), MOST_BYTES) });
  }

  async run(job: Job, signal: AbortSignal): Promise<Done> {
    await within(this.#opened, signal, START_MS);
    const began = performance.now();
    try {
      return (await within(this.#ask(job), signal, job.ms + GRACE_MS)) as Done;
    } catch (error) {
      signal.throwIfAborted();
      return { broken: error instanceof Timeout ? "time" : messageOf(error), log: "", ms: performance.now() - began };
    }
  }

  close(): void {
    const worker = this.#worker;
    const end = (): void => {
      if (idle?.worker === worker) idle = undefined;
      void worker.terminate();
    };
    worker.unref();
    if (this.#isBusy || idle) end();
    else idle = { worker, timer: setTimeout(end, IDLE_MS).unref() };
  }

  async #ask(message: OpenMessage | Job): Promise<unknown> {
    this.#isBusy = true;
    this.#worker.postMessage(message);
    const [reply] = await once(this.#worker, "message");
    this.#isBusy = false;
    return reply;
  }
}

function workerFile(): string {
  try {
    const file = ownFile("dist/protocols/code/worker.js");
    if (existsSync(file)) return file;
  } catch {
    // An app has bundled this package without its files.
  }
  throw new ThoughtloopError(
    "missing-package",
    "The code protocol runs scripts in a thread, whose file is not in this bundle. Mark thoughtloop as external to the bundler.",
  );
}
