// Ties a working copy to a run: it is made or restored when the run starts or resumes, and each change is journaled.

import type { Plugin, RunView } from "../core/contracts/plugin.ts";
import type { Tool } from "../core/contracts/tool.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { clip } from "../core/json.ts";
import type { Call, Observation, Verdict } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { specOf, type Verify } from "../core/step/setup.ts";
import { isSmall } from "../small-models/aids.ts";
import { UNDONE } from "../small-models/wording.ts";
import { markVerdict, type SnapshotMark } from "./copy/locate.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { dueAfterStep, forcedRewrites, isAided } from "./due-call.ts";
import { failureOf, isNoBetter, needsBriefing, openingNote, testsAfterEdit } from "./feedback.ts";
import { WORKING_COPY } from "./has-copy.ts";
import { workspaceInstructions } from "./instructions.ts";
import { openCopy } from "./open-copy.ts";
import { HOW_TO_EDIT, quotesSecret } from "./redactions.ts";
import { remarkOnTests, review } from "./review.ts";
import type { Sandbox } from "./sandbox/index.ts";
import { outcomeMark } from "./test-history.ts";
import { commandTool, testTool } from "./tools/commands.ts";
import { pushTool } from "./tools/push.ts";
import { readingTools } from "./tools/read.ts";
import { definitionsTool, EDITING, REPLACE_DEFINITIONS, writingTools } from "./tools/write.ts";
import { acceptsAnswer, taskOf } from "./verify/finish.ts";
import { Judge, type TestSetup } from "./verify/judge.ts";

interface Settings {
  folder: string;
  sandbox: Sandbox;
  timeoutMs: number;
  readOnly: boolean;
  push: boolean;
  tests: TestSetup | undefined;
}

/** A cache: all of it can be rebuilt from the last snapshot in the journal. */
interface OpenCopy {
  copy: WorkingCopy;
  mark: SnapshotMark;
  judge: Judge | undefined;
}

type AfterAction = Extract<Verdict, { kind: "mark" | "flag" | "reshape" }>;

const CHANGING = [...EDITING, "delete_file", "run_command"];

export function workspacePlugin(settings: Settings): { plugin: Plugin; verify?: Verify<unknown> } {
  const { readOnly, tests } = settings;
  const copies = new WeakMap<State, OpenCopy>();
  const openedFor = (run: RunView): OpenCopy => {
    const opened = copies.get(run.state);
    if (opened) return opened;
    throw new ThoughtloopError(
      "no-working-copy",
      "This run has no working copy. Add the workspace's plugin to the agent's plugins.",
    );
  };
  const copyOf = (run: RunView): WorkingCopy => openedFor(run).copy;
  const judgeOf = (run: RunView): Judge => openedFor(run).judge as Judge;
  const replacing = definitionsTool(copyOf);
  const plugin: Plugin & { [WORKING_COPY]: true } = {
    name: "workspace",
    [WORKING_COPY]: true,
    tools: toolsFor(settings, copyOf, judgeOf),
    open(run) {
      const { copy, mark, verdicts } = openCopy(run, settings.folder);
      copies.set(run.state, { copy, mark, judge: tests && new Judge(copy, tests, () => taskOf(run)) });
      return verdicts;
    },
    instructions: (run) => workspaceInstructions(copyOf(run), { readOnly, tests }),
    reserve: { [REPLACE_DEFINITIONS]: replacing },
    brief(brief) {
      if (readOnly || !brief.aids || !isSmall(brief)) return brief;
      const after = brief.tools.findIndex(({ name }) => name === "write_file") + 1;
      return { ...brief, tools: brief.tools.toSpliced(after, 0, specOf(REPLACE_DEFINITIONS, replacing)) };
    },
    beforeRequest(run) {
      if (!needsBriefing(run)) return isAided(run) ? dueAfterStep(run, copyOf(run)) : undefined;
      const site = feedbackSite(openedFor(run), settings);
      if (site.judge) run.progress(run.redact(`Running the tests: ${tests?.command}`));
      return openingNote(run, site);
    },
    beforeAction(run, call) {
      const { copy } = openedFor(run);
      if (quotesSecret(copy, call, (text) => run.redact(text))) return { kind: "deny", text: HOW_TO_EDIT };
      return call.tool === "git_push" ? describePush(copy) : undefined;
    },
    afterAction: (run, call, observation) =>
      CHANGING.includes(call.tool) ? afterChange(run, call, observation, openedFor(run), settings) : undefined,
  };
  if (readOnly || !tests) return { plugin };
  return {
    plugin,
    async verify(_, context) {
      const { run, signal } = context;
      // Without a sandbox, the runtime may not run the agent's code without approval, so it uses the last approved test run.
      const judgement = settings.sandbox.name === "none" ? judgeOf(run).latest() : await judgeOf(run).judge(signal);
      if (!judgement) return "The tests have not run since your last change. Use run_tests, and finish when they pass.";
      return acceptsAnswer(judgement, context) || failureOf(run, copyOf(run), judgement.text).text;
    },
  };
}

