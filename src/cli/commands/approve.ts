import type { Command } from "commander";
import type { Json } from "../../core/json.ts";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";
import { jsonObject } from "../options.ts";

export function define(command: Command): void {
  command
    .description("Approve a pending tool call, and continue the run")
    .option("--input <json>", "run the call with this input instead of the model's", jsonObject);
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { input?: Json }) =>
    decideCall(id, call, { type: "approve", input: flags.input }, flags),
  );
}
