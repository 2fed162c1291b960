import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, stepCountIs, ToolLoopAgent, tool } from "ai";
import { API_KEY, INSTRUCTIONS, MODEL, NO_STEP_LIMIT, readPage, TOOL } from "../workload.mjs";

export default function (baseURL) {
  const provider = createOpenAICompatible({ name: "loopback", baseURL, apiKey: API_KEY, includeUsage: true });
  const reader = tool({ description: TOOL.description, inputSchema: jsonSchema(TOOL.input), execute: readPage });
  const agent = new ToolLoopAgent({
    model: provider(MODEL),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: reader },
    stopWhen: stepCountIs(NO_STEP_LIMIT),
    telemetry: { isEnabled: false },
  });
  return async (prompt) => {
    const { textStream } = await agent.stream({ prompt });
    let text = "";
    for await (const piece of textStream) text += piece;
    return text;
  };
}
