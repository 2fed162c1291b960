import { ThoughtloopError } from "../core/errors.ts";
import { clip, isObject } from "../core/json.ts";
import type { Source } from "../core/record/events.ts";
import { joinSentences, sentencesOf } from "../text/sentences.ts";
import { type SearchPair, searchPair } from "./search-pair.ts";
import { serverUrl, withQuery } from "./web/urls.ts";

export interface WikipediaOptions {
  /** Which Wikipedia, such as `zh` or `vi`. Default `en`. */
  language?: string;
  /** The `api.php` of another MediaWiki site with the TextExtracts extension. */
  apiUrl?: string;
}

/** What we read of an `action=query` answer, in format version 2. */
interface Query {
  pages?: { title: string; extract?: string; fullurl?: string; pageprops?: { disambiguation?: string } }[];
  search?: { title: string }[];
}

const OPENING_SENTENCES = 5;
const SIMILAR_TITLES = 5;
const HEADING = /^==.*==$/;

/** `search` and `lookup` as in the ReAct paper (Yao and others, 2022). */
export function wikipedia({ language = "en", apiUrl }: WikipediaOptions = {}): SearchPair {
  if (!/^[a-z]{2,12}(-[a-z]+){0,2}$/.test(language)) {
    throw new ThoughtloopError("invalid-option", `"${language}" is no Wikipedia's code. Give one such as en or zh.`);
  }
  const api = serverUrl(apiUrl ?? `https://${language}.wikipedia.org/w`, "api.php");
  return searchPair({
    descriptions: {
      search: "Open the Wikipedia page with this title, and give its first sentences, or else similar titles.",
      lookup: "Give the next sentence that has the keyword, in the page that search opened.",
    },
    async search(query, { signal }) {
      const srsearch = clip(query, 300);
      // "nearmatch" is the Go button of the site's search box, which the paper used: a title, whatever its case.
      const [match] = (await ask(api, { list: "search", srwhat: "nearmatch", srsearch }, signal)).search ?? [];
      const page = match && (await readPage(api, match.title, signal));
      if (page) return { text: joinSentences(page.sentences.slice(0, OPENING_SENTENCES)), sources: [page.source] };
      const { search = [] } = await ask(api, { list: "search", srsearch, srlimit: String(SIMILAR_TITLES + 1) }, signal);
      const titles = search.map(({ title }) => title).filter((title) => title !== match?.title);
      const similar = titles
        .slice(0, SIMILAR_TITLES)
        .map((title) => (title.includes("'") ? `"${title}"` : `'${title}'`));
      return { text: `Could not find ${srsearch}. Similar: [${similar.join(", ")}].`, sources: [] };
    },
    async sentences({ title = "" }, { signal }) {
      const page = await readPage(api, title, signal);
      if (!page) throw new Error(`The page ${title} is gone. Search again.`);
      return page.sentences;
    },
  });
}

/** Nothing for a page that is missing, empty, or only a list of meanings. */
async function readPage(
  api: URL,
  titles: string,
  signal: AbortSignal,
): Promise<{ source: Source; sentences: string[] } | undefined> {
  const wanted = { prop: "extracts|info|pageprops", explaintext: "1", inprop: "url", ppprop: "disambiguation" };
  const [page] = (await ask(api, { ...wanted, titles, redirects: "1" }, signal)).pages ?? [];
  if (!page?.extract || page.pageprops?.disambiguation !== undefined) return undefined;
  // Each line is a whole paragraph, so none is joined to the next.
  const sentences = page.extract
    .split("\n")
    .filter((line) => !HEADING.test(line.trim()))
    .flatMap(sentencesOf);
  return { source: { title: page.title, url: page.fullurl ?? api.origin }, sentences };
}

async function ask(api: URL, parameters: Record<string, string>, signal: AbortSignal): Promise<Query> {
  const { downloadJson } = await import("./web/download.ts");
  const url = withQuery(api, { action: "query", format: "json", formatversion: "2", ...parameters });
  const { query, error } = await downloadJson(url, { signal });
  if (isObject(error)) throw new Error(`${api.host} answered: ${clip(String(error.info ?? error.code), 300)}`);
  return isObject(query) ? query : {};
}
