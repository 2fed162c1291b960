// A route is described once. The same schemas check its requests and become the OpenAPI document.
import type { Context } from "hono";
import { compileSchema } from "../../core/contracts/schema.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import { MAX_ATTACHED_BYTES } from "../../runtime/attachments.ts";
import { jsonOf, tooLarge } from "./body.ts";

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

async function bodyWithin(c: Context, { input }: Route, limit: number | undefined): Promise<unknown> {
  if (limit !== undefined || !input?.attachments) return jsonOf(c.req.raw, limit ?? BODY_BYTES);
  const body = await jsonOf(c.req.raw, BODY_BYTES + ATTACHED_BYTES);
  const rest = isObject(body) ? { ...body, attachments: undefined } : body;
  if (Buffer.byteLength(JSON.stringify(rest)) > BODY_BYTES) throw tooLarge(BODY_BYTES);
  return body;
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
