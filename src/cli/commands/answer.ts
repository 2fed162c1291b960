import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";
import { notEmpty } from "../options.ts";

export function define(command: Command): void {
  command
    .description("Answer the agent's question, and continue the run")
    .requiredOption("--text <text>", "your answer", notEmpty);
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { text: string }) =>
    decideCall(id, call, { type: "answer", text: flags.text }, flags),
  );
}
