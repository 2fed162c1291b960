export { serveHealth } from "./health.ts";
export type { LogEntry } from "./log.ts";
export { type Health, startWorker, type Worker, type WorkerOptions } from "./worker.ts";
