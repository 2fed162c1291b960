import type { Journal } from "../core/contracts/journal.ts";
import type { Budget } from "./budget.ts";
import type { Environment } from "./environment.ts";
import type { Scorer } from "./scoring/scorer.ts";

/** What all the attempts of an evaluation share. */
export interface Evaluation {
  id: string;
  journal: Journal;
  scorer: Scorer;
  budget: Budget;
  signal: AbortSignal;
  environment?: Environment;
  detach?: boolean;
  context?: unknown;
}
