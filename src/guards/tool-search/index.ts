import type { Plugin, RunView } from "../../core/contracts/plugin.ts";
import type { Brief } from "../../core/contracts/protocol.ts";
import { tool } from "../../core/contracts/tool.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import type { Call, Observation, Prompt, ToolSpec, Verdict } from "../../core/record/events.ts";
import { specOf } from "../../core/step/setup.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { matchesName } from "../../text/wildcard.ts";
import { tokensIn, windowIn } from "../context-size.ts";
import { checkCount } from "../options.ts";

export interface ToolSearchOptions {
  /** Search is used when all tool definitions together take more tokens than this. Default: half of the context window. */
  maxTokens?: number;
  /** Names of tools that stay in the prompt; `*` is a wildcard. The tools of plugins and of `examples` always stay. */
  keep?: readonly string[];
}

export const FIND_TOOLS = "find_tools";
/** The second is how a protocol with tool calls reaches what was found. */
const NEEDED_NAMES = [FIND_TOOLS, "call_tool"];
/** One search would show them all. */
const TOO_FEW = 5;
/** Shares of the window. Compaction aims to leave half of it free, which more tools than that would never allow. */
const SHARES = { tools: 0.5, names: 0.1 };
const MAX_NAMES_TOKENS = 2000;

const results = () => import("./results.ts");

const findTools = tool<{ query: string }>({
  description:
    "Find the tools for a job, and see how to call them. Most tools are not listed here, so search before you give up.",
  input: {
    type: "object",
    properties: { query: { type: "string", description: "What you need to do, or a tool's name." } },
    required: ["query"],
    additionalProperties: false,
  },
  risk: "read",
  // It fits its results to the window itself, since half a definition is of no use.
  maxChars: Number.POSITIVE_INFINITY,
  run: async ({ query }, { run }) => (await results()).search(run.state.prompt as Prompt, query).text,
});

/** When tool definitions would crowd the context window, gives the model `find_tools` instead. */
export function toolSearch(options: ToolSearchOptions = {}): Plugin {
  warnOfUnknown("toolSearch()", options, ["maxTokens", "keep"]);
  const { maxTokens, keep = [] } = options;
  checkCount("toolSearch", { maxTokens });
  if (!Array.isArray(keep) || keep.some((name) => typeof name !== "string")) {
    throw new ThoughtloopError("invalid-option", 'toolSearch takes keep as a list of names, as in ["files_*"].');
  }
  return {
    name: "tool-search",
    reserve: { [FIND_TOOLS]: findTools },
    brief(brief) {
      const { tools, info, essential } = brief;
      if (tools.length <= TOO_FEW || tools.some(({ name }) => NEEDED_NAMES.includes(name.toLowerCase()))) return brief;
      const definitions = tools.map(({ name, description, input }) => ({ name, description, input }));
      if (tokensIn(JSON.stringify(definitions)) <= (maxTokens ?? windowIn(info) * SHARES.tools)) return brief;
      const stays = ({ name }: ToolSpec) =>
        essential.includes(name) || keep.some((pattern) => matchesName(name, pattern));
      const deferred = tools.filter((spec) => !stays(spec));
      return deferred.length <= TOO_FEW
        ? brief
        : { ...brief, tools: [...tools.filter(stays), finder(deferred, brief)], deferred };
    },
    afterAction: (run, call, observation) =>
      run.state.prompt?.deferred ? offerTools(run, call, observation) : undefined,
  };
}

/** Names are cheap, and tell the model what is worth a search. Where they are too many, their prefixes are listed. */
function finder(deferred: readonly ToolSpec[], { info }: Brief): ToolSpec {
  const spec = specOf(FIND_TOOLS, findTools);
  const names = deferred.map(({ name }) => name);
  const stems = names.map((name) => name.replace(/(?<=[^_.-][_.-]).+/, "*"));
  const room = Math.min(MAX_NAMES_TOKENS, windowIn(info) * SHARES.names);
  const list = [names, [...new Set(stems)]].map((each) => each.join(", ")).find((text) => tokensIn(text) <= room);
  return { ...spec, description: `${spec.description} There are ${names.length}${list ? `: ${list}` : ""}.` };
}

async function offerTools(
  { state, tools }: RunView,
  call: Call,
  { text, error }: Observation,
): Promise<Extract<Verdict, { kind: "offer" | "reshape" }>[]> {
  const prompt = state.prompt as Prompt;
  if (tools.get(call.tool) === findTools && !error && isObject(call.input)) {
    const { names } = (await results()).search(prompt, String(call.input.query));
    return names.length > 0 ? [{ kind: "offer", tools: names }] : [];
  }
  // The model has guessed at a tool by its name, or compaction has removed the definition.
  const spec =
    error === "invalid" && prompt.deferred?.includes(call.tool) && prompt.tools.find(({ name }) => name === call.tool);
  if (!spec) return [];
  const definition = (await results()).definitionOf(spec, prompt);
  return [
    { kind: "offer", tools: [spec.name] },
    { kind: "reshape", text: `${text}\n${definition}` },
  ];
}
