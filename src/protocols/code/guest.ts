// What runs inside QuickJS around the scripts. `guest` is sent there as source text, so it must use nothing outside itself.

import type { Json } from "../../core/json.ts";

/** A call's result: its value as text, or the message of its exception. */
export type Reply = { text: string; json?: true } | { thrown: string; name: string };

/** Starts a script, or gives the one that waits its results. */
export type Command = Start | { replies: Reply[] };

interface Start {
  code: string;
  /** The functions of the tools that the prompt lists, and of those that the model may never have heard of. */
  listed: string[];
  unlisted: string[];
  seed: number[];
  firstLine: number;
}

export interface Report {
  /** With none, the script has ended. */
  calls: { name: string; args: Json[] }[];
  answer?: Json;
  error?: { message: string; stack: string; isSyntax?: true };
}

interface Running {
  code: string;
  /** Evaluates in the script's own scope. Absent if it never began. */
  evaluate?: (source: string) => unknown;
  calls: Report["calls"];
  waiting: ((reply: Reply) => void)[];
  ending?: Omit<Report, "calls">;
  hasReturned: boolean;
  rejected: Map<unknown, unknown>;
}

/** `take` starts or resumes the script, and `report` gives its state once no job is pending. Both use JSON text. */
export function guest(write: (line: string) => void, maxCalls: () => number) {
  const { parse, stringify } = JSON;
  const FINISHED = Object.freeze(new Error("finish was called"));
  const NOT_AWAITED = "a promise was used as a value. Put await before the call";
  const running = (code: string): Running => ({
    code,
    calls: [],
    waiting: [],
    hasReturned: false,
    rejected: new Map(),
  });
  let script = running("");
  // biome-ignore lint/security/noGlobalEval: this runs in the sandbox
  const evaluate: (source: string) => unknown = globalThis.eval;
  /** The scope around every script: the tools, and the variables of earlier scripts. */
  const kept: Record<string, unknown> = Object.create(null);
  /** A scope between that and the script's own. A name that is put here stays hidden only if the script declared it. */
  const probe: Record<string, unknown> = Object.create(null);

  /** A copy that the journal can hold. */
  function passable(value: unknown): Json {
    const depths = new Map<unknown, number>();
    return parse(
      stringify(value, function (this: unknown, _key, given) {
        // JSON would turn these into null or {} silently.
        if (given instanceof Promise) throw new TypeError(NOT_AWAITED);
        if (typeof given === "number" && !Number.isFinite(given)) throw new TypeError(`${given} cannot be passed on`);
        const inner = readable("", given);
        const depth = (depths.get(this) ?? 0) + 1;
        if (depth > 64) throw new TypeError("a value that is passed on may have at most 64 levels");
        if (typeof inner === "object") depths.set(inner, depth);
        return inner;
      }),
    );
  }

  function readable(_key: string, value: unknown): unknown {
    if (value instanceof Promise) return `[${NOT_AWAITED}]`;
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    const isOdd = typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value));
    return isOdd || value instanceof Error ? String(value) : value;
  }

  function show(given: unknown): string {
    const value = readable("", given);
    try {
      return typeof value === "object" ? stringify(value, readable) : String(value);
    } catch (error) {
      return `[cannot be shown: ${error}]`;
    }
  }

  function log(...values: unknown[]): void {
    if (!script.ending) write(values.map(show).join(" "));
  }

  function finish(answer: unknown): never {
    if (answer === undefined) throw new TypeError("finish needs the answer, and got undefined");
    script.ending ??= { answer: passable(answer) };
    throw FINISHED;
  }

  function fail(thrown: unknown, isSyntax?: true): void {
    if (thrown === FINISHED || script.ending?.error) return;
    const stack = thrown instanceof Error ? String(thrown.stack) : "";
    script.ending = { error: { message: show(thrown), stack, isSyntax } };
  }

  const toolNamed =
    (name: string) =>
    (...given: unknown[]): Promise<unknown> => {
      if (script.ending || script.calls.length > maxCalls()) throw FINISHED;
      const args = passable(given) as Json[];
      // Made now, so that it has the line of the call.
      const error = new Error();
      script.calls.push({ name, args });
      return new Promise((resolve, reject) => {
        script.waiting.push((reply) => {
          if ("thrown" in reply) reject(Object.assign(error, { name: reply.name, message: reply.thrown }));
          else resolve(reply.json ? (reply.text ? parse(reply.text) : undefined) : reply.text);
        });
      });
    };

  /** Each takes the place of an earlier one of its name, whose value is then freed. */
  function keepVariables({ code, evaluate: inScript, hasReturned }: Running): void {
    if (!inScript) return;
    for (const name of new Set(code.match(/[\p{ID_Start}_$][\p{ID_Continue}$]*/gu))) {
      if (name === "arguments" || name === "eval") continue;
      probe[name] = probe;
      try {
        const [get, set] = inScript(`[() => ${name}, function () { ${name} = arguments[0] }]`) as (() => unknown)[];
        const value = get?.();
        // A script that broke off may not have reached a `var`.
        const isUnset = value === undefined && !hasReturned && name in kept;
        if (value !== probe && !isUnset) Object.defineProperty(kept, name, { get, set, configurable: true });
      } catch {
        // It is a keyword, or the script did not reach its declaration.
      }
      delete probe[name];
    }
  }

  function start({ code, listed, unlisted, seed, firstLine }: Start): void {
    keepVariables(script);
    const own = running(code);
    script = own;
    Math.random = seeded(seed);
    const give = (name: string, value: unknown) =>
      Object.defineProperty(kept, name, { value, writable: true, configurable: true });
    give("console", { log, info: log, warn: log, error: log, debug: log, dir: log, table: log });
    give("finish", finish);
    // An earlier script may have declared a tool's name. Where the model could not know the name, its variable stays.
    for (const name of [...listed, ...unlisted.filter((each) => !(each in kept))]) give(name, toolNamed(name));

    const opening =
      "(function () { with (arguments[0]) with (arguments[1]) return async function () { arguments[0](function () { return eval(arguments[0]); });";
    let run: (expose: (inScript: typeof evaluate) => void) => Promise<unknown>;
    try {
      // Blank lines give each script line numbers of its own.
      const source = `${"\n".repeat(firstLine - 1)}${opening} ${code}\n} })`;
      run = (evaluate(source) as (...scopes: object[]) => typeof run)(kept, probe);
    } catch (error) {
      fail(error, true);
      return;
    }
    run((inScript) => {
      own.evaluate = inScript;
    }).then(
      (value) => {
        own.hasReturned = true;
        if (value !== undefined) log(value);
      },
      (error) => fail(error),
    );
  }

  /** sfc32. */
  function seeded([a = 0, b = 0, c = 0, d = 0]: number[]): () => number {
    return () => {
      const next = (a + b + d) | 0;
      [a, b, c, d] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + next) | 0, (d + 1) | 0];
      return (next >>> 0) / 2 ** 32;
    };
  }

  // Two mistakes that would otherwise give "[object Promise]" or undefined, and a wrong result with no error.
  const refuseFieldOfPromise = (target: object, key: string | symbol, promise: unknown): unknown => {
    const isUse = typeof key === "string" ? key !== "toJSON" : key === Symbol.toPrimitive || key === Symbol.iterator;
    if (isUse && !(key in target)) throw new TypeError(NOT_AWAITED);
    return Reflect.get(target, key, promise);
  };
  Object.setPrototypeOf(Promise.prototype, new Proxy({}, { get: refuseFieldOfPromise }));
  const refuseFieldOfText = (target: object, key: string | symbol, text: unknown): unknown => {
    if (key in target || typeof key !== "string" || typeof text !== "string" || !/^\s*[[{]/.test(text))
      return Reflect.get(target, key, text);
    let value: object;
    try {
      value = parse(text);
    } catch {
      return undefined;
    }
    if (key in value) throw new TypeError(`this value is JSON text. Pass it to JSON.parse before you use .${key}`);
    return undefined;
  };
  Object.setPrototypeOf(String.prototype, new Proxy({}, { get: refuseFieldOfText }));

  return {
    take(json: string): void {
      const command: Command = parse(json);
      if ("code" in command) start(command);
      else for (const [index, settle] of script.waiting.splice(0).entries()) settle(command.replies[index] as Reply);
    },

    onRejection(promise: unknown, reason: unknown, isHandled: boolean): void {
      if (isHandled) script.rejected.delete(promise);
      else script.rejected.set(promise, reason);
    },

    report(): string {
      const calls = script.calls.splice(0);
      if (calls.length > 0) return stringify({ calls });
      // A failure that nothing waited for must not pass for a success.
      for (const reason of script.rejected.values()) fail(reason);
      if (!script.ending && !script.hasReturned) fail("it waits for a promise that nothing will settle");
      return stringify({ calls, ...script.ending });
    },
  };
}
