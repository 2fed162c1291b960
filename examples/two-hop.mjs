// No one document holds the answer: the first search finds a name, and the second what is asked about it.
// The documents describe a made-up island, so no model can know it by heart.  Run: node examples/two-hop.mjs
import { fileURLToPath } from "node:url";
import { createAgent } from "thoughtloop";
import { documents } from "thoughtloop/tools";
import { model, printEvent, printResult } from "./support.mjs";

const { search, lookup } = documents(fileURLToPath(new URL("documents", import.meta.url)), { results: 1 });
const agent = createAgent({
  model,
  tools: { search, lookup },
  limits: { steps: 6 },
});

// The ferry's page names the yard, and the yard's page says 1887. The tiny model stops after the first hop.
const question = "In which year was the shipyard that built the ferry Marigold founded?";

printResult(await agent.run(question, { onEvent: printEvent }));
