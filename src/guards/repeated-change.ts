import type { Plugin } from "../core/contracts/plugin.ts";
import { actionsOfTurn, hasSucceeded, isSameCall, SENT_BACK } from "./actions.ts";

/**
 * Rejects a change that has already succeeded in this turn, unless another tool has changed something since. A call to
 * an `idempotent` tool is rejected only if it was the latest change, and a call to a `repeatable` tool never.
 */
export function repeatedChangeGuard(): Plugin {
  return {
    name: "repeated-change",
    beforeAction({ state, tools }, call, risk) {
      const { repeatable, idempotent } = tools.get(call.tool) ?? {};
      if (risk === "read" || repeatable) return undefined;
      const changes = actionsOfTurn(state).filter((action) => action.started && hasSucceeded(action));
      // A command such as a test run is rightly made again after any other change.
      const latest = changes.slice(idempotent ? -1 : changes.findLastIndex(({ tool }) => tool !== call.tool) + 1);
      if (!latest.some((change) => isSameCall(change, call))) return undefined;
      return {
        kind: "deny",
        text: `${SENT_BACK} you have made that ${call.tool} call already. Go on with what is left, or give the answer.`,
      };
    },
  };
}
