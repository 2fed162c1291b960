export { type ExportOptions, exportHtml } from "./export-html.ts";
export { createHandler, type Handler } from "./handler.ts";
export type { HandlerOptions } from "./options.ts";
export { type ServeOptions, type Server, serve } from "./serve.ts";
