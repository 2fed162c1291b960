// An environment in another process: one line of JSON in, one line of JSON out.
// docs/eval.md has the messages.

import { createInterface } from "node:readline";
import { clip, isObject, type JsonObject } from "../core/json.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { sleep, Timeout, within } from "../core/wait.ts";
import { type Environment, type Episode, environmentFailed, type Transition } from "./environment.ts";
import { type Shell, startShell } from "./shell.ts";

const GRACE_MS = 1000;

/**
 * An environment that is a shell command. It gets one process for each concurrent episode, and a process is reset for
 * later episodes. Output lines that are not JSON objects are skipped. A reply with `error`, or the death of the
 * process, makes the task an error.
 */
export function bridge(
  command: string,
  options: {
    /** How long to wait for each reply, in milliseconds. Default 120,000. */
    timeoutMs?: number;
  } = {},
): Environment {
  warnOfUnknown("bridge()", options, ["timeoutMs"]);
  const { timeoutMs = 120_000 } = options;
  const all = new Set<EnvironmentProcess>();
  const idle: EnvironmentProcess[] = [];
  return {
    async reset({ id, task, answer, data }, signal) {
      let peer = idle.pop();
      while (peer?.isBroken) peer = idle.pop();
      const taken = peer ?? new EnvironmentProcess(command, timeoutMs);
      all.add(taken);
      const first = await taken.ask({ type: "reset", task: { ...data, id, task, answer } }, signal);
      return {
        ...(first as Pick<Episode, "observation" | "task" | "tools">),
        step: async (action, signal) => (await taken.ask({ type: "step", ...action }, signal)) as unknown as Transition,
        close: () => void idle.push(taken),
      };
    },
    async close() {
      await Promise.all([...all].map((peer) => peer.end()));
      all.clear();
      idle.length = 0;
    },
  };
}

class EnvironmentProcess {
  isBroken = false;
  readonly #shell: Shell;
  readonly #lines: AsyncIterator<string>;
  readonly #timeoutMs: number;

  constructor(command: string, timeoutMs: number) {
    this.#shell = startShell(command);
    this.#lines = createInterface({ input: this.#shell.child.stdout, crlfDelay: Infinity })[Symbol.asyncIterator]();
    this.#timeoutMs = timeoutMs;
    this.#shell.child.once("exit", () => this.#break());
  }

  async ask(request: JsonObject, signal: AbortSignal): Promise<Record<string, unknown>> {
    this.#shell.child.stdin.write(`${JSON.stringify(request)}\n`);
    try {
      return await within(this.#reply(), signal, this.#timeoutMs);
    } catch (error) {
      // Its reply may still come, and would be taken for the next one's.
      this.#break();
      if (!(error instanceof Timeout)) throw error;
      throw environmentFailed(
        `The environment gave ${error.message}. Does it flush each line?${this.#shell.lastError()}`,
      );
    }
  }

  /** The end of its input tells it to exit. */
  async end(): Promise<void> {
    this.#shell.child.stdin.end();
    const gone = new AbortController();
    void this.#shell.ended.then(() => gone.abort());
    await sleep(GRACE_MS, gone.signal);
    this.#break();
  }

  #break(): void {
    if (!this.isBroken) this.#shell.kill();
    this.isBroken = true;
  }

  /** Lines that are not JSON objects are skipped: libraries print banners. */
  async #reply(): Promise<Record<string, unknown>> {
    for (let line = await this.#lines.next(); !line.done; line = await this.#lines.next()) {
      const reply = parsed(line.value);
      if (!isObject(reply)) continue;
      if (reply.error) throw environmentFailed(`The environment failed: ${clip(String(reply.error), 300)}`);
      if (typeof reply.observation === "string") return reply;
      throw environmentFailed(`The environment's reply has no "observation": ${clip(line.value, 200)}`);
    }
    const code = await this.#shell.ended;
    throw environmentFailed(`The environment ended, with exit code ${code}.${this.#shell.lastError()}`);
  }
}

function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
