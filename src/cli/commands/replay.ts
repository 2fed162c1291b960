import { statSync } from "node:fs";
import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import type { Replayed, ReplayOptions } from "../../testing/replay.ts";
import { counted } from "../../text/format.ts";
import { findRun, withRuns } from "../journal.ts";
import {
  contextOption,
  defined,
  type JournalFlags,
  journalOptions,
  type ProtocolFlags,
  protocolOptions,
} from "../options.ts";
import { oneLine, painter, plain, print, printJson } from "../terminal.ts";

interface ReplayFlags extends JournalFlags, ProtocolFlags, Pick<ReplayOptions, "ignorePrompt" | "recordedChecks"> {
  agent?: string;
  trust?: boolean;
  context?: unknown;
}

/** An agent cannot be built without a model, though a replay asks none. */
const UNUSED_MODEL = { model: "openai-compatible:replay", baseUrl: "http://replay.invalid/v1" };

export function define(command: Command): void {
  command
    .description("Check offline that your agent still behaves as in a recorded run")
    .argument("<run>", "a run's id, or a file that `export` wrote")
    .option("--agent <file>", "the module that exports the agent (default: the one that the run started with)")
    .option("--trust", "load the agent file and settings stored in a run that was imported or made on another machine")
    .option("--ignore-prompt", "compare only what the agent does, not its instructions and tool descriptions")
    .option("--recorded-checks", "reuse the recorded results of the agent's `verify` instead of running it")
    .addHelpText("after", "\nNo model or tool is called. The first difference is shown, with exit code 1.");
  journalOptions(protocolOptions(contextOption(command))).action(replayCommand);
}

async function replayCommand(run: string, flags: ReplayFlags): Promise<void> {
  const isFile = /[\\/]|\.jsonl$/i.test(run) || statSync(run, { throwIfNoEntry: false })?.isFile();
  const replayed = isFile
    ? await import("../../runs/archive.ts")
        .then(({ readArchive }) => readArchive(run))
        .then((archive) => replayFrom(archive, archive.id, flags))
    : await withRuns(flags, async (journal) => replayFrom(journal, (await findRun(journal, run)).id, flags));
  if (replayed.difference) process.exitCode = 1;
  if (flags.json) printJson(replayed);
  else show(replayed);
}

async function replayFrom(journal: Pick<Journal, "read" | "blob">, id: string, flags: ReplayFlags): Promise<Replayed> {
  const [{ recipeFor }, { withAgent }, { replay }, { memoryJournal }] = await Promise.all([
    import("../rebuild.ts"),
    import("../with-agent.ts"),
    import("../../testing/replay.ts"),
    import("../../journals/memory.ts"),
  ]);
  const recipe = await recipeFor(journal, id, {
    agent: flags.agent,
    trust: flags.trust,
    replays: true,
    ...UNUSED_MODEL,
  });
  const { ignorePrompt, recordedChecks, protocol, context } = flags;
  return withAgent({ ...recipe, ...defined({ protocol }), replays: true }, memoryJournal(), (agent) =>
    replay(agent, { journal, id }, { ignorePrompt, recordedChecks, context }),
  );
}

function show({ id, runs, steps, skipped, difference }: Replayed): void {
  const colour = painter(process.stdout);
  if (!difference) {
    const extent = `${counted(steps, "step")}${runs > 1 ? ` in ${runs} runs` : ""}`;
    print(`${colour("green", "Same.")} Run ${oneLine(id)} replays with no difference: ${extent}.`);
    if (skipped) print(`Not compared: ${counted(skipped, "step")} from before the agent's tools or settings changed.`);
    return;
  }
  print(colour("bold", oneLine(difference.summary)));
  for (const line of plain(difference.diff).split("\n")) {
    print(line.startsWith("-") ? colour("red", line) : line.startsWith("+") ? colour("green", line) : line);
  }
}
