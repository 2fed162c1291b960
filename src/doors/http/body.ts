import { messageOf, ThoughtloopError } from "../../core/errors.ts";

export const tooLarge = (limit: number): ThoughtloopError =>
  new ThoughtloopError("body-too-large", `The body is over the limit of ${limit} bytes. Send less.`);

/** Not Hono's `bodyLimit`, which copies the request, and fails on those of its own Node adapter when they are chunked. */
async function bytesOf({ body }: Request, limit: number): Promise<ArrayBuffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > limit) throw tooLarge(limit);
    chunks.push(chunk);
  }
  return new Blob(chunks).arrayBuffer();
}

export async function jsonOf(request: Request, limit: number): Promise<unknown> {
  const bytes = await bytesOf(request, limit);
  if (bytes.byteLength === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new ThoughtloopError("not-json", 'The body must be JSON, with the header "Content-Type: application/json".');
  }
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new ThoughtloopError("invalid-json", `The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
