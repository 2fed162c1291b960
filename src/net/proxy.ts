import type { Dispatcher } from "undici";

let agent: Dispatcher | undefined;

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}

/** What carries requests to `url` when a proxy is set. undici applies `NO_PROXY`, and is slow to load, so only then. */
export async function proxyFor(url: URL): Promise<Dispatcher | undefined> {
  if (isLoopback(url)) return undefined;
  const { http_proxy, HTTP_PROXY, https_proxy, HTTPS_PROXY } = process.env;
  if (!(http_proxy || HTTP_PROXY || (url.protocol === "https:" && (https_proxy || HTTPS_PROXY)))) return undefined;
  const { EnvHttpProxyAgent } = await import("undici");
  // Plain HTTP is relayed, as curl has it: many proxies refuse a tunnel to any port but 443.
  agent ??= new EnvHttpProxyAgent({ proxyTunnel: false });
  return agent;
}
