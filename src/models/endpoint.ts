import { ThoughtloopError } from "../core/errors.ts";
import { invalidOption, type ModelOptions } from "./options.ts";
import type { Provider } from "./providers.ts";

/** Where a model is served, and the credentials for it. */
export interface Endpoint {
  /** The provider's name, as in the spec. */
  name: string;
  provider: Provider;
  id: string;
  options: ModelOptions;
  /** Without credentials. Its query may hold one, so show `addressOf` instead. */
  base: URL;
  apiKey: string | undefined;
  headers: Record<string, string>;
  secrets: string[];
}

const SECRET_NAME = /auth|key|token|secret|sig|cookie|password/i;

export function resolveEndpoint(name: string, provider: Provider, id: string, options: ModelOptions): Endpoint {
  const base = baseOf(name, provider, options.baseUrl);
  const apiKey = keyOf(name, provider, options.apiKey);
  const headers: Record<string, string> = { "content-type": "application/json", "user-agent": "thoughtloop" };
  const secrets = apiKey ? [apiKey] : [];
  if (apiKey) headers.authorization = `Bearer ${apiKey}`;
  if (base.username || base.password) {
    const { unescape: decode } = process.getBuiltinModule("node:querystring");
    const token = Buffer.from(`${decode(base.username)}:${decode(base.password)}`).toString("base64");
    headers.authorization = `Basic ${token}`;
    secrets.push(token, decode(base.password || base.username));
    base.username = base.password = "";
  }
  for (const [header, value] of Object.entries(options.headers ?? {})) headers[header.toLowerCase()] = value;
  for (const [key, value] of [...Object.entries(options.headers ?? {}), ...base.searchParams]) {
    if (value && SECRET_NAME.test(key)) secrets.push(value.replace(/^(Bearer|Basic) +/i, ""));
  }
  return { name, provider, id, options, base, apiKey, headers, secrets };
}

/** `path` under the base address. One that starts with `../` is beside the `/v1`. */
export function urlOf({ base }: Endpoint, path: string): URL {
  const url = new URL(base);
  const root = base.pathname.replace(/\/+$/, "");
  url.pathname = path.startsWith("../") ? `${root.replace(/\/v1$/, "")}${path.slice(2)}` : `${root}/${path}`;
  return url;
}

export const addressOf = ({ base }: Endpoint): string => `${base.origin}${base.pathname.replace(/\/+$/, "")}`;

function baseOf(name: string, { baseUrl, urlVariable }: Provider, given: string | undefined): URL {
  const variable = given || !urlVariable ? undefined : process.env[urlVariable]?.trim();
  const text = given || (variable && completed(name, variable)) || baseUrl;
  if (!text) {
    const fix = `Give --base-url or the baseUrl option, such as http://localhost:8000/v1, or set ${urlVariable}.`;
    throw new ThoughtloopError("missing-base-url", `The provider "${name}" needs the server's address. ${fix}`);
  }
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    const source = variable ? urlVariable : "The base URL";
    throw invalidOption(`${source} must be an http:// or https:// address, such as http://localhost:8000/v1.`);
  }
  url.pathname = url.pathname.replace(/\/(chat\/completions|messages|responses)\/?$/, "");
  if (url.pathname === "/" && baseUrl) url.pathname = new URL(baseUrl).pathname;
  return url;
}

/** Ollama's variable may be a bare host, and Anthropic's is written without the `/v1`. */
function completed(name: string, address: string): string {
  if (name === "ollama" && !address.includes("://")) {
    const [, host, port = "11434"] = /^(.*?)(?::(\d+))?\/?$/.exec(address) ?? [];
    return `http://${!host || host === "0.0.0.0" ? "127.0.0.1" : host}:${port}`;
  }
  return name === "anthropic" ? address.replace(/(\/v1)?\/*$/, "/v1") : address;
}

export function keyInEnvironment({ keyVariables }: Provider): string | undefined {
  return keyVariables.map((variable) => process.env[variable]?.trim()).find(Boolean);
}

export function checkKey({ name, provider, apiKey }: Endpoint): void {
  if (apiKey || !provider.hosted) return;
  const fix = `Set ${provider.keyVariables[0]} in the environment (a .env file is not read), or pass apiKey to createModel().`;
  throw new ThoughtloopError("missing-api-key", `The provider "${name}" needs an API key. ${fix}`);
}

function keyOf(name: string, provider: Provider, given: string | undefined): string | undefined {
  const key = given?.trim() || keyInEnvironment(provider);
  if (key && !/^[ -~]+$/.test(key)) {
    throw invalidOption(
      `The API key for "${name}" holds a line break or a character that is not ASCII. Copy it again.`,
    );
  }
  return key;
}
