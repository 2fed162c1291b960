// The one place where a request is fitted to what its server accepts, for every wire format.
import type { Message, Model, ModelRequest, ModelTool } from "../../core/contracts/model.ts";
import { DIALECTS, type Dialect } from "../schemas/dialects.ts";
import { fitReply, fitTool } from "../schemas/fit.ts";
import { RejectedRequest } from "./fault.ts";
import { hasFiles, hasImages, withFilesAsText, withoutImages, withTrueLabels } from "./media.ts";

/**
 * Schemas are fitted to `dialect`. If the server rejects them, a PDF or an image, the request is retried with simpler
 * schemas, with the PDF's text or without the image. The change is remembered only if the retry succeeds.
 */
export function fitting(generate: Model["generate"], dialect: Dialect = DIALECTS.full): Model["generate"] {
  const plainest = fitterFor(DIALECTS.minimal);
  let accepted = fitterFor(dialect);
  const conversations = new WeakMap<readonly Message[], Message[]>();

  return async (request, call) => {
    let fit = accepted;
    let messages = conversations.get(request.messages) ?? [];
    conversations.set(request.messages, messages);
    for (const message of request.messages.slice(messages.length)) messages.push(withTrueLabels(message));
    const notices = new Map<string, string>();
    for (;;) {
      try {
        const reply = await generate({ ...request, ...fit(request), messages }, call);
        if (notices.size === 0) return reply;
        if (fit === plainest) accepted = fit;
        conversations.set(request.messages, messages);
        return { ...reply, notice: [...notices.values()].join(" ") };
      } catch (error) {
        if (!(error instanceof RejectedRequest)) throw error;
        const { suspectParts, said } = error;
        if (suspectParts.includes("schemas") && request.tools?.length && fit !== plainest) {
          fit = plainest;
          notices.set("schemas", `The tools' schemas were made plainer, since the server said: ${said}`);
        } else if (suspectParts.includes("files") && messages.some(hasFiles)) {
          messages = withFilesAsText(messages);
          notices.set("files", `The model got no more than the text of a PDF, since the server said: ${said}`);
        } else if (suspectParts.includes("images") && messages.some(hasImages)) {
          // The latest first: the earlier ones may have passed before, and the server's cache holds them.
          messages = withoutImages(messages, notices.has("images") ? 0 : messages.findLastIndex(hasImages));
          notices.set("images", `The model did not see an image, since the server said: ${said}`);
        } else throw error;
      }
    }
  };
}

/** Each list of tools is fitted once, and stays the same array, so that its bytes can be reused. */
function fitterFor(dialect: Dialect): (request: ModelRequest) => Pick<ModelRequest, "tools" | "schema"> {
  const fitted = new WeakMap<readonly ModelTool[], ModelTool[]>();
  return ({ tools, schema }) => {
    if (tools && !fitted.has(tools)) {
      const copies = tools.map((tool) => fitTool(tool, dialect));
      fitted.set(tools, copies);
    }
    return { tools: tools && fitted.get(tools), schema: schema && fitReply(schema, dialect) };
  };
}
