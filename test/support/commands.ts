import { Command } from "commander";
import { COMMANDS } from "../../src/cli/commands/index.ts";

/** The real command line's definitions, with actions that do nothing. */
export async function inertProgram(): Promise<Command> {
  const program = new Command("thoughtloop")
    .version("0")
    .exitOverride()
    .configureOutput({ writeOut() {}, writeErr() {} });
  for (const { name, load } of COMMANDS) (await load()).define(program.command(name));
  for (const command of commandsUnder(program)) command.action(() => {});
  return program;
}

export const commandsUnder = (parent: Command): Command[] =>
  parent.commands.flatMap((command) => [command, ...commandsUnder(command)]);
