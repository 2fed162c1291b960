// The paper's set-up, with any model: npm run eval:hotpotqa -- TASKS PROMPTS [flags of thoughtloop eval]
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [set, tasks, prompts, ...flags] = process.argv.slice(2);
if (!prompts || tasks.startsWith("-") || prompts.startsWith("-")) {
  console.error(
    `Usage: npm run eval:${set} -- TASKS PROMPTS --model SPEC. docs/eval.md says where the files are from.`,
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
