// Classifies servers' errors by how to recover from them. Above each row is where its wording comes from.
import type { ErrorDetails, RequestPart, Server } from "./fault.ts";

interface Row {
  /** The statuses that it applies to. Default: all. */
  status?: (status: number) => boolean;
  /** Matched against the message, with every code and type. */
  pattern?: RegExp;
}

/** The model wrote something that the server could not read. The model is told, as after any malformed reply. */
const UNREADABLE: Row[] = [
  // Groq: github.com/langchain-ai/langchain/pull/31440. `output_parse_failed` is known only from its clients' code.
  { pattern: /\b(tool_use|json_validate|output_parse)_failed\b/ },
  // Ollama: github.com/ollama/ollama/issues/17638 and /14834
  { status: is(500), pattern: /error parsing tool call|tool call parsing failed|XML syntax error/i },
  // llama.cpp: github.com/ggml-org/llama.cpp/issues/24644 and /27025
  { status: is(500), pattern: /failed to parse input at pos|model produced output that does not match/i },
  // vLLM with gpt-oss: github.com/vllm-project/vllm/issues/51977
  { pattern: /HarmonyError|unexpected tokens remaining in message header/ },
];

const SUSPECT_PARTS: (Row & { part: RequestPart })[] = [
  // Servers refuse an image in too many words to list: github.com/jin-bo/agentao/pull/59
  { part: "images", status: is(400, 415, 422) },
  // OpenRouter says it with a 404: github.com/NousResearch/hermes-agent/pull/23411
  { part: "images", status: is(400, 404, 413, 500, 501), pattern: /image|multi.?modal|\bvision\b/i },
  // A PDF may have too many pages or bytes, or be sent to a gateway that takes none.
  { part: "files", status: is(400, 404, 415, 422, 500), pattern: /\bpdfs?\b|\bdocument\b|(\b|_)file(\b|_)/i },
  { part: "files", status: is(400, 413, 415, 422), pattern: /too large|request.too.large|content.{0,40}type/i },
  // OpenAI, Anthropic, Gemini and Moonshot: see the sources in schemas/dialects.ts
  {
    part: "schemas",
    status: is(400, 422, 500),
    pattern: /schema|function_?declaration|function\W{1,3}parameters|tools\W{1,2}\d+\W{1,3}parameters/i,
  },
];

/** `wait` is retried. After `shrink` and `use-text` the loop changes the request. `stop` is for the user to fix. */
type Recovery = "wait" | "shrink" | "use-text" | "stop";

export interface Cause {
  recovery: Recovery;
  code: string;
  fix: string | ((server: Server) => string);
}

const keyOf = ({ keyVariable }: Server) => (keyVariable ? `${keyVariable} or the apiKey option` : "the API key");
const BAD_KEY: Cause = { recovery: "stop", code: "authentication", fix: (server) => `Check ${keyOf(server)}.` };
const NO_CREDIT: Cause = { recovery: "stop", code: "quota", fix: "Add credit, or lower maxOutputTokens." };
const OVERFLOW: Cause = {
  recovery: "shrink",
  code: "context-overflow",
  fix: "Shorten the task, or use a larger context window.",
};
const OTHER: Cause = {
  recovery: "stop",
  code: "bad-request",
  fix: "Check the model's options, or run: thoughtloop doctor",
};

