import type { Plugin } from "../../core/contracts/plugin.ts";
import type { Origin, Risk } from "../../core/record/events.ts";
import { actionsOfTurn, isSameCall, isSentBack, SENT_BACK } from "../actions.ts";
import { sourcesOf } from "./sources.ts";
import { isId, originsOf } from "./trace.ts";

/** The value may be rightly the model's own, so then a read runs, and a change is put to a person. */
const MAX_HOLDS = 2;
/** Numbers that steer a tool, and are the model's to choose. */
const SETTING = /line|offset|limit|page|timeout|index|depth|priority|max|min(?!ute)/i;
const MONEY = /amount|price|total|cost|fee/i;

/** Puts on record where each value in a call came from. With `hold`, a call with an invented id or amount does not run. */
export function originsGuard({ hold = false }: { hold?: boolean } = {}): Plugin {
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
