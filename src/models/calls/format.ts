// How a model writes a call, learned by having its chat template render a made-up one.

import { isTiny, type ModelTool } from "../../core/contracts/model.ts";

/** A call is `open`, the tool's name, `between`, the arguments as JSON, and `close`. */
export interface CallFormat {
  open: string;
  between: string;
  close: string;
  /** Whether the template shows an assistant's calls. If not, the markup is the most common one. */
  rendersCalls: boolean;
  /** Whether the template lists the tools. If not, we list them in the system prompt. */
  listsTools: boolean;
  /** Whether the template marks a result as one. If not, a result is a user's turn in tags. */
  marksResults: boolean;
}

export interface TemplateMessage {
  role: string;
  content: string;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: object } }[];
  tool_call_id?: string;
  name?: string;
}

/** Rejects, or gives nothing, where the template refuses. */
export type Render = (messages: TemplateMessage[], tools: readonly ModelTool[]) => Promise<string | undefined>;

/** For a template that says nothing of tools. It is the format that most open models have seen. */
export const HERMES: CallFormat = {
  open: '<tool_call>\n{"name": "',
  between: '", "arguments": ',
  close: "}\n</tool_call>",
  rendersCalls: false,
  listsTools: false,
  marksResults: false,
};

/** A tiny model, or one whose template knows nothing of tools, does better when its whole reply is one JSON object. */
export const makesCalls = (format: CallFormat | undefined, parameters?: number): format is CallFormat =>
  !isTiny(parameters) && format !== undefined && (format.listsTools || format.rendersCalls);

const NAME = "probe_tool";
const ID = "probe0000";
const ARGUMENTS = /\{\s*"probe_key":\s*"probe_value"\s*\}/;
const TOOL: ModelTool = {
  name: NAME,
  description: "PROBE_DESCRIPTION",
  input: { type: "object", properties: { probe_key: { type: "string", description: "A key." } }, required: [] },
};
const ASKED: TemplateMessage = { role: "user", content: "PROBE_TASK" };
const SAID: TemplateMessage = { role: "assistant", content: "PROBE_REPLY" };
const CALLED: TemplateMessage = {
  role: "assistant",
  content: "",
  tool_calls: [{ id: ID, type: "function", function: { name: NAME, arguments: { probe_key: "probe_value" } } }],
};
const RESULT: TemplateMessage = { role: "tool", content: "PROBE_RESULT", tool_call_id: ID, name: NAME };
const AS_USER: TemplateMessage = { role: "user", content: RESULT.content };

/** Gives nothing for a template that cannot be rendered, or whose calls are not a name and then JSON. */
export async function learnFormat(render: Render): Promise<CallFormat | undefined> {
  const exchange = (...replies: TemplateMessage[]) => render([ASKED, ...replies], [TOOL]).catch(() => undefined);
  const said = await exchange(SAID, AS_USER);
  if (!said?.includes(SAID.content)) return undefined;
  const called = (await exchange(CALLED, AS_USER)) ?? "";
  const answered = await exchange(SAID, RESULT);
  const rendersCalls = called.includes("probe_value");
  const markup = rendersCalls ? markupIn(called, said) : HERMES;
  return (
    markup && {
      ...markup,
      rendersCalls,
      listsTools: said.includes(TOOL.description),
      marksResults: answered?.includes(RESULT.content) === true && answered !== said,
    }
  );
}

/** The call is what stands in the place of a plain reply. */
function markupIn(called: string, said: string): Pick<CallFormat, "open" | "between" | "close"> | undefined {
  const [before = "", after = ""] = said.split(SAID.content);
  if (!called.startsWith(before) || !called.endsWith(after)) return undefined;
  const call = called.slice(before.length, called.length - after.length).trim();
  const [head = "", close] = call.split(ARGUMENTS);
  const [open, between, again] = head.split(NAME);
  if (!open || !between || close === undefined || again !== undefined || call.includes(ID)) return undefined;
  return { open, between, close };
}

/** A tool as chat templates and servers expect it. */
export const declarationOf = ({ name, description, input }: ModelTool): object => ({
  type: "function",
  function: { name, description, parameters: input },
});
