// Gives any model the set-up of the ReAct paper (Yao and others, 2022): the text protocol, Wikipedia's search and
// lookup, the paper's worked examples, seven steps, and exact match. Further flags go to `thoughtloop eval`.
//
//   npm run eval:hotpotqa -- hotpot-dev.json hotpot-prompts.json --model ollama:qwen3 --first 500
//   npm run eval:fever -- fever-dev.jsonl fever-prompts.json --model ollama:qwen3 --protocol text,native
//
// The prompt files are those of the paper's repository, ysymyth/ReAct, with the keys webthink_simple6 (HotpotQA) and
// webthink_simple3 (FEVER).
//
// Scores are not strictly comparable with the paper's. The examples are chat turns in our syntax, the guards are on,
// the temperature is the provider's, and Wikipedia has changed. `--first` takes the file's order, where the paper drew
// 500 tasks at random. This script has run against a scripted server only, and not against Wikipedia.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [set, tasks, prompts, ...flags] = process.argv.slice(2);
if (!prompts || tasks.startsWith("-") || prompts.startsWith("-")) {
  console.error(
    `Usage: npm run eval:${set} -- TASKS PROMPTS --model SPEC. bench/paper/run.mjs says where the files are from.`,
  );
  process.exit(2);
}
// npm runs scripts from the project's root, but the user's paths start where the user is.
process.chdir(process.env.INIT_CWD ?? ".");
Object.assign(process.env, { PAPER_SET: set, PAPER_PROMPTS: resolve(prompts) });
const agent = fileURLToPath(new URL("agent.mjs", import.meta.url));
const scoring = flags.some((flag) => /^--(score|scorer|check|judge)(=|$)/.test(flag)) ? [] : ["--score", "exact"];
process.argv.splice(2, Infinity, "eval", tasks, "--agent", agent, ...scoring, ...flags);
await import("../../dist/cli/main.js");
