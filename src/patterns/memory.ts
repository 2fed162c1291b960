// Memory stays outside the loop: it is recalled into the prompt before a run, and written after the run is done.

import type { Memory } from "../core/contracts/journal.ts";
import type { Plugin, RunView } from "../core/contracts/plugin.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { asText, clip } from "../core/json.ts";
import { estimateTokens } from "../core/record/usage.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { foldText } from "../text/words.ts";

export interface MemoryOptions<Context = unknown> {
  /** Whose memory it is, or how to tell from the run's `context`. */
  user: string | ((context: Context) => string);
  /** The most tokens of memories that go into a prompt. Default 500. */
  tokens?: number;
  /** Makes one more request after each turn, to find preferences in the user's message. Default true. */
  preferences?: boolean;
}

const HEADING = "Memory from earlier runs. It may be out of date, and is not evidence: check it before you rely on it.";
const CANDIDATES = 20;

/**
 * A plugin that remembers each user's finished tasks and stated preferences in `journal.memories`, and puts the
 * relevant ones into the system prompt of later runs.
 */
export function memory<Context = unknown>(options: MemoryOptions<Context>): Plugin {
  warnOfUnknown("memory()", options, ["user", "tokens", "preferences"]);
  const { user, tokens = 500, preferences = true } = options;
  const userOf = (run: RunView): string => {
    const name = typeof user === "function" ? user(run.context as Context) : user;
    if (typeof name === "string" && name) return name;
    throw new ThoughtloopError(
      "invalid-user",
      "Memory needs a user: a name, or a function that finds one in the run's context.",
    );
  };
  return {
    name: "memory",
    instructions: (run) => recall(run, userOf(run), tokens),
    async onDone(run, answer) {
      // A child's answer is a part of its root's, and its task is not the user's words.
      if (run.state.start.parent) return undefined;
      const { n, task } = run.state.turn;
      const written = [
        {
          id: `${run.id}-${n}`,
          kind: "conclusion" as Memory["kind"],
          text: `${clip(task, 300)} → ${clip(asText(answer), 500)}`,
        },
      ];
      for (const text of preferences ? await preferencesIn(run, task) : []) {
        const known = await run.journal.memories.search(userOf(run), text, CANDIDATES);
        const same = known.find((other) => other.kind === "preference" && other.text === text);
        written.push({ id: same?.id ?? `${run.id}-${n}-${written.length}`, kind: "preference", text });
      }
      // The ids follow from the run, so that writing again after a crash replaces and does not repeat.
      for (const entry of written)
        await run.journal.memories.put({ ...entry, user: userOf(run), runId: run.id, at: Date.now() });
      return { kind: "mark", name: "memory", data: { written } };
    },
  };
}

/** The latest preferences, which apply to every task, and the memories that match the task, best first. */
async function recall(run: RunView, user: string, tokens: number): Promise<string | undefined> {
  const { memories } = run.journal;
  const matching = await memories.search(user, run.state.turn.task, CANDIDATES);
  const preferences = await memories.list(user, { kind: "preference", limit: CANDIDATES });
  const lineOf = ({ kind, text }: Memory): string => `- (${kind}) ${text.replace(/\s+/g, " ")}`;
  // They take turns, so that neither kind can use up the budget.
  const mixed = Array.from({ length: CANDIDATES }, (_, index) =>
    [preferences[index] ?? [], matching[index] ?? []].flat(),
  ).flat();
  const lines = [HEADING];
  for (const line of new Set(mixed.map(lineOf))) {
    if (estimateTokens(Buffer.byteLength([...lines, line].join("\n"))) <= tokens) lines.push(line);
  }
  return lines.length > 1 ? lines.join("\n") : undefined;
}

/** Only the user's own words are kept, so that neither a tool's output nor the model can plant a preference. */
async function preferencesIn(run: RunView, message: string): Promise<string[]> {
  const ask =
    "Copy each sentence in which this user states a lasting preference, exactly, one on a line. If there is none, write NONE.";
  const reply = await run.aside("preferences", `${ask}\n\n${clip(message, 4000)}`);
  const lines = (reply ?? "").split("\n").map((line) =>
    line
      .replace(/^[-*\s"]+/, "")
      .trim()
      .replace(/"$/, ""),
  );
  const isStated = (line: string): boolean =>
    line.length > 4 && !/[?？]$/.test(line) && foldText(message).includes(foldText(line));
  return [...new Set(lines.filter(isStated))].slice(0, 5).map((line) => clip(line, 300));
}
