// The ReAct paper's agent, without a model. run.mjs says which examples it gets.
import { readFileSync } from "node:fs";
import { wikipedia } from "thoughtloop/tools";
import { examplesIn } from "./examples.mjs";

const SETS = {
  hotpotqa: { key: "webthink_simple6", instructions: "Answer the question in as few words as possible." },
  fever: {
    key: "webthink_simple3",
    instructions:
      "Decide whether Wikipedia SUPPORTS or REFUTES the claim, or has NOT ENOUGH INFO. Answer with that alone.",
  },
};

const { PAPER_SET, PAPER_PROMPTS } = process.env;
if (!SETS[PAPER_SET]) throw new Error("Start or resume it with npm run eval:hotpotqa or npm run eval:fever.");
const { key, instructions } = SETS[PAPER_SET];
const text = JSON.parse(readFileSync(PAPER_PROMPTS, "utf8"))[key];
if (typeof text !== "string") throw new Error(`${PAPER_PROMPTS} has no "${key}". Give the prompts for ${PAPER_SET}.`);

export default {
  name: "react",
  protocol: "text",
  instructions,
  examples: examplesIn(text),
  tools: wikipedia(),
  limits: { steps: 7 },
};
