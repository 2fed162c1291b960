import type { Plugin, RunView } from "../core/contracts/plugin.ts";
import { type Tool, tool } from "../core/contracts/tool.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { checkCount } from "./options.ts";

export interface FloodOptions {
  /**
   * How many characters of an observation the model sees, for tools without a `maxChars` of their own. Default 16,000,
   * or about an eighth of the context window if that is less. No `maxChars` gets more than three eighths of the window.
   */
  maxChars?: number;
  /**
   * By default the model gets the `read_more` tool at the first truncation, which can cost one cache miss. `true` lists
   * the tool from the start, and `false` never offers it.
   */
  pager?: boolean;
}

const PAGER = "read_more";
const DEFAULT_MAX_CHARS = 16_000;
/** For what a script logs around a result. */
const LABEL_CHARS = 200;
const HEAD_SHARE = 0.75;

/** Shows the head and the tail of a long observation. The journal keeps the rest. */
export function floodGuard(options: FloodOptions = {}): Plugin {
  warnOfUnknown("floodGuard()", options, ["maxChars", "pager"]);
  const { maxChars, pager } = options;
  checkCount("floodGuard", { maxChars });

  /** At four characters a token, one observation gets an eighth of the window, or up to three with a `maxChars`. */
  function limitOf({ state, tools }: RunView, name: string): number {
    const window = state.prompt?.info.contextTokens ?? Number.POSITIVE_INFINITY;
    const asked = tools.get(name)?.maxChars ?? maxChars;
    return Math.ceil(asked === undefined ? Math.min(DEFAULT_MAX_CHARS, window / 2) : Math.min(asked, window * 1.5));
  }

  const readMore = pagerTool((run) => limitOf(run, PAGER));
  // The agent may have a tool of its own by that name. A replay keeps the schema, and swaps the code.
  const hasPager = ({ tools }: RunView): boolean => tools.get(PAGER)?.input === readMore.input;

  /** A script may log a result that the model would be shown whole, had it made the call itself. */
  function limitOfLog(run: RunView, script: string): number {
    const limit = limitOf(run, script);
    const untruncated = (run.state.steps.at(-1)?.actions ?? []).flatMap(({ tool, observation }) => {
      const { length = 0 } = observation?.text ?? "";
      return length > limit && (length <= limitOf(run, tool) || (tool === PAGER && hasPager(run))) ? length : [];
    });
    return untruncated.reduce((most, length) => Math.max(most, length + LABEL_CHARS), limit);
  }

  return {
    name: "flood",
    ...(pager !== false && { [pager ? "tools" : "reserve"]: { [PAGER]: readMore } }),
    afterAction(run, call, { text }) {
      const limit = call.script ? limitOfLog(run, call.tool) : limitOf(run, call.tool);
      const canPage = hasPager(run);
      // A script gets the whole of a result. The model sees only what that logs.
      if (text.length <= limit || call.parent || (canPage && call.tool === PAGER)) return undefined;
      const head = wholeCharacters(text, 0, Math.ceil(limit * HEAD_SHARE));
      const tail = wholeCharacters(text, text.length - Math.floor(limit * (1 - HEAD_SHARE)), text.length);
      const { steps } = run.state;
      const index = steps.at(-1)?.actions.findIndex(({ callId }) => callId === call.callId) ?? 0;
      const place = `step=${steps.length}, ${index > 0 ? `call=${index + 1}, ` : ""}offset=${head.length}`;
      const hint = canPage ? ` For the rest, call ${PAGER} with ${place}.` : "";
      const cut = {
        kind: "reshape",
        text: `${head}\n[truncated, ${text.length} chars total]${hint}\n${tail}`,
      } as const;
      return canPage && !pager && !run.state.offered.has(PAGER) ? [cut, { kind: "offer", tools: [PAGER] }] : cut;
    },
  };
}

function pagerTool(pageChars: (run: RunView) => number): Tool {
  const count = (description: string, minimum: number) => ({ type: "integer", minimum, description });
  return tool<{ step: number; call?: number; offset: number }>({
    description: "Read on in an earlier observation that was truncated.",
    input: {
      type: "object",
      properties: {
        step: count("The step that the observation belongs to.", 1),
        offset: count("The character to start at.", 0),
        call: count("Which call of that step, if not the first.", 1),
      },
      required: ["step", "offset"],
      additionalProperties: false,
    },
    risk: "read",
    async run({ step, call = 1, offset }, { run }) {
      const observation = run.state.steps[step - 1]?.actions[call - 1]?.observation;
      if (!observation) throw new Error(`Call ${call} of step ${step} has no observation.`);
      const text = (observation.whole && (await run.journal.blob(observation.whole))) || observation.text;
      if (offset >= text.length) throw new Error(`Only ${text.length} characters were kept. Give a smaller offset.`);
      const end = Math.min(text.length, offset + pageChars(run));
      const next = end < text.length ? `go on with offset=${end}` : "that is the end";
      return `${wholeCharacters(text, offset, end)}\n[${offset} to ${end} of ${text.length} chars; ${next}]`;
    },
  });
}

/** Half of a surrogate pair makes a request invalid for some servers, so a cut moves back to the character's start. */
function wholeCharacters(text: string, from: number, to: number): string {
  const start = (at: number) => (at > 0 && (text.charCodeAt(at) & 0xfc00) === 0xdc00 ? at - 1 : at);
  // A slice would keep the whole output alive in memory for as long as the run.
  return Buffer.from(text.slice(start(from), start(to))).toString();
}
