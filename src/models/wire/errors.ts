import type { Reply } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import { asText, clip, isObject } from "../../core/json.ts";
import type { Headers } from "../../net/index.ts";
import { parseExactJson } from "../../text/digits.ts";
import { causeOf, isUnreadableReply, suspectPartsOf } from "./causes.ts";
import { type ErrorDetails, RejectedRequest, type Server } from "./fault.ts";

const MAX_SAID_CHARS = 400;
const STATUS_BY_PATTERN: [RegExp, number][] = [
  [/rate.?limit/i, 429],
  [/invalid.(request|prompt|argument)|permission_error|not_found/i, 400],
];

export function errorDetailsOf(status: number, body: unknown): ErrorDetails {
  const outer = Array.isArray(body) ? body[0] : body;
  const error: Record<string, unknown> = isObject(outer)
    ? isObject(outer.error)
      ? outer.error
      : outer
    : { message: outer };
  const upstream = isObject(error.metadata) ? error.metadata.raw : undefined;
  const words = [error.message ?? error.error ?? error.detail ?? error, upstream].map(asText).join(" ");
  const said = words.slice(0, 20_000).replace(/<\/?(html|head|title|body|h1|center|hr|p|!doctype)\b[^<>]*>/gi, " ");
  const fullText = [said, error.code, error.type, error.param, error.details].map(asText).join(" ").slice(0, 30_000);
  const stated = [error.status_code, error.statusCode, error.code, error.status]
    .map(Number)
    .find((code) => code >= 400 && code < 600);
  const implied = stated ?? STATUS_BY_PATTERN.find(([pattern]) => pattern.test(fullText))?.[1] ?? 500;
  return { status: status === 200 ? implied : status, said, fullText, error };
}

/** Some servers report a call that they cannot read as an error. It is the model's mistake, and so a reply. */
export function rejectedCall(details: ErrorDetails, server: Server): Reply | undefined {
  if (!isUnreadableReply(details)) return undefined;
  const { error, said } = details;
  const text = typeof error.failed_generation === "string" ? error.failed_generation : "";
  const tagged = /^\s*<function=([\w-]+)\W{0,2}?(\{.*\})\W{0,2}?<\/function>\s*$/s.exec(text);
  if (tagged) return { text: "", calls: [{ name: tagged[1] as string, arguments: tagged[2] as string }], stop: "end" };
  try {
    const { name, arguments: input } = parseExactJson(text.replace(/^\s*<tool_call>|<\/tool_call>\s*$/g, "")) as Record<
      string,
      unknown
    >;
    if (typeof name === "string" && input)
      return { text: "", calls: [{ name, arguments: asText(input) }], stop: "end" };
  } catch {
    // Anything but one whole call could pass for an answer, so the model is asked again.
  }
  return { text, stop: "invalid", detail: clean(said, server) };
}

export function rejectionError(details: ErrorDetails, headers: Headers, server: Server): RejectedRequest {
  const { recovery, code, fix } = causeOf(details);
  const shouldRetry = headers["x-should-retry"];
  const retryable =
    recovery !== "shrink" && (shouldRetry === "true" || (recovery === "wait" && shouldRetry !== "false"));
  const retryAfterMs = retryable ? waitOf(headers, details.fullText) : undefined;
  const said = (clean(details.said, server) || "no reason given").replace(/[.\s]*$/, ".");
  const message = `${server.address} answered ${details.status}: ${said} ${typeof fix === "string" ? fix : fix(server)}`;
  return Object.assign(new RejectedRequest(code, message, { retryable, retryAfterMs }), {
    said,
    suspectParts: suspectPartsOf(details),
  });
}

function waitOf(headers: Headers, fullText: string): number | undefined {
  const after = String(headers["retry-after"]);
  // Gemini, Groq and Azure may say it only in words.
  const [, amount, unit] = /(?:retry|try again) (?:in|after) ([\d.]+) ?(ms|s)/i.exec(fullText) ?? [];
  const waits = [
    Number(headers["retry-after-ms"] || Number.NaN),
    /^[\d.]+$/.test(after)
      ? Number(after) * 1000
      : /[a-z]/i.test(after)
        ? Math.max(0, Date.parse(after) - Date.now())
        : -1,
    Number(amount) * (unit === "ms" ? 1 : 1000),
  ];
  return waits.map(Math.ceil).find((wait) => wait >= 0 && Number.isFinite(wait));
}

const START_HINTS: Record<string, string> = {
  ollama: "Start it with: ollama serve",
  llamacpp: "Start it with: llama-server -m MODEL.gguf",
};

/** For a request that failed before its response was complete. */
export function connectionError(thrown: unknown, server: Server): ModelError {
  const code = isObject(thrown) && typeof thrown.code === "string" ? thrown.code : "";
  const why = clean(thrown instanceof AggregateError ? code : messageOf(thrown), server);
  const failed = (kind: string, message: string, retryable: boolean) => new ModelError(kind, message, { retryable });
  const unreachable = `Cannot reach ${server.address} (${why}).`;
  if (code === "ETIMEDOUT") {
    return failed("timeout", `${server.address} fell silent (${why}). If the model is that slow, raise idleMs.`, true);
  }
  if (code === "EPROXY")
    return failed("unreachable", `${unreachable} Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.`, true);
  if (/CERT|_SSL_|_TLS_|SIGNATURE|EPROTO$/.test(code)) {
    const fix = "Check whether it is http or https; name a private certificate in NODE_EXTRA_CA_CERTS.";
    return failed("unreachable", `${unreachable} ${fix}`, false);
  }
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|EADDRNOTAVAIL/.test(code)) {
    const fix = START_HINTS[server.name] ?? "Check the base URL, the network, and that the server is running.";
    return failed("unreachable", `${unreachable} ${fix}`, true);
  }
  if (/^(E[A-Z]+$|UND_ERR)/.test(code)) return lostReply(server);
  const fix = "Check that the base URL, with its /v1, is that of a model server.";
  return failed("bad-response", `The response of ${server.address} cannot be read (${why}). ${fix}`, true);
}

export function lostReply({ address }: Server): ModelError {
  const message = `The reply from ${address} broke off before its end. Try again, or check the server's log.`;
  return new ModelError("connection-lost", message, { retryable: true });
}

/** One short line without secrets. A short key, such as "none", would only garble the message. */
function clean(text: string, { secrets }: Server): string {
  const safe = secrets.reduce(
    (rest, secret) => (secret.length < 6 ? rest : rest.replaceAll(secret, "[redacted]")),
    text,
  );
  return clip(safe.replace(/[\s\p{Cc}]+/gu, " ").trim(), MAX_SAID_CHARS);
}
