import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

export const reader = (run, more = {}) =>
  tool({ description: "Reads.", input: { type: "object" }, risk: "read", run, ...more });
export const call = (name, input = {}, text = "") => ({ text, calls: [{ name, input }] });

/** The model gives `replies` in turn, then answers. It gives "The gist." when asked for a summary. */
export async function runOn(replies, { info = {}, refuse = (_request) => undefined, ...options }) {
  let next = 0;
  const model = scriptedModel(
    (request) => refuse(request) ?? (request.tools ? (replies[next++] ?? "Done.") : "The gist."),
    info,
  );
  const agent = createAgent({ model, limits: { steps: 2000 }, ...options });
  const result = await agent.run("Go.");
  const events = await agent.journal.read(result.id);
  const verdicts = events.flatMap((event) => (event.type === "verdict" ? [event.verdict] : []));
  return { agent, model, result, verdicts, kinds: verdicts.map(({ kind }) => kind) };
}
