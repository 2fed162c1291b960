import type { Plugin } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";

const ASK = { kind: "ask", text: "The tool asks for approval." } satisfies Verdict;

/** Enforces an AI SDK tool's `needsApproval`, whatever the tool's risk. If that function throws, the call needs approval. */
export function needsApprovalGuard(): Plugin {
  return {
    name: "needs-approval",
    beforeAction(run, { callId, tool: name, input }, risk) {
      const { signal } = run;
      const tool = run.tools.get(name);
      if (!tool?.needsApproval || risk === "irreversible") return undefined;
      const call = { signal, callId, runId: run.id, context: run.context as never, run };
      return tool.input
        .validate(input, signal)
        .then((checked) => !("value" in checked) || tool.needsApproval?.(checked.value as never, call))
        .then(
          (needs) => (needs ? ASK : undefined),
          () => ASK,
        );
    },
  };
}
