import { ThoughtloopError } from "../../core/errors.ts";

/** `path` on the user's server. `base` may end in it already. The message leaves `base` out: it may hold a password. */
export function serverUrl(base: string, path: string): URL {
  const url = URL.canParse(base) ? new URL(base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ThoughtloopError("invalid-option", "The search server's address must start with http:// or https://.");
  }
  const folder = url.pathname.replace(/\/+$/, "");
  url.pathname = folder.endsWith(`/${path}`) ? folder : `${folder}/${path}`;
  return url;
}

export function withQuery(endpoint: URL, parameters: Record<string, string>): URL {
  const url = new URL(endpoint);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}
