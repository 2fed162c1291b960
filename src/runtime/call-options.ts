// The options of run, resume, fork and start. Ignoring a misplaced one would change the run without warning.
import { ThoughtloopError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { fixFor } from "./misplaced-options.ts";
import { type AgentOptions, OPTION_NAMES } from "./options.ts";

const DRIVING = ["signal", "onEvent", "context"];
const STARTING = ["id", "limits", "group", "meta", "seed"];
const KNOWN = {
  run: [...STARTING, "attachments", "history", ...DRIVING],
  resume: ["decisions", "message", "attachments", "limits", ...DRIVING],
  fork: ["afterStep", "message", "attachments", ...STARTING, ...DRIVING],
  start: [...STARTING, "attachments", "history"],
};

export type Method = keyof typeof KNOWN | "stream";

/** Refuses what is plainly meant as a setting, and warns of the rest, which may be a caller's own data. */
export function checkCallOptions(method: Method, given: unknown, agent: AgentOptions): void {
  if (typeof given === "string" || Array.isArray(given)) {
    const example = method === "resume" ? "{ message } or { decisions }" : "{ limits }";
    throw new ThoughtloopError("invalid-option", `${method}() takes its options as an object, as in ${example}.`);
  }
  if (!isObject(given)) return;
  const known = KNOWN[method === "stream" ? "run" : method];
  // An object that also served createAgent asks for nothing new.
  const others = Object.entries(given).filter(
    ([name, value]) => !known.includes(name) && value !== undefined && value !== agent[name as keyof AgentOptions],
  );
  if (others.length === 0) return;
  for (const [name] of others) {
    // Programs give the same options to every method.
    if (STARTING.includes(name) || DRIVING.includes(name)) continue;
    const isAgents = name !== "name" && OPTION_NAMES.includes(name);
    const fix = isAgents ? `Use agent.with({ ${name} }).` : fixFor("call", name);
    if (fix) throw new ThoughtloopError("invalid-option", `${method}() has no option "${name}". ${fix}`);
  }
  warnOfUnknown<{ [name: string]: unknown }, string>(`${method}()`, Object.fromEntries(others), known);
}
