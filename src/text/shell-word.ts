// No Node imports here: the viewer uses this too.
import { revealControls } from "./visible.ts";

/** One word of a command that the user may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${revealControls(word).replaceAll("'", `'\\''`)}'`;
}
