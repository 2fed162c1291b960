// The thread that holds QuickJS. The engine is given a clock and a way to log, and nothing else of the machine.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { parentPort } from "node:worker_threads";
import { Intrinsics, type JSValueHandle, QuickJS } from "quickjs-wasi";
import { guest } from "./guest.ts";

/** Opens a new engine, in place of the one before. */
export interface OpenMessage {
  memoryBytes: number;
}

export interface Job {
  /** A `Command`, as JSON. */
  command: string;
  now: number;
  /** What remains of the script's limits. */
  ms: number;
  calls: number;
  logChars: number;
}

/** `report` is a `Report`, as JSON. Without it the engine was interrupted, and must not be used again. */
type Outcome = { report: string } | { broken: string; stack?: string };
export type Done = Outcome & { log: string; ms: number };

declare const WebAssembly: { Module: new (bytes: Uint8Array) => object };
const wasm = new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm")));

async function open({ memoryBytes }: OpenMessage): Promise<(job: Job) => Done> {
  let job: Job = { command: "", now: 0, ms: 0, calls: 0, logChars: 0 };
  let deadline = Number.POSITIVE_INFINITY;
  let log = "";
  const vm = await QuickJS.create({
    wasm,
    memoryLimit: memoryBytes,
    interruptHandler: () => performance.now() > deadline,
    // What a script does must follow from the journal alone: not from this machine's zone, clock or garbage collection.
    timezoneOffset: 0,
    intrinsics: Intrinsics.ALL & ~(Intrinsics.WEAK_REF | Intrinsics.PERFORMANCE),
    wasi: (memory: { buffer: ArrayBuffer }) => ({
      clock_time_get(_clock: number, _precision: bigint, result: number) {
        new DataView(memory.buffer).setBigUint64(result, BigInt(Math.floor(job.now)) * 1_000_000n, true);
        return 0;
      },
    }),
    onUnhandledRejection(promise: JSValueHandle, reason: JSValueHandle, isHandled: boolean) {
      call("onRejection", promise, reason, isHandled ? vm.true : vm.false).dispose();
    },
  });
  const write = vm.newFunction("write", (line) => {
    if (log.length < job.logChars) log += `${line.toString().slice(0, job.logChars - log.length)}\n`;
    return vm.undefined;
  });
  const maxCalls = vm.newFunction("maxCalls", () => vm.newNumber(job.calls));
  const inside = vm.callFunction(vm.evalCode(`(${guest})`, "guest"), vm.undefined, write, maxCalls);

  function call(name: keyof ReturnType<typeof guest>, ...values: JSValueHandle[]): JSValueHandle {
    return inside.getProp(name).consume((method) => vm.callFunction(method, vm.undefined, ...values));
  }

  function work(): Outcome {
    try {
      vm.newString(job.command).consume((command) => call("take", command).dispose());
      vm.executePendingJobs();
      return { report: call("report").consume((report) => report.toString()) };
    } catch (error) {
      const { message, stack } = error as Error;
      if (performance.now() > deadline) return { broken: "time", stack };
      return { broken: /out of memory/.test(message) ? "memory" : message, stack };
    }
  }

  return (next) => {
    const began = performance.now();
    [job, deadline, log] = [next, began + next.ms, ""];
    return { ...work(), log, ms: performance.now() - began };
  };
}

let run: ((job: Job) => Done) | undefined;
parentPort?.on("message", async (message: OpenMessage | Job) => {
  if ("command" in message) return parentPort?.postMessage(run?.(message));
  run = await open(message);
  parentPort?.postMessage("open");
});
