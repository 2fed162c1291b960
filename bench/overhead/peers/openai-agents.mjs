import { Agent, OpenAIProvider, Runner, setTraceProcessors, tool } from "@openai/agents";
import { API_KEY, INSTRUCTIONS, MODEL, NO_STEP_LIMIT, readPage, TOOL } from "../workload.mjs";

export default function (baseURL) {
  setTraceProcessors([]);
  const modelProvider = new OpenAIProvider({ baseURL, apiKey: API_KEY, useResponses: false });
  const runner = new Runner({ modelProvider, tracingDisabled: true });
  const parameters = { ...TOOL.input, additionalProperties: false };
  const reader = tool({ name: TOOL.name, description: TOOL.description, parameters, execute: readPage });
  const agent = new Agent({ name: "reader", model: MODEL, instructions: INSTRUCTIONS, tools: [reader] });
  return async (task) => {
    const stream = await runner.run(agent, task, { stream: true, maxTurns: NO_STEP_LIMIT });
    let text = "";
    for await (const { data } of stream) if (data?.type === "output_text_delta") text += data.delta;
    await stream.completed;
    return text;
  };
}
