import { type Tool, tool } from "../../core/contracts/tool.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { clip, isObject } from "../../core/json.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { textInput } from "../input.ts";
import { serverUrl, withQuery } from "./urls.ts";

export interface WebSearchOptions {
  /** Default: `searxng` if SEARXNG_URL is set, else `brave` if BRAVE_API_KEY is. */
  provider?: "searxng" | "brave";
  /**
   * The service's address. Default: SEARXNG_URL, or Brave's API. A user and password in it are sent as basic
   * authentication. A SearXNG server needs `json` in `search.formats` of its `settings.yml`.
   */
  baseUrl?: string;
  /** A key for Brave's Web Search API. Default: BRAVE_API_KEY. */
  apiKey?: string;
}

interface Service {
  request(query: string): { url: URL; headers?: Record<string, string> };
  results(body: Record<string, unknown>): unknown;
  /** Whether titles and excerpts come as HTML. */
  html?: true;
  /** What to tell the user for each HTTP status. */
  hints: Record<number, string>;
}

const RESULTS = 5;

/** A tool that returns five results, each with a title, an address and an excerpt. Throws if no service is set up. */
export function webSearch(options: WebSearchOptions = {}): Tool<unknown> {
  warnOfUnknown("webSearch()", options, ["provider", "baseUrl", "apiKey"]);
  const service = chooseService(options);
  return tool<{ query: string }>({
    description: "Search the web. Gives titles, addresses and short excerpts.",
    input: textInput("query"),
    risk: "read",
    timeoutMs: 30_000,
    async run({ query }, { signal }) {
      if (!query.trim()) throw new Error("The query is empty. Give a few words.");
      const [{ downloadJson }, { inlineText }] = await Promise.all([
        import("./download.ts"),
        import("../text/html.ts"),
      ]);
      const { url, headers } = service.request(clip(query.trim(), 400));
      const found = service.results(await downloadJson(url, { signal, headers, hints: service.hints }));
      const hits = (Array.isArray(found) ? found : [])
        .filter((hit) => isObject(hit) && /^https?:\/\/\S{1,2000}$/.test(String(hit.url)))
        .slice(0, RESULTS);
      if (hits.length === 0) return "No results. Try other words.";
      const plain = (text: unknown, max: number) => {
        const given = typeof text === "string" ? text.slice(0, 5000) : "";
        return clip((service.html ? inlineText(given) : given).replace(/\s+/g, " ").trim(), max);
      };
      const sources = hits.map((hit) => ({ title: plain(hit.title, 150), url: String(hit.url) }));
      const excerpts = hits.map((hit) => plain(hit.content ?? hit.description, 300));
      return {
        text: sources.map(({ title, url }, at) => `[${title}] ${url}\n${excerpts[at]}`.trim()).join("\n\n"),
        sources,
      };
    },
  });
}

function chooseService({ provider, baseUrl, apiKey }: WebSearchOptions): Service {
  const { SEARXNG_URL, BRAVE_API_KEY } = process.env;
  const chosen = provider ?? (!apiKey && (baseUrl || SEARXNG_URL) ? "searxng" : "brave");
  const server = baseUrl ?? SEARXNG_URL;
  const key = (apiKey ?? BRAVE_API_KEY)?.trim();
  if (chosen === "searxng" && server) return searxng(serverUrl(server, "search"));
  if (chosen === "brave" && key)
    return brave(serverUrl(baseUrl ?? "https://api.search.brave.com", "res/v1/web/search"), key);
  const message =
    "web_search needs a service. Set SEARXNG_URL to a SearXNG server, or BRAVE_API_KEY to a Brave Search key.";
  throw new ThoughtloopError("no-search-service", message);
}

function searxng(endpoint: URL): Service {
  return {
    // SearXNG reads a word that starts with one of these as a command: another engine, a language, a redirect.
    request: (query) => ({ url: withQuery(endpoint, { q: query.replace(/(^|\s)[!:<]+/g, "$1"), format: "json" }) }),
    results({ results, unresponsive_engines: failed }) {
      if (!Array.isArray(results)) throw new Error(`${endpoint.host} is not a SearXNG server. Check SEARXNG_URL.`);
      if (results.length > 0 || !Array.isArray(failed) || failed.length === 0) return results;
      throw new Error(
        `No results, and these engines did not answer: ${clip(failed.map((engine) => [engine].flat().join(": ")).join(", "), 200)}.`,
      );
    },
    hints: { 403: 'Add "json" to search.formats in the settings.yml of SearXNG.' },
  };
}

function brave(endpoint: URL, key: string): Service {
  const badKey = "Check BRAVE_API_KEY.";
  return {
    request: (q) => ({
      url: withQuery(endpoint, { q, count: String(RESULTS), text_decorations: "false" }),
      headers: { "x-subscription-token": key },
    }),
    results: ({ web }) => (isObject(web) ? web.results : []),
    html: true,
    hints: { 401: badKey, 403: badKey, 422: "Check BRAVE_API_KEY, and keep the query under 50 words." },
  };
}
