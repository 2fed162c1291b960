// A run's events as something to iterate over. The run never waits for its reader.

import type { LiveEvent } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";

/** What there is of a value so far: fields may be missing, lists short and texts cut. */
type Growing<Value> = Value extends readonly (infer Item)[]
  ? Growing<Item>[]
  : Value extends object
    ? { [Key in keyof Value]?: Growing<Value[Key]> }
    : Value extends string
      ? string
      : Value;

/** The answer so far, which nothing has checked. It starts afresh if the answer is sent back or the request fails. */
export interface PartialAnswer<Answer> {
  runId: string;
  type: "partial";
  answer: Growing<Answer>;
}

/** It can be read once, and keeps the events until then. Where `run` would reject, the loop throws too. */
export interface RunStream<Answer> extends AsyncIterable<LiveEvent | PartialAnswer<Answer>> {
  readonly result: Promise<Result<Answer>>;
}

type Listener = (event: LiveEvent) => void;

export function streamOf<Answer>(
  hasOutput: boolean,
  onEvent: Listener | undefined,
  begin: (onEvent: Listener) => Promise<Result<Answer>>,
): RunStream<Answer> {
  let unread: LiveEvent[] = [];
  let isOver = false;
  let hasLeft = false;
  let wake = (): void => {};
  const result = begin((event) => {
    if (!hasLeft) unread.push(event);
    wake();
    return onEvent?.(event);
  });
  const end = (): void => {
    isOver = true;
    wake();
  };
  // This also keeps a rejection from being unhandled for a caller who only iterates.
  result.then(end, end);

  async function* events(): AsyncGenerator<LiveEvent | PartialAnswer<Answer>> {
    try {
      const answers = hasOutput ? new (await import("./growing-answer.ts")).GrowingAnswer() : undefined;
      while (unread.length > 0 || !isOver) {
        if (unread.length === 0) await new Promise<void>((resolve) => (wake = resolve));
        for (const event of unread.splice(0)) {
          const answer = answers?.after(event) as Growing<Answer> | undefined;
          // The ending stays the last event.
          if (event.type !== "end") yield event;
          if (answer !== undefined) yield { runId: event.runId, type: "partial", answer };
          if (event.type === "end") yield event;
        }
      }
      await result;
    } finally {
      hasLeft = true;
      unread = [];
    }
  }
  const iterator = events();
  return { result, [Symbol.asyncIterator]: () => iterator };
}
