// A run from the journal, on standard output.
import { setTimeout as sleep } from "node:timers/promises";
import type { Journal } from "../../core/contracts/journal.ts";
import type { Message, ModelRequest } from "../../core/contracts/model.ts";
import { readRun } from "../../runs/index.ts";
import { formatAge } from "../../text/format.ts";
import { pendingLines } from "../approval.ts";
import { answerText, endingLines } from "../ending.ts";
import { commandLine, findRun } from "../journal.ts";
import { wrap } from "../layout.ts";
import type { JournalFlags } from "../options.ts";
import { columnsOf, oneLine, painter, plain, print, printJson } from "../terminal.ts";
import { layOut } from "./rows.ts";
import { Transcript, treeEvents } from "./transcript.ts";

const POLL_MS = 250;

export async function printStored(
  journal: Journal,
  id: string,
  flags: JournalFlags & { follow?: boolean; reasoning: boolean },
): Promise<void> {
  const look = {
    paint: painter(process.stdout),
    columns: columnsOf(process.stdout),
    brief: false,
    hidesThoughts: !flags.reasoning,
  };
  const show = (lines: string[]) => flags.json || lines.length === 0 || print(lines.join("\n"));
  let run = await findRun(journal, id);
  const [start] = await journal.read(id);
  const task = start?.type === "start" ? start.task : run.task;
  show([
    look.paint(
      "dim",
      oneLine(`Run ${id}${run.agent === "agent" ? "" : ` of ${run.agent}`}, started ${formatAge(run.startedAt)}`),
    ),
  ]);
  show(layOut({ label: "Task", text: task }, 0, look));

  const transcript = new Transcript(look);
  const read = new Map([[id, 0]]);
  for (;;) {
    for (const runId of read.keys()) {
      for await (const event of treeEvents(journal, runId, read)) show(transcript.add(event));
    }
    const isAlive =
      run.status === "queued" || run.status === "waiting" || (run.status === "running" && (run.owned || run.detached));
    if (!flags.follow || !isAlive) break;
    await sleep(POLL_MS);
    run = await findRun(journal, id);
  }

  const { summary, steps, result, events } = await readRun(journal, id);
  if (flags.json) return printJson({ ...summary, task, owned: run.owned, ...result, steps, events });
  if (!result) {
    const interrupted = run.status === "running" && !run.owned;
    return print(
      `\n${interrupted ? `Interrupted. To continue: ${commandLine(flags, "resume", id)}` : `It is ${run.status}.`}`,
    );
  }
  if (result.status === "done")
    show(["", look.paint(["green", "bold"], "Answer"), ...wrap(answerText(result.answer), look.columns - 1)]);
  for (const call of result.status === "paused" ? result.pending : []) {
    show(pendingLines(flags.reasoning ? call : { ...call, thought: undefined }, look.paint, look.columns));
  }
  show(endingLines(result, flags, look.paint, look.columns));
}

export function printRequest({ system, messages, tools = [], ...settings }: ModelRequest): void {
  const section = (title: string, text: string) =>
    print(`${painter(process.stdout)("cyan", `── ${oneLine(title)}`)}\n${plain(text)}\n`);
  const instead = settings.constraint?.codeBlock?.request;
  if (instead) section("all that a local: or llamacpp: model saw, in place of the rest", instead);
  if (system) section("system", system);
  for (const tool of tools) section(`tool ${tool.name}`, `${tool.description}\n${JSON.stringify(tool.input)}`);
  for (const message of messages)
    section(message.role === "tool" ? `result of ${message.name}` : message.role, messageText(message));
  for (const [name, value] of Object.entries(settings)) if (value !== undefined) section(name, JSON.stringify(value));
}

function messageText(message: Message): string {
  const extras =
    message.role === "assistant"
      ? message.calls?.map((call) => `${call.name} ${call.arguments}`)
      : message.images?.map((image) => `[${image.mediaType}]`);
  return [message.text, ...(extras ?? [])].filter(Boolean).join("\n");
}
