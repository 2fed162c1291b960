import type { Command } from "commander";
import type { Json } from "../../core/json.ts";
import { type DecideFlags, decideCall, decideOptions } from "../decide.ts";
import { jsonObject } from "../options.ts";

export function define(command: Command): void {
  command
    .description("Let a waiting call run, and go on")
    .option("--input <json>", "the whole input to run it with, in place of the model's", jsonObject);
  decideOptions(command).action((id: string, call: string | undefined, flags: DecideFlags & { input?: Json }) =>
    decideCall(id, call, { type: "approve", input: flags.input }, flags),
  );
}
