import type { Journal } from "../core/contracts/journal.ts";
import type { LiveEvent } from "../core/record/events.ts";
import { fit } from "./layout.ts";
import { openScreen, type Screen } from "./screen.ts";
import { columnsOf, oneLine, paint } from "./terminal.ts";
import { readableDraft, readableInput } from "./trace/draft.ts";
import { planProgress } from "./trace/plan.ts";
import { layOut, type Row } from "./trace/rows.ts";
import { type Edits, Transcript, treeEvents } from "./trace/transcript.ts";

const DRAFT_LINES = 6;
const DRAFT_CHARS = 4000;

/** What a run is busy with. A draft is shown only in the status lines, so a retry leaves nothing of it. */
interface Activity {
  doing: string;
  since: number;
  draft?: { attempt: string; text: string; reasoning: string; call?: { id: string; tool: string; input: string } };
}

function draftRow(draft: Activity["draft"]): Row {
  const { text = "", reasoning = "", call } = draft ?? {};
  if (call) return { label: "Writing", text: `${call.tool}\n${readableInput(call.input).slice(-DRAFT_CHARS)}` };
  return { label: "Thinking", text: (readableDraft(text) || reasoning).slice(-DRAFT_CHARS) };
}

/** Prints runs on standard error as they happen. */
export class LivePrinter {
  readonly #look = { paint, columns: columnsOf(process.stderr), brief: true };
  readonly #transcript: Transcript;
  readonly #busy = new Map<string, Activity>();
  #screen: Screen | undefined;

  constructor(edits?: Edits) {
    this.#transcript = new Transcript(this.#look, edits);
  }

  /** Reads what a run has done so far, without printing it, so that what follows is shown in its place. */
  async catchUp(journal: Journal, id: string): Promise<void> {
    for await (const event of treeEvents(journal, id)) this.#transcript.add(event);
  }

  async watch<Value>(work: (onEvent: (event: LiveEvent) => void) => Promise<Value>): Promise<Value> {
    const screen = openScreen((spinner) => this.#statusLines(spinner));
    this.#screen = screen;
    try {
      return await work((event) => this.#onEvent(event));
    } finally {
      this.#screen = undefined;
      this.#busy.clear();
      screen.close();
    }
  }

  #onEvent(event: LiveEvent): void {
    if (event.type === "progress") this.#screen?.progress(event);
    else if (event.type === "delta") {
      const activity = this.#busy.get(event.runId) ?? this.#begin(event.runId, "Thinking");
      const attempt = `${event.step}.${event.attempt}`;
      if (activity.draft?.attempt !== attempt) activity.draft = { attempt, text: "", reasoning: "" };
      const { draft } = activity;
      if (event.channel !== "input") draft[event.channel] += event.text;
      else if (draft.call?.id === event.callId) draft.call.input += event.json;
      else draft.call = { id: event.callId, tool: event.tool, input: event.json };
      this.#screen?.write([]);
    } else {
      if (event.type === "end") this.#busy.delete(event.runId);
      else if (event.type === "step") this.#begin(event.runId, event.calls ? "Acting" : "Checking");
      else if (event.type === "script" && event.calls) this.#begin(event.runId, "Acting");
      else if (event.type === "model-error") this.#begin(event.runId, "Waiting to try again");
      else if (event.type !== "action" && event.type !== "verdict") this.#begin(event.runId, "Thinking");
      this.#look.columns = columnsOf(process.stderr);
      this.#screen?.write(this.#transcript.add(event));
    }
  }

  #begin(runId: string, doing: string): Activity {
    const activity = { doing, since: Date.now() };
    this.#busy.set(runId, activity);
    return activity;
  }

  #statusLines(spinner: string): string[] {
    const busy = [...this.#busy].map(([runId, activity]) => ({ ...this.#transcript.thread(runId), ...activity }));
    const deepest = Math.max(...busy.map(({ depth }) => depth));
    const working = busy.filter(({ depth, draft }) => draft || depth === deepest);
    const room = this.#look.columns - 3;
    const lines = working.flatMap(({ depth, name, doing, since, draft }) => {
      const { label, text } = draftRow(draft);
      if (text.trim() && working.length === 1) {
        const rows = layOut({ label, text }, depth, { ...this.#look, brief: false });
        return ["", ...rows.slice(0, 1), ...rows.slice(1).slice(1 - DRAFT_LINES)];
      }
      const seconds = Math.floor((Date.now() - since) / 1000);
      const status = `${name ? `${name}: ` : ""}${text.slice(-60) || `${doing}…${seconds > 1 ? ` ${seconds} s` : ""}`}`;
      return [`${spinner} ${paint("dim", fit(oneLine(status), room))}`];
    });
    const plans = busy.flatMap(({ plan }) =>
      plan ? [`  ${paint("blue", fit(oneLine(`Plan: ${planProgress(plan)}`), room))}`] : [],
    );
    return [...lines, ...plans];
  }
}
