import { ThoughtloopError } from "../core/errors.ts";
import { clip, isObject } from "../core/json.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { joinSentences, sentencesOf } from "../text/sentences.ts";
import { type SearchPair, searchPair } from "./search-pair.ts";
import { serverUrl, withQuery } from "./web/urls.ts";

export interface WikipediaOptions {
  /** Which Wikipedia, such as `zh` or `vi`. Default `en`. */
  language?: string;
  /** The `api.php` of another MediaWiki site with the TextExtracts extension. */
  apiUrl?: string;
  /** Your email address or site, for the User-Agent. Wikimedia allows few requests without one. Default `THOUGHTLOOP_CONTACT`. */
  contact?: string;
}

type Ask = (parameters: Record<string, string>, signal: AbortSignal) => Promise<Query>;

/** What we read of an `action=query` answer, in format version 2. */
interface Query {
  pages?: { title: string; extract?: string; fullurl?: string; pageprops?: { disambiguation?: string } }[];
  search?: { title: string }[];
}

const OPENING_SENTENCES = 5;
const SIMILAR_TITLES = 5;
const KEPT_PAGES = 64;
const HEADING = /^==.*==$/;

/**
 * `search` and `lookup` as in the ReAct paper (Yao and others, 2022). Unlike the paper's environment, they read the
 * API's plain text instead of the HTML, and do not end a sentence at an initial. A `Retry-After` of up to 20 s is
 * waited for. After a longer one, calls fail without a request until that time has passed.
 */
export function wikipedia(options: WikipediaOptions = {}): SearchPair {
  warnOfUnknown("wikipedia()", options, ["language", "apiUrl", "contact"]);
  const { language = "en", apiUrl, contact = process.env.THOUGHTLOOP_CONTACT } = options;
  if (contact && !/^[ -~]+$/.test(contact)) {
    throw new ThoughtloopError(
      "invalid-option",
      "The contact goes into a header. Give an address in ASCII, on one line.",
    );
  }
  if (!/^[a-z]{2,12}(-[a-z]+){0,2}$/.test(language)) {
    throw new ThoughtloopError("invalid-option", `"${language}" is no Wikipedia's code. Give one such as en or zh.`);
  }
  const api = serverUrl(apiUrl ?? `https://${language}.wikipedia.org/w`, "api.php");
  const ask = askerOf(api, contact);
  /** The sentences of the latest pages, by title. It only saves downloads, so a resume needs none of it. */
  const opened = new Map<string, string[]>();
  const open = async (title: string, signal: AbortSignal) => {
    const page = await readPage(ask, title, signal);
    if (!page) return undefined;
    opened.delete(page.title);
    opened.set(page.title, page.sentences);
    for (const old of [...opened.keys()].slice(0, -KEPT_PAGES)) opened.delete(old);
    return { source: { title: page.title, url: page.url ?? api.origin }, sentences: page.sentences };
  };
  return searchPair({
    descriptions: {
      search: "Open the Wikipedia page with this title, and give its first sentences, or else similar titles.",
      lookup: "Give the next sentence that has the keyword, in the page that search opened.",
    },
    async search(query, { signal }) {
      const srsearch = clip(query, 300);
      // "nearmatch" is the Go button of the site's search box, which the paper used: a title, whatever its case.
      const [match] = (await ask({ list: "search", srwhat: "nearmatch", srsearch }, signal)).search ?? [];
      const page = match && (await open(match.title, signal));
      if (page) return { text: joinSentences(page.sentences.slice(0, OPENING_SENTENCES)), sources: [page.source] };
      const { search = [] } = await ask({ list: "search", srsearch, srlimit: String(SIMILAR_TITLES + 1) }, signal);
      const titles = search.map(({ title }) => title).filter((title) => title !== match?.title);
      const similar = titles
        .slice(0, SIMILAR_TITLES)
        .map((title) => (title.includes("'") ? `"${title}"` : `'${title}'`));
      return { text: `Could not find ${srsearch}. Similar: [${similar.join(", ")}].`, sources: [] };
    },
    async sentences(source, { signal }) {
      const { title = "" } = source;
      const sentences = opened.get(title) ?? (await open(title, signal))?.sentences;
      if (!sentences) throw new Error(`The page ${title} is gone. Search again.`);
      return sentences.map((text) => ({ text, source }));
    },
  });
}

/** Nothing for a page that is missing, empty, or a disambiguation page. */
async function readPage(
  ask: Ask,
  titles: string,
  signal: AbortSignal,
): Promise<{ title: string; url?: string; sentences: string[] } | undefined> {
  const wanted = { prop: "extracts|info|pageprops", explaintext: "1", inprop: "url", ppprop: "disambiguation" };
  const [page] = (await ask({ ...wanted, titles, redirects: "1" }, signal)).pages ?? [];
  if (!page?.extract || page.pageprops?.disambiguation !== undefined) return undefined;
  // Each line is a whole paragraph, so none is joined to the next.
  const sentences = page.extract
    .split("\n")
    .filter((line) => !HEADING.test(line.trim()))
    .flatMap(sentencesOf);
  return { title: page.title, url: page.fullurl, sentences };
}

function askerOf(api: URL, contact: string | undefined): Ask {
  return async (parameters, signal) => {
    const { downloadJson, PRODUCT } = await import("./web/download.ts");
    const url = withQuery(api, { action: "query", format: "json", formatversion: "2", ...parameters });
    const headers = contact ? { "user-agent": `${PRODUCT} (${contact})` } : undefined;
    const { query, error } = await downloadJson(url, { signal, headers });
    if (isObject(error)) throw new Error(`${api.host} answered: ${clip(String(error.info ?? error.code), 300)}`);
    return isObject(query) ? query : {};
  };
}
