// Reads MCP configuration, including the formats and spellings of other clients.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseEnv } from "node:util";
import { RISKS } from "../../core/contracts/tool.ts";
import { hasCode, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import type { Risk } from "../../core/record/events.ts";
import { decodeText } from "../../text/decode.ts";
import { type Secret, secretsIn } from "../../text/secrets.ts";
import { isSelected, type Selection, selectedServers, selectedTools } from "./keys.ts";

/**
 * One server, with either `command` or `url`. In their values and in `args`, `env`, `envFile`, `cwd` and `headers`,
 * `${NAME}`, `${env:NAME}` and `${NAME:-default}` are read from the environment.
 */
export interface McpServerConfig {
  /** The program of a stdio server. */
  command?: string;
  /** The arguments of `command`. */
  args?: string[];
  /** Variables for the server. Of your own environment it gets only the basics, such as `PATH` and `HOME`. */
  env?: Record<string, string>;
  /** A file of `NAME=value` lines. `env` overrides it. */
  envFile?: string;
  /** The server's working folder. Relative paths start at the current folder, not at the configuration file. */
  cwd?: string;
  /** The address of an HTTP server. The proxy variables apply, and an expired session is started again. */
  url?: string;
  /** Sent with each request. Put credentials here: there is no OAuth sign-in. */
  headers?: Record<string, string>;
  /** `sse` chooses the older HTTP transport, which is also the default for a `url` that ends in `/sse`. */
  type?: string;
  /** Skips this server. */
  disabled?: boolean;
  /** Offers only these tools, by the server's own names for them. `*` is a wildcard. */
  includeTools?: string[];
  /** Never offers these tools. `*` is a wildcard. */
  excludeTools?: string[];
  /**
   * Takes each tool's risk from the server's annotations: `read` if read-only, `reversible` if neither destructive nor
   * open-world. Default false, which makes every tool `irreversible`.
   */
  trust?: boolean;
  /** One risk for all tools, or a risk for each by the server's own name for it. It overrides `trust`. */
  risk?: Risk | Record<string, Risk>;
  /** The time limit of each call, in milliseconds. Default 60,000. */
  timeoutMs?: number;
}

export type McpConfig = { mcpServers: Record<string, McpServerConfig> } | { servers: Record<string, McpServerConfig> };

export type Server = Pick<McpServerConfig, "trust" | "risk" | "timeoutMs"> & {
  name: string;
  secrets: Secret[];
  selection: Selection;
} & (
    | { command: string; args: string[]; env: Record<string, string>; cwd?: string }
    | { url: URL; headers: Record<string, string>; sse: boolean }
  );

const SECRET_NAME = /key|token|secret|passw|auth|credential|cookie/i;

export async function readServers(source: string | McpConfig): Promise<Server[]> {
  try {
    const config: unknown = typeof source === "string" ? await parseFile(source) : source;
    const file = isObject(config) ? config : {};
    const roots = isObject(file.mcp) ? [file, file.mcp] : [file];
    const lists = roots.flatMap((root) => [root.mcpServers, root.servers]).filter((list) => list !== undefined);
    if (lists.length === 0 || !lists.every(isObject)) {
      throw new Error('it needs "mcpServers", as in { "mcpServers": { "files": { "command": "…" } } }');
    }
    const selection = selectedServers(file);
    const entries = Object.entries(Object.assign({}, ...lists)).filter(([name]) => isSelected(name, selection));
    return entries.flatMap(([name, entry]) => serverOf(name, entry) ?? []);
  } catch (cause) {
    const subject = typeof source === "string" ? `The MCP file ${source}` : "The MCP configuration";
    const why = hasCode(cause, "ENOENT") ? "there is no such file" : messageOf(cause).replace(/\.$/, "");
    throw new ThoughtloopError("invalid-mcp-config", `${subject} cannot be used: ${why}.`, { cause });
  }
}

async function parseFile(path: string): Promise<unknown> {
  const text = decodeText(readFileSync(path));
  if (!text.trim()) throw new Error("it is empty");
  const { parse, printParseErrorCode, visit } = await import("jsonc-parser");
  const names: Set<string>[] = [];
  const onError = (
    code: Parameters<typeof printParseErrorCode>[0],
    _at: number,
    _length: number,
    line: number,
    column: number,
  ) => {
    const what = printParseErrorCode(code)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw new Error(`line ${line + 1}, column ${column + 1} is not JSON (${what})`);
  };
  visit(
    text,
    {
      onError,
      onObjectBegin: () => void names.push(new Set()),
      onObjectEnd: () => void names.pop(),
      onObjectProperty(name, _at, _length, line) {
        if (names.at(-1)?.has(name))
          throw new Error(`line ${line + 1} gives "${name}" a second time; rename or remove one`);
        names.at(-1)?.add(name);
      },
    },
    { allowTrailingComma: true },
  );
  return parse(text, [], { allowTrailingComma: true });
}

function serverOf(name: string, entry: unknown): Server | undefined {
  const needs = (what: string) => new Error(`the server "${name}" needs ${what}`);
  if (!isObject(entry)) throw needs('an object with "command" or "url"');
  const given = Object.fromEntries(entriesOf(entry));
  for (const key of ["disabled", "enabled", "isActive", "trust"]) {
    if (typeof (given[key] ?? false) !== "boolean") throw needs(`true or false as its "${key}"`);
  }
  if (given.disabled || given.enabled === false || given.isActive === false) return undefined;
  const { trust, risk, timeoutMs } = given as McpServerConfig;
  if (!(isObject(risk) ? Object.values(risk) : [risk ?? "read"]).every((tier) => RISKS.includes(tier))) {
    throw needs('"read", "reversible" or "irreversible" as a "risk"');
  }
  if (timeoutMs !== undefined && !(typeof timeoutMs === "number" && timeoutMs > 0))
    throw needs('a number above 0 as its "timeoutMs"');

  const text = (value: unknown, key: string): string => {
    if (["string", "number", "boolean"].includes(typeof value)) return expand(String(value), needs);
    throw needs(`text in "${key}"`);
  };
  const table = (key: string): Record<string, string> => {
    const value = given[key] ?? {};
    if (!isObject(value)) throw needs(`names and values in "${key}", as in { "NAME": "value" }`);
    return Object.fromEntries(entriesOf(value).map(([inner, item]) => [inner, text(item, key)]));
  };
  const env = { ...(given.envFile ? readEnvFile(text(given.envFile, "envFile"), needs) : {}), ...table("env") };
  const headers = table("headers");
  const secrets = secretsIn({ ...env, ...headers }, SECRET_NAME);
  const common = { name, trust, risk, timeoutMs, secrets, selection: selectedTools(name, given) };
  const address = given.url ?? given.serverUrl ?? given.httpUrl;
  if (Boolean(address) === Boolean(given.command)) throw needs('either "command" or "url"');
  if (address) {
    const url = URL.parse(text(address, "url").trim());
    if (!url || !/^https?:$/.test(url.protocol)) throw needs('a "url" that starts with http:// or https://');
    if (url.username || url.password) throw needs('its credentials in "headers", not in its "url"');
    const type = given.type ?? given.transport ?? given.transportType;
    secrets.push(...secretsIn(Object.fromEntries(url.searchParams), SECRET_NAME));
    return { ...common, url, headers, sse: type === undefined ? url.pathname.endsWith("/sse") : type === "sse" };
  }
  if (!Array.isArray(given.args ?? [])) throw needs('a list as its "args", as in ["--port", "1"]');
  const args = ((given.args ?? []) as unknown[]).map((arg) => text(arg, "args"));
  const [command = "", ...leading] = Array.isArray(given.command)
    ? given.command.map((word) => text(word, "command"))
    : wordsOf(text(given.command, "command"));
  return {
    ...common,
    command,
    args: [...leading, ...args],
    env,
    cwd: given.cwd ? resolve(text(given.cwd, "cwd")) : undefined,
  };
}

const entriesOf = (table: object): [string, unknown][] => Object.entries(table).filter(([, value]) => value !== null);

/** People put the whole command line in "command". A path with spaces stays whole. */
function wordsOf(command: string): string[] {
  if (existsSync(command)) return [command];
  return (command.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function expand(text: string, needs: (what: string) => Error): string {
  const known: NodeJS.ProcessEnv = { ...process.env, workspaceFolder: process.cwd(), userHome: homedir() };
  return text
    .replace(/^~(?=\/)/, homedir)
    .replace(/\$\{(?:(env|input):)?([\w-]+?)(?::-([^}]*))?\}/g, (whole, kind, name, fallback) => {
      if (kind === "input") throw needs(`a variable such as \${env:NAME} in place of ${whole}, since nobody is asked`);
      const value = known[name] || (fallback ?? known[name]);
      if (value === undefined) throw needs(`the environment variable ${name}, which is not set`);
      return value;
    });
}

function readEnvFile(path: string, needs: (what: string) => Error): Record<string, string> {
  try {
    return parseEnv(decodeText(readFileSync(path))) as Record<string, string>;
  } catch (error) {
    throw needs(`an "envFile" that can be read. ${messageOf(error)}`);
  }
}
