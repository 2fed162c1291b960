import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";

export function define(command: Command): void {
  command
    .description("Report the result of a tool call that a crash interrupted")
    .requiredOption("--observation <text>", "what happened; the model gets it as the call's result")
    .addHelpText("after", "\nThe run then continues. If the call did not take effect, `approve` runs it again.");
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { observation: string }) =>
    decideCall(id, call, { type: "record", observation: flags.observation }, flags),
  );
}
