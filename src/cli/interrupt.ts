import { paint, tell } from "./terminal.ts";

export const SIGNALS = { SIGINT: 130, SIGTERM: 143, SIGHUP: 129 } as const;

/** Runs `work` with a signal that Ctrl-C or SIGTERM aborts. A second one ends the process at once. */
export async function interruptible<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (name: keyof typeof SIGNALS) => {
    // npm passes on the Ctrl-C that the terminal has already sent, so one press may arrive twice.
    if (firstAt && Date.now() - firstAt > 300) process.exit(SIGNALS[name]);
    firstAt ||= Date.now();
    controller.abort();
  };
  const hint = () => slow.push(setTimeout(tell, 1000, paint("dim", "Stopping. Press Ctrl-C again to quit at once.")));
  const slow: NodeJS.Timeout[] = [];
  controller.signal.addEventListener("abort", hint);
  for (const name of Object.keys(SIGNALS)) process.on(name, onSignal);
  try {
    return await work(controller.signal);
  } finally {
    slow.forEach(clearTimeout);
    for (const name of Object.keys(SIGNALS)) process.off(name, onSignal);
  }
}

/** For a command that serves until it is told to stop. */
export function untilInterrupted(): Promise<void> {
  return interruptible((signal) => new Promise((resolve) => signal.addEventListener("abort", () => resolve())));
}
