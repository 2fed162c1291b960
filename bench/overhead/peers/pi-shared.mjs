// pi-agent-core is published under two names, and both are measured.
import { API_KEY, INSTRUCTIONS, MODEL, readPage, TOOL } from "../workload.mjs";

const reader = {
  name: TOOL.name,
  label: TOOL.name,
  description: TOOL.description,
  parameters: TOOL.input,
  execute: async (_callId, input) => ({ content: [{ type: "text", text: readPage(input) }], details: {} }),
};

export function piSubject(Agent, baseUrl, settings) {
  const model = {
    ...{ id: MODEL, name: MODEL, provider: "loopback", api: "openai-completions", baseUrl },
    ...{ input: ["text"], reasoning: false, contextWindow: 10_000_000, maxTokens: 4096 },
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
  return async (task) => {
    const initialState = { model, systemPrompt: INSTRUCTIONS, tools: [reader] };
    const agent = new Agent({ ...settings, initialState, getApiKey: () => API_KEY });
    let text = "";
    agent.subscribe(({ assistantMessageEvent: update }) => {
      if (update?.type === "text_delta") text += update.delta;
    });
    await agent.prompt(task);
    return agent.state.errorMessage ?? text;
  };
}
