import type { Reply } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import { asText, clip, isObject } from "../../core/json.ts";
import type { Headers } from "../../net/index.ts";
import { parseExactJson } from "../../text/digits.ts";

/** Who was asked, for the wording of an error. */
export interface Server {
  /** The provider's name, as in the spec. */
  name: string;
  id: string;
  address: string;
  keyVariable?: string | undefined;
  secrets: readonly string[];
}

/** A server's error, from any of the shapes in which they come. */
export interface Complaint {
  /** For an error inside a 200, the status that it stands for. */
  status: number;
  /** Its message. */
  said: string;
  /** The message with every code, type and parameter name, to match against. */
  clues: string;
  error: Record<string, unknown>;
}

const MAX_SAID_CHARS = 400;
/** A time-out, a conflict, "too early", Groq's "no capacity", and a gateway that gave up. */
const PASSING = [408, 409, 425, 498, 499];
const OVERFLOW =
  /context.?(length|window|size|limit)|(prompt|input|messages?) (is |are )?too (long|large)|request.too.large|maximum (prompt|model|input) length|max_model_len|token count.{0,40}exceeds|reduce the length|exceeded model token limit|range of input length|no user query found/i;
const NO_TOOLS =
  /(not|n't|no endpoints found that) support (tool|function)(s\b|.use|.call)|(tools|tool.use|(tool|function).call(s|ing))\W{0,2} (is |are )?(not (supported|enabled)|unsupported)|--jinja|enable-auto-tool-choice|unsupported param\w*: .?tools|cannot use tools/i;
const NO_CREDIT = /insufficient.(quota|balance|credit)|spend.limit|billing_(error|hard)|credit balance/i;
const BAD_KEY = /(invalid|incorrect|missing).(x.)?api.?key|api.?key (is )?(not valid|invalid)|authentication_error/i;
const STATUS_BY_CLUE: [RegExp, number][] = [
  [/rate.?limit/i, 429],
  [/invalid.(request|prompt|argument)|permission_error|not_found/i, 400],
];

export function complaintOf(status: number, body: unknown): Complaint {
  const outer = Array.isArray(body) ? body[0] : body;
  const error: Record<string, unknown> = isObject(outer)
    ? isObject(outer.error)
      ? outer.error
      : outer
    : { message: outer };
  const upstream = isObject(error.metadata) ? error.metadata.raw : undefined;
  const words = [error.message ?? error.error ?? error.detail ?? error, upstream].map(asText).join(" ");
  const said = words.slice(0, 20_000).replace(/<\/?(html|head|title|body|h1|center|hr|p|!doctype)\b[^<>]*>/gi, " ");
  const clues = [said, error.code, error.type, error.param, error.details].map(asText).join(" ").slice(0, 30_000);
  const stated = [error.status_code, error.code, error.status].map(Number).find((code) => code >= 400 && code < 600);
  const implied = stated ?? STATUS_BY_CLUE.find(([clue]) => clue.test(clues))?.[1] ?? 500;
  return { status: status === 200 ? implied : status, said, clues, error };
}

/** Groq checks a model's call itself, and reports a bad one as an error. It is the model's mistake, and so a reply. */
export function rejectedCall({ error, said }: Complaint): Reply | undefined {
  if (error.code !== "tool_use_failed" && error.code !== "json_validate_failed") return undefined;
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
  return { text, stop: "invalid", detail: clip(said.trim(), MAX_SAID_CHARS) };
}

export function refusalError(complaint: Complaint, headers: Headers, server: Server): ModelError {
  const [code, mend, temporary = false] = diagnose(complaint, server);
  const wish = headers["x-should-retry"];
  const retryable = wish === "true" || (temporary && wish !== "false");
  const retryAfterMs = retryable ? waitOf(headers, complaint.clues) : undefined;
  const said = clean(complaint.said, server) || "no reason given";
  const message = `${server.address} answered ${complaint.status}: ${said.replace(/[.\s]*$/, ".")} ${mend}`.trim();
  return new ModelError(code, message, { retryable, ...(retryAfterMs !== undefined && { retryAfterMs }) });
}

function diagnose({ status, clues }: Complaint, server: Server): [code: string, mend: string, temporary?: boolean] {
  const key = server.keyVariable ? `${server.keyVariable} or the apiKey option` : "the API key";
  if (status === 401 || (status < 429 && BAD_KEY.test(clues))) return ["authentication", `Check ${key}.`];
  if (status === 402 || NO_CREDIT.test(clues)) return ["quota", "Add credit, or lower maxOutputTokens."];
  if (status === 429) return ["rate-limit", "Wait, or run fewer agents at once.", true];
  if (/reasoning.effort/i.test(clues) && /tools/i.test(clues) && status === 400) {
    return ["bad-request", `Use openai:${server.id}, which speaks the Responses API, or set effort to "none".`];
  }
  if (NO_TOOLS.test(clues))
    return ["tools-unsupported", "Use the text protocol, or a model and server that take tools."];
  if (status === 413 || OVERFLOW.test(clues)) {
    return ["context-overflow", "Shorten the task, or use a larger context window."];
  }
  if (status === 403) return ["permission", `Check that ${key} may use ${server.id}.`];
  if (status === 404 && server.name === "ollama") return ["not-found", `Run: ollama pull ${server.id}`];
  if (status === 404 || status === 405)
    return ["not-found", `Check the id "${server.id}", and the base URL with its /v1.`];
  if (status < 300) return ["bad-response", "Check the base URL, with its /v1.", true];
  if (status < 400) return ["bad-response", "Redirects are not followed: give the final address as the base URL."];
  if (PASSING.includes(status) || status >= 500) return ["server-error", "Try again later.", true];
  return ["bad-request", `Check the model's options, or run: thoughtloop doctor`];
}

function waitOf(headers: Headers, clues: string): number | undefined {
  const after = String(headers["retry-after"]);
  // Gemini, Groq and Azure may say it only in words.
  const [, amount, unit] = /(?:retry|try again) (?:in|after) ([\d.]+) ?(ms|s)/i.exec(clues) ?? [];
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

/** For a request that broke before the server had said all it had to say. */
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
    const mend = "Check whether it is http or https; name a private certificate in NODE_EXTRA_CA_CERTS.";
    return failed("unreachable", `${unreachable} ${mend}`, false);
  }
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|EADDRNOTAVAIL/.test(code)) {
    const mend = START_HINTS[server.name] ?? "Check the base URL, the network, and that the server is running.";
    return failed("unreachable", `${unreachable} ${mend}`, true);
  }
  if (/^(E[A-Z]+$|UND_ERR)/.test(code)) return lostReply(server);
  const mend = "Check that the base URL, with its /v1, is that of a model server.";
  return failed("bad-response", `The response of ${server.address} cannot be read (${why}). ${mend}`, true);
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
