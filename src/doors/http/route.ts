// A route is described once. The same schemas check its requests and become the OpenAPI document.
import type { Context } from "hono";
import { compileSchema } from "../../core/contracts/schema.ts";
import { messageOf, ThoughtloopError } from "../../core/errors.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import { MAX_ATTACHED_BYTES } from "../../runtime/attachments.ts";

export interface Route<Input = never> {
  method: "get" | "post";
  /** Below `/api`, with `:name` for its parameters. */
  path: string;
  name: string;
  summary: string;
  /** The query of a GET, or the JSON body of a POST. */
  input?: Record<string, JsonSchema>;
  required?: string[];
  /** The schema of a JSON reply, or the media type of another. */
  reply: JsonSchema | string;
  handle(call: { input: Input; id: string; c: Context }): Promise<object> | object;
}

export const inputSchema = ({ input = {}, required = [] }: Route): JsonSchema => ({
  type: "object",
  properties: input,
  required,
  additionalProperties: false,
});

const BODY_BYTES = 2 ** 20;
/** In base64, with room for line breaks. */
const ATTACHED_BYTES = MAX_ATTACHED_BYTES * 1.4;

const tooLarge = (limit: number): ThoughtloopError =>
  new ThoughtloopError("body-too-large", `The body is over the limit of ${limit} bytes. Send less.`);

export function handlerOf(route: Route, maxBodyBytes: number | undefined): (c: Context) => Promise<Response> {
  const schema = compileSchema(inputSchema(route), `The input of ${route.name}`);
  const isPost = route.method === "post";
  return async (c) => {
    const checked = await schema.validate(
      isPost ? await bodyWithin(c, route, maxBodyBytes) : queryOf(c, route),
      c.req.raw.signal,
    );
    if (checked.problem !== undefined) {
      throw new ThoughtloopError(
        "invalid-request",
        `The ${isPost ? "body" : "query"} does not fit. ${checked.problem}`,
      );
    }
    const reply = await route.handle({ input: checked.value as never, id: c.req.param("id") ?? "", c });
    // Not `instanceof`: a server may have replaced the global class.
    return "arrayBuffer" in reply ? (reply as Response) : c.json(reply, isPost ? 202 : 200);
  };
}

/** Not Hono's `bodyLimit`, which copies the request, and fails on those of its own Node adapter when they are chunked. */
async function bytesOf({ body }: Request, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > limit) throw tooLarge(limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function bodyWithin(c: Context, { input }: Route, limit: number | undefined): Promise<unknown> {
  if (limit !== undefined || !input?.attachments) return bodyOf(c, limit ?? BODY_BYTES);
  const body = await bodyOf(c, BODY_BYTES + ATTACHED_BYTES);
  const rest = isObject(body) ? { ...body, attachments: undefined } : body;
  if (Buffer.byteLength(JSON.stringify(rest)) > BODY_BYTES) throw tooLarge(BODY_BYTES);
  return body;
}

async function bodyOf(c: Context, limit: number): Promise<unknown> {
  const bytes = await bytesOf(c.req.raw, limit);
  if (bytes.byteLength === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new ThoughtloopError("not-json", 'The body must be JSON, with the header "Content-Type: application/json".');
  }
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new ThoughtloopError("invalid-json", `The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}

function queryOf(c: Context, { input }: Route): Record<string, unknown> {
  const typed = (name: string, text: string): unknown => {
    const type = input?.[name]?.type;
    if (type === "integer" && /^-?\d{1,15}$/.test(text)) return Number(text);
    if (type === "boolean" && (text === "true" || text === "false")) return text === "true";
    return text;
  };
  return Object.fromEntries(Object.entries(c.req.query()).map(([name, text]) => [name, typed(name, text)]));
}
