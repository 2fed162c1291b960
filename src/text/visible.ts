// No Node imports here: the viewer uses this too.

/** Controls, format characters, whatever else draws nothing, and blanks that pass for a space. */
const HIDDEN = /(?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** What moves a terminal's cursor or reorders a line. */
const CONTROLS = /(?![\n\t])[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu;

function codePoint(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return `⟨U+${hex.padStart(4, "0")}⟩`;
}

/** For text that a person must judge exactly: everything invisible, except line feeds and tabs, is spelt out. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, codePoint);
}

/** For prose: like `revealHidden`, but it spares the joiners and spaces that emoji and many scripts need. */
export function revealControls(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, codePoint);
}
