import type { Command } from "commander";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";

export function define(command: Command): void {
  decideOptions(command.description("Let a waiting call run, and go on")).action(
    (id: string, call: string | undefined, flags: DecideFlags) => decideCall(id, call, { type: "approve" }, flags),
  );
}
