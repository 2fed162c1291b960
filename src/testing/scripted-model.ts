import type { Model, ModelInfo, ModelRequest, Reply } from "../core/contracts/model.ts";
import { ModelError } from "../core/errors.ts";
import type { Json } from "../core/json.ts";
import { sleep } from "../core/wait.ts";

/** Text, or text with tool calls. An `Error` is thrown in place of a reply. */
export type ScriptedReply =
  string | Error | (Partial<Omit<Reply, "calls">> & { calls?: { name: string; input?: Json; id?: string }[] });

export interface ScriptedModel extends Model {
  /** Every request so far, as it was when it was made. */
  readonly requests: ModelRequest[];
  /** How many replies of a list have not been given. */
  readonly unused: number;
}

/**
 * A fake model for tests. It returns the replies of a list in order, or what a function returns for each request. A
 * request with no reply left fails the run as `script-ended`. Each reply counts 10 tokens in and 5 out, unless it has
 * a `usage`. The second argument also takes what a model reports about itself, such as `price` and `contextTokens`.
 */
export function scriptedModel(
  script: readonly ScriptedReply[] | ((request: ModelRequest, index: number) => ScriptedReply | Promise<ScriptedReply>),
  {
    name = "model",
    latencyMs = 0,
    retries,
    ...info
  }: ModelInfo & {
    /** The spec is `scripted:NAME`, so that its runs cannot be mistaken for a real model's. Default "model". */
    name?: string;
    /** The delay before each reply, in milliseconds. Default 0. */
    latencyMs?: number;
    /** How often a retryable error is retried. Default 3. */
    retries?: number;
  } = {},
): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    spec: `scripted:${name}`,
    retries,
    requests,
    get unused() {
      return typeof script === "function" ? 0 : Math.max(0, script.length - requests.length);
    },
    describe: async () => info,
    async generate(live, { signal, onDelta }) {
      const request = { ...live, messages: [...live.messages] };
      const index = requests.push(request) - 1;
      if (latencyMs > 0) await sleep(latencyMs, signal);
      const given = typeof script === "function" ? await script(request, index) : script[index];
      if (given === undefined) {
        throw new ModelError(
          "script-ended",
          `The scripted model has no reply for request ${index + 1}. Add one to its script.`,
        );
      }
      if (given instanceof Error) throw given;
      const { calls, ...rest } = typeof given === "string" ? { text: given, calls: undefined } : given;
      const reply: Reply = { text: "", stop: "end", usage: { inputTokens: 10, outputTokens: 5 }, ...rest };
      if (calls) reply.calls = calls.map(({ input = {}, ...call }) => ({ ...call, arguments: JSON.stringify(input) }));
      if (reply.text) onDelta?.("text", reply.text);
      for (const [index, { name, arguments: input }] of reply.calls?.entries() ?? [])
        onDelta?.("input", input, { index, name });
      return reply;
    },
  };
}
