import type { ProtocolName } from "../../core/contracts/model.ts";
import type { BaselineName } from "../../eval/baselines.ts";
import type { ScorerName } from "../../eval/scoring/scorer.ts";
import type { JournalFlags, LimitFlags } from "../options.ts";

export interface OutputFlags extends JournalFlags {
  csv?: boolean;
  out?: string;
  minScore?: number;
}

export interface EvalFlags extends OutputFlags, LimitFlags {
  model?: string[];
  protocol?: (ProtocolName | "auto")[];
  pattern?: string[];
  agent?: string[];
  baselines?: (BaselineName | "all" | "none")[];
  tools?: string[];
  docs?: string[];
  mcp?: string;
  instructions?: string;
  baseUrl?: string;
  contextTokens?: number;
  aids: boolean;
  score?: ScorerName;
  check?: string;
  scorer?: string;
  judge?: string;
  judgeBaseUrl?: string;
  env?: string;
  budget?: number;
  budgetTokens?: number;
  first?: number;
  repeat?: number;
  concurrency?: number;
  id?: string;
  fresh?: boolean;
  detach?: boolean;
}
