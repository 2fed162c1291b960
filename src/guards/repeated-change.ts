import type { Plugin } from "../core/contracts/plugin.ts";
import { actionsOfTurn, hasSucceeded, isSameCall, SENT_BACK } from "./actions.ts";

/** Sends back a change that was made already since the user last spoke, unless another tool has changed something since. */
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
