export { type ContextOptions, contextGuard } from "./context.ts";
export { type FloodOptions, floodGuard } from "./flood.ts";
export { grounded } from "./grounded.ts";
export { longThoughtsGuard } from "./long-thoughts.ts";
export { loopGuard } from "./loop.ts";
export { mismatchGuard } from "./mismatch.ts";
export { originsGuard } from "./origins/index.ts";
export { repeatedChangeGuard } from "./repeated-change.ts";
export { type ToolSearchOptions, toolSearch } from "./tool-search/index.ts";
