import { detokenize } from "./detokenize.ts";

type Vocabulary = Parameters<typeof detokenize>[0];

const MAX_TOKENS_PER_CHARACTER = 4;

/** A reply's text, token by token. It holds back half a character, and what may turn out to be a stop sequence. */
export class StreamedText {
  readonly #vocabulary: Vocabulary;
  readonly #stops: readonly string[];
  readonly #onDelta: ((delta: string) => void) | undefined;
  readonly #decoded: number[] = [];
  #pending: number[] = [];
  #text = "";
  #sent = 0;

  constructor(vocabulary: Vocabulary, stops: readonly string[], onDelta?: (delta: string) => void) {
    this.#vocabulary = vocabulary;
    this.#stops = stops;
    this.#onDelta = onDelta;
  }

  add(token: number): "stopped" | undefined {
    this.#pending.push(token);
    const piece = detokenize(this.#vocabulary, this.#pending, this.#decoded);
    if (piece.endsWith("\ufffd") && this.#pending.length < 4 * MAX_TOKENS_PER_CHARACTER) return undefined;
    this.#decoded.push(...this.#pending.splice(0));
    this.#text += piece;
    const stopsAt = this.#stops.map((stop) => this.#text.indexOf(stop, this.#sent)).filter((at) => at >= 0);
    if (stopsAt.length > 0) {
      this.#text = this.#text.slice(0, Math.min(...stopsAt));
      return "stopped";
    }
    let safe = this.#sent;
    while (safe < this.#text.length && !this.#stops.some((stop) => stop.startsWith(this.#text.slice(safe)))) safe++;
    this.#send(safe);
    return undefined;
  }

  end(): string {
    this.#text += detokenize(this.#vocabulary, this.#pending.splice(0), this.#decoded);
    this.#send(this.#text.length);
    return this.#text;
  }

  #send(upTo: number): void {
    if (upTo > this.#sent) this.#onDelta?.(this.#text.slice(this.#sent, upTo));
    this.#sent = upTo;
  }
}
