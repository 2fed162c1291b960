import type { JsonSchema } from "../../core/json.ts";
import { inputSchema, type Route } from "./route.ts";
import { NAMED, named } from "./schemas.ts";

const json = (schema: JsonSchema): object => ({ "application/json": { schema } });

export function openApi(routes: readonly Route[], basePath: string): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = `/api${route.path.replace(/:(\w+)/g, "{$1}")}`;
    paths[path] = { ...paths[path], [route.method]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "thoughtloop", version: "1" },
    servers: [{ url: basePath || "/" }],
    security: [{ token: [] }],
    paths,
    components: { schemas: NAMED, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}

function operationOf(route: Route): object {
  const { method, path, name, summary, input = {}, required = [], reply } = route;
  const isPost = method === "post";
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = isPost ? [] : Object.entries(input).map(([name, schema]) => ({ name, in: "query", schema }));
  return {
    operationId: name,
    summary,
    parameters: [...inPath, ...inQuery],
    requestBody: isPost ? { required: required.length > 0, content: json(inputSchema(route)) } : undefined,
    responses: {
      [isPost ? 202 : 200]: {
        description: isPost ? "The change is stored in the journal." : "Success.",
        content: typeof reply === "string" ? { [reply]: { schema: { type: "string" } } } : json(reply),
      },
      default: { description: "Refused, with the cause.", content: json(named("Failure")) },
    },
  };
}
