import { Console } from "node:console";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { checkModels } from "../core/step/setup.ts";
import { ownFile, ownManifest } from "../package/own-package.ts";
import { cacheFolder } from "../package/paths.ts";
import { type Agent, createAgent, isAgent, setupOf } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { chooseModels } from "./choose-model.ts";
import { defined, type ModelFlags, wrongCall } from "./options.ts";

/**
 * The agent that a TypeScript or JavaScript module exports, as its default or as `agent`. The module may also export
 * just the options for `createAgent`, and leave the model out. `flags` and `overrides` win over what it says.
 */
export async function loadAgent(
  file: string,
  flags: ModelFlags & { fallbackModel?: string; replays?: boolean } = {},
  overrides: Partial<AgentOptions> = {},
): Promise<Agent> {
  const exported = await exportOf(resolve(file));
  const model = await modelsWith(flags, (isAgent(exported) ? exported.options : exported).model);
  const changes = defined({ model, ...overrides });
  const agent = isAgent(exported)
    ? exported.with(changes)
    : createAgent({ ...exported, ...changes, limits: { ...exported.limits, ...changes.limits } } as AgentOptions);
  // Now, not at the first run: a server or a worker that can reach no model should not start.
  if (!flags.replays) checkModels(setupOf(agent));
  return agent;
}

type Models = AgentOptions["model"];

/** Returns `undefined` to keep the file's own models. `--model` replaces them all. */
async function modelsWith(
  flags: ModelFlags & { fallbackModel?: string },
  given: Models | undefined,
): Promise<Models | undefined> {
  const [own, ...others] = [given ?? []].flat();
  const { model, baseUrl, contextTokens, temperature, effort, fallback } = flags;
  if (model !== undefined || own === undefined) return chooseModels({ ...flags, model: model ?? flags.fallbackModel });
  const [setting] = Object.keys(defined({ contextTokens, temperature, effort }));
  if (!setting && baseUrl === undefined) return fallback && [own, ...fallback];
  if (typeof own === "object" && baseUrl === undefined) {
    // Made again from its spec alone, the model would lose the address that the file gave it.
    throw wrongCall(`The agent file makes its own model. Set ${setting} there, or add --model.`);
  }
  return [
    ...(await chooseModels({ ...flags, model: specOf(own) ?? flags.fallbackModel })),
    ...(fallback ? [] : others),
  ];
}

/** The spec of the first model. */
export function specOf(models: Models): string | undefined {
  const [model] = [models].flat();
  return typeof model === "object" ? ("spec" in model ? model.spec : undefined) : model;
}

const invalid = (cause: string, options?: ErrorOptions) => new ThoughtloopError("invalid-agent-file", cause, options);

async function exportOf(path: string): Promise<Agent | Partial<AgentOptions>> {
  const module = await importFile(path, "agent");
  const exported = await (module.default ?? module.agent ?? module);
  if (isObject(exported) && ["with", "model", "tools", "instructions"].some((key) => key in exported)) return exported;
  throw invalid(`${path} exports no agent. End it with: export default createAgent({ … })`);
}

/** A TypeScript or JavaScript module of the user's. */
export async function importFile(path: string, kind: string): Promise<Record<string, unknown>> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw invalid(`There is no ${kind} file at ${path}. Check the path.`);
  // Standard output is the result's alone, whatever the module and its tools log.
  globalThis.console = new Console(process.stderr);
  const { createJiti } = await import("jiti");
  const jiti = createJiti(import.meta.url, {
    alias: ownExports(),
    fsCache: cacheFolder("agent-files"),
    interopDefault: false,
  });
  return jiti.import<Record<string, unknown>>(path).catch((cause: unknown) => {
    throw invalid(loadFailure(path, cause), { cause });
  });
}

/** No stack trace is printed, so the message has the line of the user's file that threw. */
function loadFailure(path: string, cause: unknown): string {
  const message = messageOf(cause).replace(/\nRequire stack:.*/s, "");
  const missing = /^Cannot find (?:module|package) '((?:@[\w.-]+\/)?\w[\w.-]*)['/]/.exec(message)?.[1];
  if (missing && missing !== "thoughtloop")
    return `${path} did not load: ${message}. Check the import, or in its folder run: npm install ${missing}`;
  const frames = String(Object(cause).stack)
    .split(/\n\s+at /)
    .slice(1);
  const line = frames.map((frame) => /^\d+/.exec(frame.split(`${path}:`)[1] ?? "")?.[0]).find(Boolean);
  return `${path} did not load: ${line ? `line ${line}: ` : ""}${message}`;
}

/** Lets a lone file import "thoughtloop" with nothing installed beside it. */
function ownExports(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(ownManifest().exports).flatMap(([name, { default: file }]) =>
      file ? [[`thoughtloop${name.slice(1)}`, ownFile(file)]] : [],
    ),
  );
}
