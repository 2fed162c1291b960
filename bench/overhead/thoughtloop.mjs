// Default guards, a SQLite journal and a listener. No peer stores anything.
import { createAgent, createModel, tool } from "thoughtloop";
import { sqliteJournal } from "thoughtloop/sqlite";
import { API_KEY, INSTRUCTIONS, MODEL, NO_STEP_LIMIT, readPage, TOOL } from "./workload.mjs";

export default function (baseUrl) {
  const agent = createAgent({
    // A window that is never reached, so that the whole history is sent, as the peers send it.
    model: createModel(`openai-compatible:${MODEL}`, { baseUrl, apiKey: API_KEY, contextTokens: 10_000_000 }),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: tool({ description: TOOL.description, input: TOOL.input, risk: "read", run: readPage }) },
    limits: { steps: NO_STEP_LIMIT },
    journal: sqliteJournal(`${process.env.HOME}/journal-${process.pid}.db`),
  });
  return async (task) => {
    let text = "";
    const onEvent = (event) => {
      if (event.type === "delta") text += event.text;
    };
    const result = await agent.run(task, { onEvent });
    return result.status === "done" ? text : result.report;
  };
}
