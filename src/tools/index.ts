export { askUser } from "./ask-user.ts";
export { calculate } from "./calculate/index.ts";
export { type DocumentsOptions, documents, indexDocuments } from "./documents/index.ts";
export type { SearchPair } from "./search-pair.ts";
export { skills } from "./skills.ts";
export { type FetchUrlOptions, fetchUrl } from "./web/fetch-url.ts";
export { type WebSearchOptions, webSearch } from "./web/web-search.ts";
export { type WikipediaOptions, wikipedia } from "./wikipedia.ts";
