import type { Prompt } from "../../src/core/record/events.ts";
import { textProtocol } from "../../src/protocols/text/index.ts";

export const fields = (types, required = Object.keys(types)) => ({
  type: "object",
  properties: Object.fromEntries(
    Object.entries(types).map(([name, type]) => [name, typeof type === "string" ? { type } : type]),
  ),
  required,
});

export const TOOLS = {
  find: fields({ text: "string" }),
  find_all: fields({ text: "string" }),
  sum: fields({ formula: "string" }),
  book: fields({ room: "string", nights: "integer" }, ["room"]),
  save: fields({ file: "string", body: "string" }),
  ping: fields({}),
  list: fields({ folder: "string", deep: "boolean" }, []),
  tag: fields({ ids: { type: "array", items: { type: "integer" } }, extra: "object" }, ["ids"]),
  "查 天气.v2": fields({ 城市: "string" }),
};

export function promptOf(tools = TOOLS as Record<string, object>, more: Partial<Prompt> = {}): Prompt {
  const specs = Object.entries(tools).map(([name, input]) => ({
    name,
    description: `Does ${name}.`,
    input,
    risk: "read",
  }));
  return {
    model: "scripted:test",
    info: {},
    protocol: "text",
    system: "",
    examples: [],
    tools: specs,
    ...more,
  } as Prompt;
}

const PROMPT = promptOf();
export const readText = (text: string, prompt = PROMPT) => textProtocol.read({ text, stop: "end" }, prompt);

/** The calls that the loop would go on to validate. */
export const runnable = (reading) => (reading.calls ?? []).filter((call) => call.fault === undefined);
