// The server can approve irreversible actions, and any web page that the user has open can send requests to loopback.
import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { ThoughtloopError } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

export const strictHeaders: MiddlewareHandler = async (c, next) => {
  await next();
  for (const [name, value] of Object.entries(HEADERS)) if (!c.res.headers.has(name)) c.res.headers.set(name, value);
};

/** The Host check defeats DNS rebinding, and the Origin check other sites, those on other local ports included. */
export function sameSite(hosts: readonly string[]): MiddlewareHandler {
  return (c, next) => {
    const host = (c.req.header("host") ?? new URL(c.req.url).host).toLowerCase();
    if (!hosts.includes(host.replace(/:\d+$/, ""))) {
      throw new ThoughtloopError(
        "wrong-host",
        `This server does not answer to "${clip(host, 100)}". Use localhost, or list the name in its hosts option.`,
      );
    }
    const origin = c.req.header("origin");
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new ThoughtloopError(
        "wrong-origin",
        `Pages from "${clip(origin, 100)}" may not call this server. Call it from your own backend.`,
      );
    }
    return next();
  };
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export function bearer(token: string): MiddlewareHandler {
  const expected = digest(token);
  return (c, next) => {
    const given = /^bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    if (given !== undefined && timingSafeEqual(digest(given), expected)) return next();
    const cause = given === undefined ? "The request has no token" : "That is not this server's token";
    throw new ThoughtloopError("unauthorized", `${cause}. Send the header "Authorization: Bearer TOKEN".`);
  };
}
