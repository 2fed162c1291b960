// `npm start` is `thoughtloop run` in a fresh clone. With no task, it runs a demonstration.
import "./ensure-built.mjs";
import { fileURLToPath } from "node:url";

const DEMO = {
  task: "Renew each of Noor Haddad's loans that is overdue.",
  flags: ["--agent", fileURLToPath(new URL("../examples/library-agent.ts", import.meta.url))],
};
/** The tiny model gets little else right. */
const TINY_DEMO = { task: "What is 17*23+456?", flags: ["--tools", "calculate"] };

const { Command } = await import("commander");
const { chooseSpec, define, TINY } = await import("../dist/cli/commands/run.js");

/** The arguments, with the demonstration added where they hold no task. A wrong call is left for the command to explain. */
async function withTask(args) {
  const command = new Command().exitOverride().configureOutput({ outputError: () => {} });
  define(command);
  try {
    const { operands, unknown } = command.parseOptions(args);
    const flags = command.opts();
    if (operands.length > 0 || unknown.length > 0 || flags.interactive) return args;
    if (flags.tools || flags.docs || flags.mcp || flags.agent) return announced(TINY_DEMO.task, args);
    const spec = await chooseSpec(flags);
    const demo = spec === TINY.spec ? TINY_DEMO : DEMO;
    return announced(demo.task, [...demo.flags, "--model", spec, ...args]);
  } catch (error) {
    if (error.name === "CommanderError") return args;
    console.error(error.message);
    process.exit(2);
  }
}

function announced(task, args) {
  console.error(`Task: ${task}   (for your own: npm start -- "…")`);
  return [task, ...args];
}

process.env.THOUGHTLOOP_DOWNLOAD ??= "1";
process.chdir(process.env.INIT_CWD ?? ".");
process.argv.splice(2, Infinity, "run", ...(await withTask(process.argv.slice(2))));
await import("../dist/cli/main.js");
