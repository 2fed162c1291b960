#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { hasCode, isDiskFull, isThoughtloopError, messageOf } from "../core/errors.ts";
import { ownManifest } from "../package/own-package.ts";
import { COMMANDS } from "./commands/index.ts";
import { hideCredentials, oneLine, paint, printJson, tell } from "./terminal.ts";

/** Failures of the environment, which exit with 1. Any other `ThoughtloopError` is a usage error, and exits with 2. */
const FAILURE = /^(journal-(?!invalid)|lease-lost|cannot-write)|-(failed|damaged|unavailable)$/;

async function main(args: string[]): Promise<void> {
  const { version } = ownManifest();
  const program = new Command("thoughtloop")
    .description(
      "Run AI agents that think, call tools and read the results. Each run is stored step by step in a journal, so you can inspect, approve and resume it.",
    )
    .version(version)
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .addHelpText(
      "after",
      '\nTry: thoughtloop run "What is 17*23+456?" --tools calculate\nFor options and examples: thoughtloop COMMAND --help',
    );
  // Only help and a misspelt name need every command loaded.
  const named = COMMANDS.filter(({ name }) => name === args[0]);
  for (const { name, group, examples, load } of named.length ? named : COMMANDS) {
    const command = program.command(name).helpGroup(`${group}:`);
    (await load()).define(command);
    const lines = examples.map((example) => `  thoughtloop ${name} ${example}`.trimEnd());
    command.addHelpText("after", ["", lines.length > 1 ? "Examples:" : "Example:", ...lines].join("\n"));
  }
  await program.parseAsync(args.length === 0 || args[0] === "help" ? [...args.slice(1), "--help"] : args, {
    from: "user",
  });
}

function report(error: unknown, args: string[]): void {
  if (error instanceof CommanderError && (error.exitCode === 0 || error.code === "commander.help")) {
    process.exitCode = error.exitCode && 2;
    return;
  }
  const { code, message, exitCode } = explain(error, args);
  const line = hideCredentials(oneLine(message));
  tell(`${paint(["red", "bold"], "error:")} ${line}`);
  if (args.includes("--json")) printJson({ error: { code, message: line } });
  if (process.env.THOUGHTLOOP_DEBUG) console.error(error);
  process.exitCode = exitCode;
}

function explain(error: unknown, [first]: string[]): { code: string; message: string; exitCode: number } {
  if (error instanceof CommanderError) {
    const command = COMMANDS.some(({ name }) => name === first) ? `${first} ` : "";
    // What follows the = of an unknown option may be a key.
    const cause = error.message.replace(/^error: /, "").replace(/(unknown option '[^=']*)=.*'/, "$1'");
    const isTask = error.code === "commander.unknownCommand" && first?.includes(" ");
    const hint = isTask
      ? ' To run a task, put "run" before it.'
      : error.code === "commander.excessArguments"
        ? " Put quotes around text with spaces."
        : "";
    const message = `${cause.replace(/(?<![.)])$/, ".")}${hint} See: thoughtloop ${command}--help`;
    return { code: "wrong-call", message, exitCode: 2 };
  }
  if (error instanceof Error && error.name === "AbortError")
    return { code: "interrupted", message: "Interrupted.", exitCode: 130 };
  if (isDiskFull(error)) {
    const where = Object(error).path ? ` at ${Object(error).path}` : "";
    return { code: "disk-full", message: `The disk is full${where}. Free some space, and try again.`, exitCode: 1 };
  }
  if (!isThoughtloopError(error)) {
    return { code: "unexpected", message: `${messageOf(error)} (THOUGHTLOOP_DEBUG=1 shows where)`, exitCode: 1 };
  }
  const failed = error.name === "ModelError" || FAILURE.test(error.code);
  return { code: error.code, message: error.message, exitCode: failed ? 1 : 2 };
}

// A closed pipe, as after `| head`, must not stop a run: the journal still gets all of it.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (hasCode(error, "EPIPE") || stream === process.stderr) return;
    tell(`error: Cannot write to standard output: ${messageOf(error)}`);
    process.exitCode = 1;
  });
}

const args = process.argv.slice(2);
process.on("uncaughtException", (error) => {
  const message = `Nothing caught this error, perhaps from work that a tool left running: ${messageOf(error)}`;
  report(isThoughtloopError(error) ? error : new Error(message, { cause: error }), args);
  process.exit();
});
await main(args).catch((error: unknown) => report(error, args));

// The command has finished, so exit even if an agent file or a tool left a timer or a socket open.
const flushed = (stream: NodeJS.WriteStream) => new Promise((resolve) => stream.write("", resolve));
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
setTimeout(() => process.exit(), 200).unref();
