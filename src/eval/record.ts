// The evaluation's own run. Its lease keeps two processes from doing the same tasks, and it holds the reports.
import { randomBytes } from "node:crypto";
import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import type { Halt } from "../core/record/endings.ts";
import { FORMAT } from "../core/record/events.ts";
import type { FirstEvents } from "../core/step/recorder.ts";
import type { BudgetLimits } from "./budget.ts";
import { EVAL_PATTERN, openRuns, type Report } from "./report.ts";
import { misuse } from "./variants.ts";

interface Wanted {
  id?: string;
  fresh?: boolean;
  title: string;
  /** A hash of the tasks and the variants. */
  fingerprint: string;
  meta?: JsonObject;
}

/** The evaluation with this id, or else the latest matching one if it is unfinished, or else a new one. */
export async function findRecord(journal: Journal, wanted: Wanted): Promise<{ id: string; first?: FirstEvents }> {
  const { title, fingerprint, meta } = wanted;
  const id = wanted.id ?? (await chooseId(journal, wanted));
  if (!/^\w[\w.@-]{0,63}$/.test(id)) {
    throw new ThoughtloopError(
      "invalid-id",
      `"${id}" cannot be an evaluation's id. Use up to 64 letters, digits and "_.@-".`,
    );
  }
  if (!(await journal.find(id))) {
    if ((await journal.list({ group: id, limit: 1 })).length > 0) {
      throw misuse(`The journal has runs of an earlier "${id}". Choose another id.`);
    }
    const start = { format: FORMAT, task: title, agent: EVAL_PATTERN, pattern: EVAL_PATTERN, limits: {} };
    return { id, first: { bodies: [{ type: "start", ...start, meta: { ...meta, fingerprint } }] } };
  }
  const [start] = await journal.read(id);
  if (start?.type !== "start" || start.meta?.fingerprint !== fingerprint) {
    const message = `Run ${id} was made with other tasks or agents, so its scores would not compare. Start a new evaluation.`;
    throw new ThoughtloopError("eval-changed", message);
  }
  return { id };
}

/** A finished evaluation is reused only by id: a tool's code may have changed, and its old scores would hide that. */
async function chooseId(journal: Journal, { fingerprint, fresh }: Wanted): Promise<string> {
  const idPrefix = `eval-${fingerprint.slice(0, 8)}`;
  const [latest] = fresh ? [] : await journal.list({ agent: EVAL_PATTERN, idPrefix, limit: 1 });
  return latest && latest.status !== "done" ? latest.id : `${idPrefix}${randomBytes(2).toString("hex")}`;
}

export function haltOf({ incomplete, variants, notice }: Report, limit: keyof BudgetLimits | undefined): Halt {
  if (incomplete === "waiting") return { status: "handoff", until: "children" };
  const scores = variants.map(({ name, counts }) => `${name}: ${counts.right} of ${counts.right + counts.wrong} right`);
  if (!incomplete) return { status: "done", answer: [...scores, notice ?? ""].join("\n").trim(), verified: false };
  const open = openRuns({ variants });
  const message = `${open} of the runs have no score yet. Resume the evaluation to try them.`;
  const report = [message, ...scores].join("\n");
  if (incomplete === "errors") return { status: "failed", error: { code: "eval-incomplete", message }, report };
  return incomplete === "budget"
    ? { status: "stopped", reason: "limit", limit, report }
    : { status: "stopped", reason: "cancelled", report };
}
