// `local:`, a model that runs in this process. Nothing is fetched or loaded until a run needs it.

import type { Model, ModelCall, ModelInfo } from "../../core/contracts/model.ts";
import { isModelError, ModelError, messageOf } from "../../core/errors.ts";
import { makesCalls } from "../calls/format.ts";
import type { ModelOptions } from "../options.ts";
import { RECOMMENDED } from "./catalog.ts";
import type { Engine } from "./engine.ts";

const DEMONSTRATION_PARAMETERS = 500e6;

export function localModel(id: string, options: ModelOptions = {}): Model {
  const { contextTokens, temperature, topP, effort, maxOutputTokens } = options;
  const settings = { temperature, topP, effort, maxOutputTokens };
  let engine: Engine | undefined;
  const ready = async (call: ModelCall): Promise<Engine> => {
    engine ??= await (await import("./open.ts")).openEngine(id, contextTokens, call);
    return engine;
  };
  return {
    spec: `local:${id}`,
    describe: (call) => guarded(call, async () => infoOf(await ready(call))),
    generate: (request, call) =>
      guarded(call, async () => (await ready(call)).generate({ ...request, ...settings }, call)),
  };
}

function infoOf({ contextTokens, parameters, chat }: Engine): ModelInfo {
  const protocol = makesCalls(chat.format, parameters) ? "native" : "structured";
  const info: ModelInfo = {
    protocol,
    contextTokens,
    parameters,
    local: true,
    price: { input: 0, output: 0 },
    takes: { images: false },
  };
  if (parameters < DEMONSTRATION_PARAMETERS) {
    info.notice = `This is a demonstration model: it shows the loop at work, and is often wrong. For a better one, use --model ${RECOMMENDED.spec} (${RECOMMENDED.size}) or a hosted model.`;
  }
  return info;
}

/** Rejects as soon as the call is cancelled, even while it waits its turn, and otherwise only with a `ModelError`. */
function guarded<Value>({ signal }: ModelCall, work: () => Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const cancel = (): void => reject(signal.reason);
    signal.addEventListener("abort", cancel, { once: true });
    work()
      .then(resolve, (cause) => reject(isModelError(cause) ? cause : explain(cause)))
      .finally(() => signal.removeEventListener("abort", cancel));
  });
}

function explain(cause: unknown): ModelError {
  const why = messageOf(cause).split("\n")[0];
  const mend = /^(ENOSPC|EDQUOT|EACCES|EPERM|EROFS|ENOTDIR)/.test(why ?? "")
    ? " Check the path, or set THOUGHTLOOP_CACHE to a writable folder with room."
    : "";
  return new ModelError("local-model-failed", `The embedded model failed: ${why}.${mend}`, { cause });
}
