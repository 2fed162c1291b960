export interface Finding {
  topic: "model" | "protocol" | "context" | "tools";
  /** `problem`: runs will fail or go wrong. `warning`: they could go better. */
  level: "ok" | "warning" | "problem";
  message: string;
}
