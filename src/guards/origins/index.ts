import type { Plugin } from "../../core/contracts/plugin.ts";
import type { Origin, Risk } from "../../core/record/events.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { actionsOfTurn, isSameCall, isSentBack, SENT_BACK } from "../actions.ts";
import { sourcesOf } from "./sources.ts";
import { isId, originsOf } from "./trace.ts";

/** After this many rejections the value may be right after all, so a read runs and a change needs approval. */
const MAX_HOLDS = 2;
/** Numbers that steer a tool, and are the model's to choose. */
const SETTING = /line|offset|limit|page|timeout|index|depth|priority|max|min(?!ute)/i;
const MONEY = /amount|price|total|cost|fee/i;

/** Records where each of the first 64 values in a call's input came from. */
export function originsGuard(
  options: {
    /**
     * Rejects any call with an invented id, and a change with an invented amount. An id is recognised by its field
     * (`order_id`) or its shape (`A-113`, an email address). On the third attempt a read runs, flagged, and a change
     * waits for approval. Nothing is rejected in a run with an image attached, which could hold any value. Default false.
     */
    hold?: boolean;
  } = {},
): Plugin {
  warnOfUnknown("originsGuard()", options, ["hold"]);
  const { hold = false } = options;
  return {
    name: "origins",
    origins({ state }, { tool, input, parent }) {
      const sources = sourcesOf(state);
      const origins = originsOf(input, state.prompt?.tools.find(({ name }) => name === tool)?.input, sources);
      if (!parent) return origins;
      // What the model did not write into a script, the script has worked out.
      return origins.map((origin) =>
        origin.from === "nowhere" && !sources.literals.has(origin.value) ? { ...origin, from: "computed" } : origin,
      );
    },
    beforeAction({ state }, call, risk) {
      const { tool, origins = [] } = call;
      const paths =
        hold && sourcesOf(state).unread.length === 0 ? inventedAmong(origins, risk).map(({ path }) => path) : [];
      if (paths.length === 0) return undefined;
      if (actionsOfTurn(state).filter((action) => isSentBack(action) && isSameCall(action, call)).length >= MAX_HOLDS) {
        return {
          kind: risk === "read" ? "flag" : "ask",
          text: `The model insists on a value of its own for ${paths.join(" and ")}.`,
        };
      }
      // It does not repeat the value, which a small model would copy.
      const text = `${SENT_BACK} ${tool} needs the real ${paths.join(" and ")}, from the task or from a result. Get it with another tool first.`;
      return { kind: "deny", text };
    },
  };
}

/** An id from nowhere on any call, and an amount from nowhere on one that changes something. */
export function inventedAmong(origins: readonly Origin[], risk: Risk): Origin[] {
  const isAmount = ({ path, value }: Origin): boolean =>
    /^-?[\d.]+$/.test(value) && (MONEY.test(path) || (Math.abs(Number(value)) > 1 && !SETTING.test(path)));
  return origins.filter(
    (origin) => origin.from === "nowhere" && (isId(origin) || (risk !== "read" && isAmount(origin))),
  );
}
