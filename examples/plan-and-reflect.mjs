// Patterns nest: plan a job, run ReAct for each part, and reflect on the result.  Run: node examples/plan-and-reflect.mjs
import { createAgent } from "thoughtloop";
import { planAndExecute, reflect } from "thoughtloop/patterns";
import { calculate } from "thoughtloop/tools";
import { model, printEvent, printResult } from "./support.mjs";

const worker = createAgent({ model, tools: { calculate }, limits: { steps: 4 } });
const agent = reflect(planAndExecute(worker, { maxTasks: 2 }), { rounds: 2 });

printResult(await agent.run("What is 17*23, and what is 19*21?", { onEvent: printEvent }));
