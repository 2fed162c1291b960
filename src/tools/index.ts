export { calculate } from "./calculate/index.ts";
