// An answer that claims or promises a change which no action made. It knows a change by the verb in its tool's name.

import type { ToolSpec } from "../core/record/events.ts";
import type { Action, State } from "../core/record/state.ts";
import { hasSucceeded } from "../guards/actions.ts";

const MAX_ANSWER_CHARS = 4000;
const IRREGULAR: Readonly<Record<string, string>> = {
  send: "sent",
  pay: "paid",
  buy: "bought",
  sell: "sold",
  write: "wrote|written",
  make: "made",
  set: "set",
  put: "put",
};
const NEGATION = /\b(?:no|not|none|never|nothing|cannot|unable|without|if|unless|once|whether)\b|n['’]t\b|\?/i;
const DONE = String.raw`\b(?:I|we|I['’]ve|have|has|been|now|successfully)\s+(?:\w+ly\s+|now\s+|just\s+|also\s+)?|^\W*`;
const PROMISED = String.raw`\b(?:(?:I|we)(?: will|['’]ll| shall| need to| should| can now| am going to|['’]m going to)|let me|let['’]s)\s+(?:now\s+|proceed\s+to\s+|go ahead and\s+)?`;
const ID = /\b[A-Za-z]+[-_]?\d[\w-]*/g;

/** What to tell the model, if its answer speaks of a change that was not made. */
export function unmadeChangeIn(answer: string, { steps, prompt }: State): string | undefined {
  const actions = steps.flatMap((step) => step.actions);
  const tools = prompt?.tools ?? [];
  return tools.map((tool) => unmadeChange(answer, tool, tools, actions)).find(Boolean);
}

const verbOf = ({ name }: Pick<ToolSpec, "name">): string => /^[A-Za-z][a-z]+/.exec(name)?.[0].toLowerCase() ?? "";

function unmadeChange(
  answer: string,
  tool: ToolSpec,
  tools: readonly ToolSpec[],
  actions: Action[],
): string | undefined {
  const verb = verbOf(tool);
  if (tool.risk === "read" || verb.length < 3) return undefined;
  const past = Object.hasOwn(IRREGULAR, verb) ? IRREGULAR[verb] : `${verb.replace(/e$|y$/, "")}(?:${verb.at(-1)}|i)?ed`;
  const [claims, promises] = [
    new RegExp(`(?:${DONE})(?:${past})\\b`, "i"),
    new RegExp(`${PROMISED}${verb}\\b|\\bwill (?:now )?be (?:${past})\\b`, "i"),
  ];
  const succeeded = actions.filter(hasSucceeded);
  const alike = tools.filter((one) => verbOf(one) === verb).map(({ name }) => name);
  const made = succeeded
    .filter((action) => alike.includes(action.tool))
    .map(({ input }) => JSON.stringify(input))
    .join();
  // A record that says "cancelled" may be reported as cancelled.
  const wasObserved = succeeded.some(
    ({ started, observation }) => !started && new RegExp(`\\b(?:${past})\\b`, "i").test(observation?.text ?? ""),
  );

  for (const clause of answer
    .slice(0, MAX_ANSWER_CHARS)
    .split(/(?<=[.!?;])\s|\n|,? (?:but|while|and (?=I|left|kept)|because|as|since) /)) {
    const isClaim = claims.test(clause) && (!wasObserved || /\b(?:I|we)\b/i.test(clause));
    if (NEGATION.test(clause) || !(isClaim || promises.test(clause))) continue;
    if (!made) return `${tool.name} has not been run.`;
    const shapes = made.match(ID)?.map(shapeOf) ?? [];
    const missing = clause.match(ID)?.find((id) => shapes.includes(shapeOf(id)) && !made.includes(id));
    if (missing) return `${tool.name} has not been run for ${missing}.`;
  }
  return undefined;
}

const shapeOf = (id: string): string => id.replace(/\d+/g, "0");
