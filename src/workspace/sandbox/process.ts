import { spawn } from "node:child_process";
import { constants } from "node:os";
import { stripVTControlCharacters } from "node:util";

export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface Bounds {
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface Outcome {
  code: number;
  /** Both streams, in the order of arrival. The middle of a long one is dropped. */
  output: string;
  /** Why we ended it, if we did. */
  killed?: string;
  ms: number;
}

const KEPT_BYTES = 128 * 1024;
const MAX_OUTPUT_MB = 64;

/** Ends the whole process group: at a limit, on cancellation, and when the command itself exits. */
export function runProcess({ file, args, cwd, env }: Launch, { timeoutMs, signal }: Bounds): Promise<Outcome> {
  signal?.throwIfAborted();
  const started = performance.now();
  const child = spawn(file, args, {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    detached: process.platform !== "win32",
  });
  const output = new HeadAndTail();
  let killed: string | undefined;
  const kill = (why?: string) => {
    killed ??= why;
    try {
      if (child.pid) process.kill(process.platform === "win32" ? child.pid : -child.pid, "SIGKILL");
    } catch {
      // It has ended already.
    }
  };
  const timer = setTimeout(kill, timeoutMs, `it ran for over ${Math.round(timeoutMs / 100) / 10} s`);
  const cancel = () => kill("it was cancelled");
  signal?.addEventListener("abort", cancel);
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk: Buffer) => {
      if (output.add(chunk) > MAX_OUTPUT_MB * 1024 * 1024) kill(`it printed over ${MAX_OUTPUT_MB} MB`);
    });
    // Without a sandbox, a daemon can leave the group and hold the pipe open.
    child.once("exit", () => setTimeout(() => stream.destroy(), 2000).unref());
  }
  child.once("exit", () => kill());
  return new Promise<Outcome>((resolve, reject) => {
    child.once("error", reject);
    child.once("close", (code, name) => {
      const ms = performance.now() - started;
      resolve({ code: code ?? 128 + (name ? constants.signals[name] : 0), output: output.text(), killed, ms });
    });
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  });
}

/** As the model is told it. */
export function describeOutcome({ code, output, killed }: Outcome): string {
  return [killed ? `The command was stopped because ${killed}.` : `Exit code ${code}.`, output.trimEnd()]
    .filter(Boolean)
    .join("\n");
}

export const shellQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

class HeadAndTail {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;
  #dropped = 0;

  /** Gives the number of bytes so far. */
  add(chunk: Buffer): number {
    if (this.#total < KEPT_BYTES) this.#head.push(chunk);
    else {
      this.#tail.push(chunk);
      this.#tailBytes += chunk.length;
    }
    while (this.#tailBytes > 2 * KEPT_BYTES) {
      const { length } = this.#tail.shift() ?? [];
      this.#tailBytes -= length;
      this.#dropped += length;
    }
    this.#total += chunk.length;
    return this.#total;
  }

  text(): string {
    const gap = Buffer.from(this.#dropped ? `\n[${this.#dropped} bytes left out]\n` : "");
    return stripVTControlCharacters(Buffer.concat([...this.#head, gap, ...this.#tail]).toString());
  }
}
