import type { Journal } from "../../core/contracts/journal.ts";
import { asText, clip } from "../../core/json.ts";
import type { Ending, EventOf, Parent, Prompt, RunEvent } from "../../core/record/events.ts";
import { listedTools } from "../../core/record/offer.ts";
import { type PlanTask, readPlan } from "../../patterns/read-plan.ts";
import { fit } from "../layout.ts";
import { oneLine } from "../terminal.ts";
import { rowsOf } from "./event-rows.ts";
import { planProgress, planText } from "./plan.ts";
import { type Look, layOut, marginOf, type Row } from "./rows.ts";

export type TreeEvent = RunEvent & { runId: string };

export interface Thread {
  depth: number;
  /** What a child is called in its heading. */
  name: string;
  step?: EventOf<"step">;
  plan?: PlanTask[];
}

/** Shows what actions change in a working copy. */
export interface Edits {
  /** The event, without the texts that a diff will show. */
  abridge(event: TreeEvent): TreeEvent;
  rowsOf(event: TreeEvent): Row[];
}

/** Turns the events of a run and its children into lines, as they come or from the journal. */
export class Transcript {
  readonly #look: Look;
  readonly #edits: Edits | undefined;
  readonly #threads = new Map<string, Thread>();
  readonly #shown = new Set<string>();
  /** Whose lines came last. Children that run concurrently get their heading again at each change. */
  #lastThread: Thread | undefined;

  constructor(look: Look, edits?: Edits) {
    this.#edits = edits;
    this.#look = look;
  }

  thread(runId: string): Thread {
    const thread = this.#threads.get(runId) ?? { depth: 0, name: "" };
    this.#threads.set(runId, thread);
    return thread;
  }

  add(event: TreeEvent): string[] {
    const thread = this.thread(event.runId);
    if (event.type === "step") thread.step = event;
    if (event.type === "script" && thread.step) {
      const calls = [...(thread.step.calls ?? []), ...(event.calls ?? [])];
      thread.step = { ...thread.step, calls, answer: event.answer };
    }
    if (event.type === "start" && event.parent) return this.#child(thread, event.parent, event.task);
    const rows = [...this.#rows(thread, this.#edits?.abridge(event) ?? event), ...(this.#edits?.rowsOf(event) ?? [])];
    if (rows.length === 0) return [];
    const lines = rows.flatMap((row) => layOut(row, thread.depth, this.#look));
    const returns = thread !== this.#lastThread && thread.depth > 0;
    this.#lastThread = thread;
    if (returns) return [this.#heading(thread, "continued"), ...lines];
    return thread.depth === 0 && (event.type === "step" || event.type === "message") ? ["", ...lines] : lines;
  }

  #rows(thread: Thread, event: RunEvent): Row[] {
    if (event.type === "prompt") return this.#promptRows(event.prompt, thread);
    // A decision is recorded again in each run on its way down.
    if (event.type === "decision" && !this.#isNew(`${event.decision.callId} ${event.asked}`)) return [];
    if (event.type === "end") return thread.depth > 0 ? endingRows(event.ending) : [];
    if (event.type === "child-end") {
      const task = taskOf(thread, event.key);
      if (!task || task.status === event.status) return [];
      task.status = event.status;
      return [{ label: "Plan", text: planProgress(thread.plan ?? []) }];
    }
    const plan = event.type === "mark" ? readPlan(event) : undefined;
    const hidesThought = event.type === "step" && this.#look.hidesThoughts;
    if (!plan) return rowsOf(hidesThought ? { ...event, thought: "" } : event, thread.step);
    thread.plan = plan;
    return [{ label: "Plan", text: planText(plan), whole: true }];
  }

  #promptRows(prompt: Prompt, { depth }: Thread): Row[] {
    const { model, protocol, info, deferred } = prompt;
    const listed =
      clip(
        listedTools(prompt)
          .map(({ name }) => name)
          .join(", "),
        200,
      ) || "none";
    const names = deferred ? `${listed}, and ${deferred.length} more on demand` : listed;
    const rows: Row[] = [];
    if (this.#isNew(model) || depth === 0)
      rows.push({ label: "Model", text: `${model} · ${protocol} · tools: ${names}` });
    if (info.notice && this.#isNew(info.notice)) rows.push({ label: "Note", text: info.notice, whole: true });
    return rows;
  }

  #isNew(key: string): boolean {
    const isNew = !this.#shown.has(key);
    this.#shown.add(key);
    return isNew;
  }

  #child(thread: Thread, { runId, key, path }: Parent, about: string): string[] {
    const parent = this.#threads.get(runId);
    if (!parent) return []; // It is shown by itself.
    const task = taskOf(parent, key);
    if (task) task.status = "running";
    const name = task ? `task ${task.id}` : parent.step ? (path.at(-1) ?? key) : key.replace(/^\d+\//, "");
    this.#lastThread = Object.assign(thread, { depth: parent.depth + 1, name });
    return [...(parent.depth === 0 ? [""] : []), this.#heading(thread, task?.task ?? about)];
  }

  #heading({ depth, name }: Thread, about: string): string {
    const { paint, columns } = this.#look;
    const title = fit(oneLine(name), 40);
    const room = Math.max(16, Math.min(160, columns - depth * 2 - title.length - 3));
    return `${marginOf(depth - 1, paint)}${paint("dim", "╭")} ${paint("blue", title)}  ${paint("dim", fit(oneLine(about), room))}`;
  }
}

const taskOf = (thread: Thread, key: string): PlanTask | undefined =>
  thread.plan?.find((task) => key.endsWith(task.keyEnd));

function endingRows(ending: Ending): Row[] {
  if (ending.status === "done") return [{ label: "Answer", text: asText(ending.answer) }];
  if (ending.status === "paused") return [{ label: "Ended", text: "Paused for a decision." }];
  return [{ label: "Ended", text: ending.status === "failed" ? ending.error.message : ending.report }];
}

/** A stored run's events, each child's after the event that started it. `read` keeps each run's last `seq`, to continue from. */
export async function* treeEvents(
  journal: Journal,
  runId: string,
  read = new Map<string, number>(),
): AsyncGenerator<TreeEvent> {
  if (!(await journal.find(runId))) return; // A parent records a child just before it is created.
  for (const event of await journal.read(runId, read.get(runId))) {
    read.set(runId, event.seq);
    yield { ...event, runId };
    if (event.type !== "child" || read.has(event.childId)) continue;
    read.set(event.childId, 0);
    yield* treeEvents(journal, event.childId, read);
  }
}
