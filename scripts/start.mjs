// `npm start` is `thoughtloop run` in a fresh clone. With no task, it runs one that the tiny model gets right.
import "./ensure-built.mjs";

const DEMO = "What is 17*23+456?";

const { Command } = await import("commander");
const { define } = await import("../dist/cli/commands/run.js");

/** The arguments, with the demonstration added where they hold no task. A wrong call is left for the command to explain. */
function withTask(args) {
  const command = new Command().exitOverride().configureOutput({ outputError: () => {} });
  define(command);
  try {
    const { operands, unknown } = command.parseOptions(args);
    const { interactive, tools, docs, mcp, agent } = command.opts();
    if (operands.length > 0 || unknown.length > 0 || interactive) return args;
    console.error(`Task: ${DEMO}   (for your own: npm start -- "…")`);
    return [DEMO, ...(tools || docs || mcp || agent ? [] : ["--tools", "calculate"]), ...args];
  } catch {
    return args;
  }
}

process.env.THOUGHTLOOP_DOWNLOAD ??= "1";
process.chdir(process.env.INIT_CWD ?? ".");
process.argv.splice(2, Infinity, "run", ...withTask(process.argv.slice(2)));
await import("../dist/cli/main.js");
