/** Why a call cannot be read. It never leaves the protocols, so it goes without the cost of a stack trace. */
export class Unreadable {
  /** For the model. */
  readonly fault: string;

  constructor(fault: string) {
    this.fault = fault;
  }
}

export const CUT = new Unreadable(
  "The call breaks off before its end, so nothing ran. Send it again, complete, and shorter if it was long.",
);

/** What `read` gives, or why it could not. */
export function attempt<Value>(read: () => Value): Value | Unreadable {
  try {
    return read();
  } catch (thrown) {
    if (thrown instanceof Unreadable) return thrown;
    throw thrown;
  }
}

const SPACE = /[\s\u200b]*/y;

/** A place in a text. */
export class Cursor {
  readonly text: string;
  at: number;

  constructor(text: string, at = 0) {
    this.text = text;
    this.at = at;
  }

  /** The next character, or "" at the end. Full-width punctuation is given as ASCII. */
  get next(): string {
    const code = this.text.charCodeAt(this.at);
    return code > 0xff00 && code < 0xff5f ? String.fromCharCode(code - 0xfee0) : this.text.charAt(this.at);
  }

  /** Skips white space, and gives the character after it. */
  skipSpace(): string {
    const code = this.text.charCodeAt(this.at);
    if (code <= 32 || code > 126) this.skip(SPACE);
    return this.next;
  }

  /** The patterns here are sticky, or global to look ahead. */
  peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text);
  }

  take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    const found = pattern.test(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  /** The text up to `closer`, which is skipped too. */
  until(closer: string): string {
    const end = this.text.indexOf(closer, this.at);
    if (end < 0) throw CUT;
    const inner = this.text.slice(this.at, end);
    this.at = end + closer.length;
    return inner;
  }

  expected(what: string): Unreadable {
    if (this.at >= this.text.length) return CUT;
    const found = JSON.stringify(this.text.slice(this.at, this.at + 24));
    return new Unreadable(
      `The arguments cannot be read: expected ${what} at ${found}. Nothing ran. Send the call again.`,
    );
  }
}
