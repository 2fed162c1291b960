// The part of node-llama-cpp that we use. It is no dependency of ours, so its own types are not here to import.

export interface Runtime {
  /** Where it is installed, which names its version and build. */
  folder: string;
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
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: unknown }) => NativeGrammarState;
}

export interface NativeGrammarState {
  _state: unknown;
  clone(): NativeGrammarState;
}

export interface NativeSampler {
  canBeNextTokenForGrammarEvaluationState(state: unknown, token: number): boolean;
  acceptGrammarEvaluationStateToken(state: unknown, token: number): void;
}

export interface Llama {
  cpuMathCores: number;
  gpu: string | false;
  /** Not public, which is one reason why the version is pinned. */
  _bindings: { AddonSampler: NativeSampler };
  loadModel(options: { modelPath: string; useMmap?: boolean }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<unknown>;
}

export interface Vocabulary {
  tokens: {
    bos: number | null;
    eos: number | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  tokenize(text: string, controlTokens: boolean, option?: "trimLeadingSpace"): number[];
  detokenize(tokens: readonly number[], controlTokens: boolean, before?: readonly number[]): string;
  isSpecialToken(token: number): boolean;
}

export interface LlamaModel extends Vocabulary {
  trainContextSize: number;
  fileInfo: {
    metadata: {
      general?: { sampling?: { temp?: number; top_p?: number } };
      tokenizer?: { chat_template?: string; ggml?: { model: string; tokens: string[]; token_type?: number[] } };
    };
  };
  fileInsights: { totalParameters: number };
  isEogToken(token: number): boolean;
  createContext(options: object): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

export interface Sequence {
  nextTokenIndex: number;
  contextSize: number;
  contextTokens: number[];
  needsCheckpoints: boolean;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
  controlledEvaluate(
    input: (number | [number, object])[],
  ): Promise<({ next: { token?: number | null } } | undefined)[]>;
  saveStateToFile(path: string): Promise<{ fileSize: number }>;
  loadStateFromFile(path: string, options: { acceptRisk: true }): Promise<void>;
}
