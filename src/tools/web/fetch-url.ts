import { type Tool, tool } from "../../core/contracts/tool.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import type { PageOptions } from "./page.ts";

export type FetchUrlOptions = Partial<PageOptions>;

/** For the title and the line that says how to read on. */
const FRAME_CHARS = 300;

/**
 * A tool that reads an HTML page, a PDF or plain text, and runs no JavaScript. A page is decoded in the charset that it
 * declares, or else as UTF-8. The limits are 10 MB (also after decompression), five redirects and 30 s.
 */
export function fetchUrl(options: FetchUrlOptions = {}): Tool<unknown> {
  warnOfUnknown("fetchUrl()", options, ["maxChars", "links", "allowPrivate", "resolve"]);
  const { maxChars = 6000, links = true, allowPrivate = false } = options;
  if (!Number.isInteger(maxChars) || maxChars < 1) {
    throw new ThoughtloopError("invalid-option", `maxChars is ${maxChars}. Give a whole number above 0.`);
  }
  if (typeof allowPrivate !== "boolean" && !Array.isArray(allowPrivate)) {
    throw new ThoughtloopError("invalid-option", 'allowPrivate takes true, or a list such as ["wiki.internal"].');
  }
  return tool<{ url: string; start?: number }>({
    description: "Read a web page as text.",
    input: {
      type: "object",
      properties: {
        url: { type: "string" },
        start: { type: "integer", minimum: 0, description: "The character to start at, in a long page." },
      },
      required: ["url"],
      additionalProperties: false,
    },
    risk: "read",
    timeoutMs: 30_000,
    maxChars: maxChars + FRAME_CHARS,
    async run(input, { signal }) {
      const { fetchPage } = await import("./page.ts");
      return fetchPage(input, { ...options, maxChars, links }, signal);
    },
  });
}
