// Tokens as the very text that the model wrote. For most byte-level vocabularies llama.cpp tidies the text, and drops the
// space before "!", "?", "." and ",". That would turn `rm ./old` into `rm./old`, so their tokens are decoded here.

import type { LlamaModel } from "./runtime-types.ts";

const NORMAL_TOKEN = 1;

/** GPT-2 spells a printable byte as itself, and numbers the other bytes from U+0100. */
const BYTES = new Map<string, number>();
for (let byte = 0, unprintable = 0; byte < 256; byte++) {
  const isPrintable = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  BYTES.set(String.fromCharCode(isPrintable ? byte : 256 + unprintable++), byte);
}

/** `before` are the tokens that precede these, on which a leading space depends in other vocabularies. */
export function detokenize(
  model: Pick<LlamaModel, "detokenize" | "fileInfo">,
  tokens: readonly number[],
  before: readonly number[],
): string {
  const vocabulary = model.fileInfo.metadata.tokenizer?.ggml;
  if (vocabulary?.model !== "gpt2") return model.detokenize(tokens, true, before);
  const bytesOf = (token: number): Buffer => {
    const spelling = vocabulary.tokens[token] ?? "";
    const isBytes = (vocabulary.token_type?.[token] ?? NORMAL_TOKEN) === NORMAL_TOKEN;
    return isBytes ? Buffer.from([...spelling].map((character) => BYTES.get(character) ?? 0)) : Buffer.from(spelling);
  };
  return Buffer.concat(tokens.map(bytesOf)).toString();
}
