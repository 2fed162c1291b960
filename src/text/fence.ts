// Markdown code fences.

/** Matches a line that opens or closes a fence. Use it with the `m` flag. */
export const FENCE_SOURCE = "^[ \\t]{0,16}(?<fence>`{3,99}|~{3,99})(?<info>[^`\\n]{0,80})$";

/** The fence that is open after a line that `FENCE_SOURCE` matched, or "". */
export function fenceAfter(open: string, { fence = "", info = "" }: Record<string, string | undefined>): string {
  if (!open) return fence;
  return fence.startsWith(open) && info.trim() === "" ? "" : open;
}

/** Wraps the text in a fence that nothing in it can close. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
