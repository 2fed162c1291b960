// The way on for a run that has halted: a button where this server can do it, and otherwise the command.
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { isConclusive } from "../../src/core/record/endings.ts";
import type { RunLimit } from "../../src/core/record/events.ts";
import { spentBy } from "../../src/core/record/result.ts";
import type { State } from "../../src/core/record/state.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { Info } from "../data/info.ts";
import { bundle } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { runHref } from "../route.ts";
import { type Act, ActButton } from "./act.tsx";
import { RunCommand } from "./commands.tsx";

interface Raise {
  label: string;
  flag: string;
  /** What the run has used of the limit, in the label's unit. */
  used(state: State): number;
}

const RAISES: Record<RunLimit, Raise> = {
  steps: { label: "Steps for this turn", flag: "--max-steps N", used: ({ turn }) => turn.steps || 20 },
  tokens: { label: "Tokens in all", flag: "--max-tokens N", used: (state) => tokensOf(spentBy(state)) },
  usd: { label: "Dollars in all", flag: "--max-usd N", used: (state) => spentBy(state).usd ?? 0 },
  timeMs: { label: "Seconds for this turn", flag: "--max-time Ns", used: ({ turn }) => turn.ms / 1000 },
};

/** A pattern reaches these from its children's results, which are on record, so it would only reach them again. */
function wouldEndAgain({ start, ending }: State): boolean {
  if (ending?.status === "failed" && ["bad-plan", "plan-failed", "bad-critique"].includes(ending.error.code))
    return true;
  if (ending?.status === "stopped" && ending.limit === "steps" && start.pattern) return true;
  return ending !== undefined && isConclusive(ending);
}

export interface ResumeProps {
  trace: Trace;
  act: Act;
  /** Why this server's agent could not take the run further. */
  refusal: string | undefined;
}

export function Resume({ trace: { state }, act, refusal }: ResumeProps): JSX.Element | null {
  const { agent } = useContext(Info);
  const limit = state.ending?.status === "stopped" ? state.ending.limit : undefined;
  const raise = limit && RAISES[limit];
  const used = raise ? raise.used(state) : 0;
  const [typed, setTyped] = useState<string>();
  const [failed, setFailed] = useState(false);
  if (bundle || wouldEndAgain(state)) return null;
  if (state.start.parent) {
    return (
      <p class="hint">
        A child goes on only with <a href={runHref(state.start.parent.rootId)}>the run that it belongs to</a>.
      </p>
    );
  }
  const amount = typed ?? String(limit === "usd" ? Number((2 * used).toPrecision(2)) : Math.ceil(2 * used));
  async function resume(): Promise<void> {
    if (limit && !(Number(amount) > used))
      throw new Error(`Give more than the ${+used.toPrecision(6)} that it has used.`);
    const limits = limit && { [limit]: limit === "timeMs" ? Math.round(1000 * Number(amount)) : Number(amount) };
    setFailed(!(await act("resume", { limits })));
  }
  const here = agent && !refusal;
  return (
    <>
      {here && (
        <div class="buttons">
          {raise && (
            <label class="choice">
              {raise.label}
              <input type="number" step="any" value={amount} onInput={(event) => setTyped(event.currentTarget.value)} />
            </label>
          )}
          <ActButton label="Resume" work={resume} />
        </div>
      )}
      {(!here || failed) && (
        <>
          <p class="hint">
            {refusal} To go on {raise ? "with a higher limit" : "from here"}, run:
          </p>
          <RunCommand name="resume" id={state.id} flags={raise?.flag.replace("N", amount)} />
        </>
      )}
    </>
  );
}
