import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";

export function define(command: Command): void {
  command
    .description("Deny a pending tool call, and continue the run")
    .option("--reason <text>", "your reason, which the model reads");
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { reason?: string }) =>
    decideCall(id, call, { type: "deny", reason: flags.reason }, flags),
  );
}
