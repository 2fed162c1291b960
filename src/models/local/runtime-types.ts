// The part of node-llama-cpp that we use. It is no dependency of ours, so its own types are not here to import.

export interface Runtime {
  api: LlamaPackage;
  llama: Llama;
  Template: new (source: string) => ChatTemplate;
  /** What llama.cpp has logged as errors. It never writes to the terminal. */
  errors: string[];
  threads: number;
}

export interface ChatTemplate {
  render(variables: Record<string, unknown>): string;
}

export interface LlamaPackage {
  getLlama(options: object): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: unknown }) => unknown;
}

export interface Llama {
  cpuMathCores: number;
  loadModel(options: { modelPath: string }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<unknown>;
}

export interface Vocabulary {
  tokens: { bos: number | null; bosString: string | null; eosString: string | null; shouldPrependBosToken: boolean };
  tokenize(text: string, controlTokens: boolean): number[];
  detokenize(tokens: readonly number[], controlTokens: boolean, before?: readonly number[]): string;
  isSpecialToken(token: number): boolean;
}

export interface LlamaModel extends Vocabulary {
  trainContextSize: number;
  fileInfo: { metadata: { tokenizer?: { chat_template?: string } } };
  fileInsights: { totalParameters: number };
  isEogToken(token: number): boolean;
  createContext(options: object): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

export interface Sequence {
  nextTokenIndex: number;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
}
