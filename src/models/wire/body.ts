import type { WireFormat, WireRequest } from "./format.ts";

/** The bytes of one conversation's requests. Each message is serialised once, so a step costs the same at any length. */
export class Body {
  readonly system: string;
  readonly #format: WireFormat;
  #bytes = Buffer.allocUnsafeSlow(0);
  #length = 0;
  #messages = 0;
  #entries = 0;
  #tail: { of: WireRequest; bytes: Buffer } | undefined;

  constructor(format: WireFormat, system: string) {
    this.system = system;
    this.#format = format;
    this.#append(`{"${format.listName}":[`);
  }

  /** The conversation comes first, so that the other fields can change without moving it. */
  pieces(request: WireRequest, fieldsOf: (request: WireRequest) => object): Buffer[] {
    const { messages } = request;
    if (messages.length > this.#messages) {
      for (const entry of this.#format.entries(messages, this.#messages, this.system)) {
        this.#append(this.#entries++ > 0 ? `,${stringify(entry)}` : stringify(entry));
      }
      this.#messages = messages.length;
    }
    if (!this.#tail || !sameFields(this.#tail.of, request)) {
      this.#tail = { of: { ...request }, bytes: Buffer.from(`],${stringify(fieldsOf(request)).slice(1)}`) };
    }
    return [this.#bytes.subarray(0, this.#length), this.#tail.bytes];
  }

  /** Bytes once written never change, since an earlier request may still be sending them. */
  #append(text: string): void {
    const needed = this.#length + Buffer.byteLength(text);
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(needed * 2, 4096));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    this.#length += this.#bytes.write(text, this.#length);
  }
}

/** Half a surrogate pair, as left by cutting text, is a 400 at most providers. `JSON.stringify` escapes only those. */
function stringify(value: object): string {
  const json = JSON.stringify(value);
  return json.includes("\\ud") ? json.replace(/\\(?:\\|ud[89a-f]..)/g, (it) => (it.length > 2 ? "\ufffd" : it)) : json;
}

function sameFields(a: WireRequest, b: WireRequest): boolean {
  return (
    a.tools === b.tools &&
    a.parallel === b.parallel &&
    a.reasoning === b.reasoning &&
    a.schema === b.schema &&
    a.stop === b.stop &&
    a.seed === b.seed &&
    a.grammar === b.grammar &&
    a.limit === b.limit
  );
}
