import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";

export function define(command: Command): void {
  command
    .description("Say what came of a call whose outcome is unknown, and go on")
    .requiredOption("--observation <text>", "what happened; the model gets it as the call's result");
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { observation: string }) =>
    decideCall(id, call, { type: "record", observation: flags.observation }, flags),
  );
}
