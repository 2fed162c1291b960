export { memory } from "./memory.ts";
export { planAndExecute } from "./plan.ts";
export { reflect } from "./reflect.ts";
export { treeSearch } from "./search.ts";
export { asTool } from "./team.ts";
export { chainOfThought, reactThenVote, vote } from "./vote.ts";
