/** Misuse, or a journal that cannot be used. `code` is stable; the message names the cause and the fix. */
export class ThoughtloopError extends Error {
  override name = "ThoughtloopError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/**
 * A request that gave no reply. The loop retries it if `retryable`, and otherwise ends the run as `failed`.
 * The loop recovers from two codes: `context-overflow` by compaction, and `tools-unsupported` by the text protocol.
 */
export class ModelError extends ThoughtloopError {
  override name = "ModelError";
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(
    code: string,
    message: string,
    options: ErrorOptions & { retryable?: boolean; retryAfterMs?: number } = {},
  ) {
    super(code, message, options);
    this.retryable = options.retryable ?? false;
    this.retryAfterMs = options.retryAfterMs;
  }
}

// By name, not `instanceof`: an agent file may load another copy of the package than the command line did.
export function isModelError(error: unknown): error is ModelError {
  return error instanceof Error && error.name === "ModelError";
}

export function isThoughtloopError(error: unknown): error is ThoughtloopError {
  return isModelError(error) || (error instanceof Error && error.name === "ThoughtloopError");
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** What was thrown, in words and without stack frames. */
export function messageOf(thrown: unknown): string {
  const message = typeof thrown === "object" && thrown !== null && "message" in thrown ? thrown.message : thrown;
  return String(message).replace(/\n[ \t]+at [^\n]*:\d+:\d+\)?/g, "") || "no reason given";
}

/** For a problem that the user should fix, but that does not stop the work. */
export function warn(message: string): void {
  console.warn(`thoughtloop: ${message}`);
}

export const isDiskFull = (error: unknown): boolean => hasCode(error, "ENOSPC") || hasCode(error, "EDQUOT");
