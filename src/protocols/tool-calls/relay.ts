// A provider lets a model call only the tools on its list, and changing the list would invalidate the prompt cache. So the list has one
// tool through which every deferred one is called. The journal, the guards and whoever approves see the real call.

import type { ModelTool } from "../../core/contracts/model.ts";
import { isObject } from "../../core/json.ts";
import { callOf, inputOf, nestedAs, RELAY, type ReadCall, type Toolbox } from "../reading/toolbox.ts";

const NO_NAME = `${RELAY.name} takes only the tool's "name", and its "input" as an object. Nothing ran.`;

/** The call within a call of the relay. Any other stays as it is. */
export function unwrapped(call: ReadCall, toolbox: Toolbox): ReadCall {
  if (!toolbox.isRelay(call.tool) || call.fault) return call;
  const { name, input = {}, ...others } = isObject(call.input) ? call.input : {};
  // Fields beside `input` were meant for the tool, and it must not run without them.
  if (typeof name !== "string" || Object.keys(others).length > 0) return { ...call, fault: NO_NAME };
  const tool = toolbox.find(name);
  return toolbox.isRelay(tool.name)
    ? { ...call, fault: NO_NAME }
    : callOf(tool, () => inputOf(JSON.stringify(input), tool.shape));
}

/** For a grammar: the relay, restricted to this one tool and its input. */
export function throughRelay({ name, input }: Pick<ModelTool, "name" | "input">): Pick<ModelTool, "name" | "input"> {
  const { properties, ...rest } = nestedAs("input", { type: "object", properties: {}, ...input });
  return {
    name: RELAY.name,
    input: { ...rest, properties: { name: { const: name }, ...properties }, required: ["name", "input"] },
  };
}
