// Makes a shell command keep our reporters where it sets their variables, and fail if any stage of a pipe does.
import { runInNewContext } from "node:vm";

/** As text, since package managers load it too, for the scripts that they run. */
export const SHELL = String.raw`"use strict";
const QUOTED = /"(?:\\.|[^"\\])*"|'[^']*'/;
const SETTING = /(?<=^|[\s;&(])(PYTHONPATH=|NODE_OPTIONS=(?!(?:"[^"]*|\S*)\$\{?NODE_OPTIONS))/;
const OURS = { "PYTHONPATH=": "$THOUGHTLOOP_PYTHON:", "NODE_OPTIONS=": '"$THOUGHTLOOP_NODE "' };
exports.observed = (command) => {
  const unquoted = new RegExp(QUOTED.source + "|" + SETTING.source, "g");
  const kept = command.replace(unquoted, (all, setting) => (setting ? setting + OURS[setting] : all));
  if (!/(?<!\|)\|(?!\|)/.test(kept)) return kept;
  const quoted = "'" + kept.replaceAll("'", "'\\''") + "'";
  // Not every sh has pipefail.
  return "if command -v bash >/dev/null; then exec bash -o pipefail -c " + quoted + "; else exec /bin/sh -c " + quoted + "; fi";
};
`;

export function observed(command: string): string {
  if (process.platform === "win32") return command;
  return runInNewContext(`${SHELL} exports.observed(command)`, { exports: {}, command });
}
