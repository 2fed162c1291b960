export { chatHandler } from "./handler.ts";
export type { ChatHandlerOptions } from "./options.ts";