/** The first row that matches applies. One with only a status follows HTTP, or the vendors' SDKs. */
const CAUSES: (Row & Cause)[] = [
  { ...BAD_KEY, status: is(401) },
  // Gemini and xAI answer a wrong key with a 400.
  {
    ...BAD_KEY,
    status: (status) => status < 429,
    pattern: /(invalid|incorrect|missing).(x.)?api.?key|api.?key (is )?(not valid|invalid)|authentication_error/i,
  },
  // github.com/Agenta-AI/agenta/issues/6341
  { ...NO_CREDIT, status: is(402) },
  // The error codes of OpenAI, Anthropic and DeepSeek.
  { ...NO_CREDIT, pattern: /insufficient.(quota|balance|credit)|billing_(error|hard)|credit balance/i },
  // xAI says it with a 429: github.com/continuedev/continue/issues/10373
  { ...NO_CREDIT, pattern: /spend(ing)?.limit|(all available|out of|any|more|no) credits/i },
  // One request is over the limit for a whole minute: github.com/Aider-AI/aider/issues/1880
  {
    ...OVERFLOW,
    status: is(429, 413),
    pattern: /request too large.{0,300}tokens per/is,
    fix: "No wait can help. Shorten the task, lower maxOutputTokens, or raise the account's limit.",
  },
  { recovery: "wait", code: "rate-limit", status: is(429), fix: "Wait, or run fewer agents at once." },
  // github.com/vectorize-io/hindsight/pull/3121
  {
    ...OTHER,
    status: is(400),
    pattern: /^(?=.*reasoning.effort).*tools/is,
    fix: ({ id }) => `Use openai:${id}, which speaks the Responses API, or set effort to "none".`,
  },
  // The user asked for these, so they are not dropped as an optional field would be.
  {
    ...OTHER,
    status: is(400, 422),
    pattern:
      /\b(temperature|top_p)\b\W{0,3}(is |are |does |may |must |cannot |and |input |extra |range )|(parameter|value|argument)\W{1,4}(temperature|top_p)\b/i,
    fix: "Leave out temperature and topP, or give a value and an effort that this model takes.",
  },
  // github.com/ollama/ollama/issues/5793, github.com/ggml-org/llama.cpp/issues/10920, and vLLM's manual.
  {
    recovery: "use-text",
    code: "tools-unsupported",
    pattern:
      /(not|n't|no endpoints found that) support (tool|function)(s\b|.use|.call)|\b(tools|tool.use|(tool|function).call(s|ing))\W{0,2} (is |are )?(not (supported|enabled)|unsupported)|--jinja|enable-auto-tool-choice|unsupported param\w*: .?tools|cannot use tools/i,
    fix: "Use the text protocol, or a model and server that take tools.",
  },
  { ...OVERFLOW, status: is(413) },
  // The usual words, as in OpenAI's `context_length_exceeded` and llama.cpp's `exceed_context_size_error`.
  {
    ...OVERFLOW,
    pattern:
      /context.?(length|window|size|limit)|(prompt|input|messages?) (is |are )?too (long|large)|request.too.large|maximum (prompt|model|input) length|max_model_len|token count.{0,40}exceeds|reduce the length|exceeded model token limit|range of input length/i,
  },
  // Bedrock: github.com/strands-agents/harness-sdk/issues/3969
  { ...OVERFLOW, pattern: /too many (total |input )*(text bytes|tokens)(?!.{0,20}wait)/i },
  // Ollama has cut the task out of the prompt: github.com/ollama/ollama/issues/18107
  { ...OVERFLOW, pattern: /no user query found/i },
  { recovery: "stop", code: "permission", status: is(403), fix: (it) => `Check that ${keyOf(it)} may use ${it.id}.` },
  {
    recovery: "stop",
    code: "not-found",
    status: is(404, 405),
    fix: ({ name, id }) =>
      name === "ollama" ? `Run: ollama pull ${id}` : `Check the id "${id}", and the base URL with its /v1.`,
  },
  {
    recovery: "wait",
    code: "bad-response",
    status: (status) => status < 300,
    fix: "Check the base URL, with its /v1.",
  },
  {
    recovery: "stop",
    code: "bad-response",
    status: (status) => status < 400,
    fix: "Redirects are not followed: give the final address as the base URL.",
  },
  // A time-out, a conflict, "too early", Groq's "no capacity", and a gateway that gave up.
  {
    recovery: "wait",
    code: "server-error",
    status: (status) => status >= 500 || is(408, 409, 425, 498, 499)(status),
    fix: "Try again later.",
  },
];

function is(...statuses: number[]): (status: number) => boolean {
  return (status) => statuses.includes(status);
}

const matching = (details: ErrorDetails) => (row: Row) =>
  (row.status?.(details.status) ?? true) && (row.pattern?.test(details.fullText) ?? true);

export const isUnreadableReply = (details: ErrorDetails): boolean => UNREADABLE.some(matching(details));

export const causeOf = (details: ErrorDetails): Cause => CAUSES.find(matching(details)) ?? OTHER;

/** A 400 with a known cause, such as a full context, is not attributed to a part of the request. */
export function suspectPartsOf(details: ErrorDetails): RequestPart[] {
  const isExplained = causeOf(details) !== OTHER;
  const rows = SUSPECT_PARTS.filter(matching(details)).filter(({ pattern }) => pattern || !isExplained);
  return rows.map(({ part }) => part);
}
