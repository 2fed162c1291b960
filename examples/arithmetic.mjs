// The smallest agent: one model and one tool.  Run: node examples/arithmetic.mjs
import { createAgent } from "thoughtloop";
import { calculate } from "thoughtloop/tools";
import { model, printEvent, printResult } from "./support.mjs";

const agent = createAgent({ model, tools: { calculate } });

printResult(await agent.run("What is 17*23+456?", { onEvent: printEvent }));