function toolsFor(
  settings: Settings,
  copyOf: (run: RunView) => WorkingCopy,
  judgeOf: (run: RunView) => Judge,
): Record<string, Tool> {
  const { tests, sandbox, timeoutMs } = settings;
  const reading = { ...readingTools(copyOf), ...(tests && { run_tests: testTool(judgeOf, tests) }) };
  if (settings.readOnly) return reading;
  return {
    ...reading,
    ...writingTools(copyOf),
    run_command: commandTool(copyOf, sandbox, timeoutMs),
    ...(settings.push && { git_push: pushTool(copyOf) }),
  };
}

const feedbackSite = ({ copy, judge }: OpenCopy, { readOnly, sandbox }: Settings) => ({
  copy,
  judge: readOnly || sandbox.name === "none" ? undefined : judge,
});

/** Records what an action changed, and adds to its result how the tests stand. */
async function afterChange(
  run: RunView,
  call: Call,
  observation: Observation,
  opened: OpenCopy,
  settings: Settings,
): Promise<AfterAction[]> {
  const before = opened.mark;
  const { verdicts, told } = snapshot(run, call, opened, settings.tests?.allowTestEdits ?? false);
  const isEdited = EDITING.includes(call.tool) && opened.mark.snapshot !== before.snapshot;
  const tested = isEdited ? await testsAfterEdit(run, feedbackSite(opened, settings)) : undefined;
  const isUseless = isEdited ? tested && isNoBetter(run, tested.outcome) : !observation.error;
  if (isUseless && forcedRewrites(run.state).length > 0) {
    // A small model would copy its own attempt, so it tries again from the file as it was.
    opened.copy.restore(opened.copy.store.changes(before.snapshot));
    opened.mark = before;
    return [{ kind: "reshape", text: UNDONE }];
  }
  if (told || tested)
    verdicts.push({ kind: "reshape", text: [told, observation.text, tested?.text].filter(Boolean).join(" ") });
  return tested ? [...verdicts, outcomeMark(tested.outcome)] : verdicts;
}

function snapshot(
  run: RunView,
  call: Call,
  opened: OpenCopy,
  mayEditTests: boolean,
): { verdicts: AfterAction[]; told: string } {
  const { copy, judge, mark } = opened;
  const earlier = copy.store.changes(mark.snapshot);
  const { changes, remarks } = review(run, call, copy, earlier);
  if (judge) remarks.push(...remarkOnTests(judge.protection, earlier, changes, mayEditTests));
  opened.mark = { ...mark, snapshot: copy.store.save(changes) };
  const marks = opened.mark.snapshot === mark.snapshot ? [] : [markVerdict(opened.mark)];
  const flags = remarks.map(({ flag }): AfterAction => ({ kind: "flag", text: flag }));
  return { verdicts: [...marks, ...flags], told: remarks.flatMap(({ told }) => told ?? []).join(" ") };
}

/** The approver sees the call's input, which does not say what would be pushed. */
function describePush(copy: WorkingCopy): Extract<Verdict, { kind: "flag" }> {
  const paths = clip([...copy.changes().keys()].join(", "), 600) || "no file";
  return { kind: "flag", text: `It pushes your checked-out commit, and a new one on top that changes ${paths}.` };
}
