import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { API_KEY, INSTRUCTIONS, MODEL, NO_STEP_LIMIT, readPage, TOOL } from "../workload.mjs";

export default function (baseURL) {
  const model = new ChatOpenAI({ model: MODEL, apiKey: API_KEY, useResponsesApi: false, configuration: { baseURL } });
  const reader = tool(readPage, { name: TOOL.name, description: TOOL.description, schema: TOOL.input });
  const agent = createAgent({ model, tools: [reader], systemPrompt: INSTRUCTIONS });
  return async (content) => {
    const settings = { streamMode: "messages", recursionLimit: NO_STEP_LIMIT };
    let text = "";
    for await (const [piece] of await agent.stream({ messages: [{ role: "user", content }] }, settings)) {
      if (piece.type === "ai") text += piece.text;
    }
    return text;
  };
}
