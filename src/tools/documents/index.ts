import { EXTRA_TOOLS, type ToolContext, tool } from "../../core/contracts/tool.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { type SearchPair, searchPair } from "../search-pair.ts";
import { resolveRoots, type Unreadable } from "./files.ts";
import type { Library } from "./library.ts";
import type { IndexOptions, IndexReport } from "./update.ts";

export interface DocumentsOptions {
  /** How many passages a search shows, from 1 to 10. Default 3. */
  results?: number;
  /** Called once for each file that cannot be read. The default emits a process warning. */
  onUnreadable?(file: Unreadable): void;
}

const INDEXING_TIMEOUT_MS = 10 * 60_000;
const MAX_PART_CHARS = 12_000;
const PART = { type: "integer", minimum: 1, description: "Default 1." };

/**
 * `search` and `lookup` over files and folders. An agent that is given the whole set, or a spread of it, also gets
 * `list_documents` and `read_document`, unless it has its own. The index is built or updated at each run's first call.
 *
 * A document's title is its file name, unless it has front matter or an opening heading (Markdown), a `<title>` (HTML),
 * or a `title`, `name`, `id` or `_id` (a JSONL line). A JSONL line's text is its `sentences`, `text`, `content`,
 * `contents`, `body` or `page_content`. Excel cells read as Excel shows them, except that dates are year first. Word
 * files read as if tracked changes were accepted. Notes, comments, PDF form entries, chart values, and hidden sheets
 * and slides are included.
 *
 * Limits: 200,000 files; 100 MB a file (Office 500, CSV 50, JSON 20, HTML 10); 10,000 pages a PDF.
 */
export function documents(paths: string | readonly string[], options: DocumentsOptions = {}): SearchPair {
  warnOfUnknown("documents()", options, ["results", "onUnreadable"]);
  const roots = resolveRoots(paths);
  const {
    results = 3,
    onUnreadable = ({ path, reason }) => process.emitWarning(`Cannot read ${JSON.stringify(path)}. ${reason}`),
  } = options;
  if (!Number.isInteger(results) || results < 1 || results > 10) {
    throw new ThoughtloopError("invalid-option", `results is ${results}. Give a whole number from 1 to 10.`);
  }
  let opening: Promise<Library> | undefined;
  const library = (): Promise<Library> => {
    opening ??= import("./library.ts").then(({ openLibrary }) => openLibrary(roots, { results, onUnreadable }));
    return opening;
  };
  const pair = searchPair({
    descriptions: {
      search: "Search the documents by keywords. Gives the best passages, and opens the first one's document.",
      lookup: "Give the next sentence that has the keyword, in the document that search opened.",
    },
    timeoutMs: INDEXING_TIMEOUT_MS,
    search: async (query, context) => (await library()).search(query, context),
    sentences: async (page, context) => (await library()).sentences(page, context),
  });
  const reading = { risk: "read", timeoutMs: INDEXING_TIMEOUT_MS } as const;
  const browsing = {
    list_documents: tool<{ part?: number }>({
      ...reading,
      description: "List the names of the documents.",
      input: { type: "object", properties: { part: PART }, additionalProperties: false },
      run: async ({ part = 1 }, context) => (await library()).list({ part, partChars: partChars(context) }, context),
    }),
    read_document: tool<{ name: string; part?: number }>({
      ...reading,
      description: "Read a whole document, given its name or title. A long one comes in parts.",
      input: {
        type: "object",
        properties: { name: { type: "string" }, part: PART },
        required: ["name"],
        additionalProperties: false,
      },
      run: async ({ name, part = 1 }, context) =>
        (await library()).read({ name, part, partChars: partChars(context) }, context),
    }),
  };
  return Object.assign({ [EXTRA_TOOLS]: browsing }, pair);
}

/** A little less than what the flood guard shows without truncating. */
const partChars = ({ run }: ToolContext): number =>
  Math.min(MAX_PART_CHARS, 0.45 * (run.state.prompt?.info.contextTokens ?? Number.POSITIVE_INFINITY));

/** Builds or updates the index now, so that unreadable files show before a run and its first search is quick. */
export async function indexDocuments(paths: string | readonly string[], options?: IndexOptions): Promise<IndexReport> {
  warnOfUnknown("indexDocuments()", options, ["signal", "onProgress"]);
  const { updateIndex } = await import("./update.ts");
  return updateIndex(resolveRoots(paths), options);
}
