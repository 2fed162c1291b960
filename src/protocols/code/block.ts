// The fenced block of a reply.

export interface Block {
  before: string;
  code: string;
  /** The reply up to the block's end, with its closing fence. */
  through: string;
  isClosed: boolean;
}

/** Models also open a fence at the end of a sentence, and close it at the end of a line of code. */
const OPENING = /(?<!`)(`{3,20})[ \t]?([\w+-]{0,20})[ \t]{0,20}\r?\n/g;
const LANGUAGES = /^(?:m?js|javascript|node|ts|typescript)$/i;

/** The first block of JavaScript, or else the first that names no language. */
export function findBlock(text: string): Block | undefined {
  let unnamed: Block | undefined;
  const opening = new RegExp(OPENING);
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    const [, fence = "", language = ""] = found;
    const rest = text.slice(opening.lastIndex);
    const closing = new RegExp(`^[ \\t]{0,20}${fence}\`{0,20}[ \\t]{0,20}$|(?<=[;)}])${fence}$`, "m").exec(rest);
    const end = closing ? opening.lastIndex + closing.index + closing[0].length : text.length;
    const block = {
      before: text.slice(0, found.index),
      code: rest.slice(0, closing?.index).trimEnd(),
      // A server leaves out the stop sequence, which is the closing fence.
      through: closing ? text.slice(0, end) : `${text}\n${fence}`,
      isClosed: closing !== null,
    };
    if (LANGUAGES.test(language)) return block;
    if (!language) unnamed ??= block;
    opening.lastIndex = end;
  }
  return unnamed;
}
