import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";

export function define(command: Command): void {
  command.description("Refuse a waiting call, and go on").option("--reason <text>", "why; the model is told");
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { reason?: string }) =>
    decideCall(id, call, { type: "deny", reason: flags.reason }, flags),
  );
}
