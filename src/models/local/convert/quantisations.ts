// Which encoding each tensor of a file gets. The choices are llama-quantize's.
import { type Encoding, F16, F32, Q4_0, Q6_K, Q8_0 } from "./encodings.ts";
import type { EncodedTensor, Tensor } from "./gguf.ts";

export interface Quantisation {
  /** GGUF's number for it. */
  fileType: number;
  matrices: Encoding;
  /** For the matrix that scores the tokens, where errors cost most. */
  output: Encoding;
}

export const QUANTISATIONS = {
  Q4_0: { fileType: 2, matrices: Q4_0, output: Q6_K },
  Q8_0: { fileType: 7, matrices: Q8_0, output: Q8_0 },
  F16: { fileType: 1, matrices: F16, output: F16 },
} satisfies Record<string, Quantisation>;

export function quantisationNamed(name: string): Quantisation | undefined {
  return Object.entries(QUANTISATIONS).find(([known]) => known === name.toUpperCase())?.[1];
}

/** The finest that keeps the file to about 2 GB: a small model loses most by quantising, and saves least. */
export function usualQuantisation(parameters: number): Quantisation {
  if (parameters < 1e9) return QUANTISATIONS.F16;
  return parameters < 2e9 ? QUANTISATIONS.Q8_0 : QUANTISATIONS.Q4_0;
}

/** Norms stay F32. A matrix whose rows are no whole number of blocks gets a finer encoding. */
export function withEncodings(tensors: Tensor[], { matrices, output }: Quantisation): EncodedTensor[] {
  const outputName = tensors.some(({ name }) => name === "output.weight") ? "output.weight" : "token_embd.weight";
  return tensors.map((tensor) => {
    const [, width] = tensor.shape;
    if (width === undefined) return { ...tensor, encoding: F32 };
    const wanted = [tensor.name === outputName ? output : matrices, Q8_0];
    return { ...tensor, encoding: wanted.find(({ blockValues }) => width % blockValues === 0) ?? F16 };
  });
}
