// Reads the ReAct repository's few-shot text into worked examples, which every protocol can then show in its own way.
const LABEL = /^(Question|Claim|Thought|Action|Observation)(?: \d+)?: ?/m;
const FIELDS = { search: "query", lookup: "keyword" };

export function examplesIn(text) {
  const [, ...parts] = text.split(LABEL);
  const examples = [];
  let thought;
  for (let at = 0; at < parts.length; at += 2) {
    const [label, body] = [parts[at], parts[at + 1].trim()];
    const example = examples.at(-1);
    if (label === "Question") examples.push({ task: body, steps: [] });
    else if (label === "Claim") examples.push({ task: `Claim: ${body}`, steps: [] });
    else if (label === "Thought") thought = body;
    else if (label === "Observation") example.steps.at(-1).observation = body;
    else {
      const [, name = "", argument] = /^(Search|Lookup|Finish)\[(.*)\]$/s.exec(body) ?? [];
      const tool = name.toLowerCase();
      if (!tool) throw new Error(`"${body}" is not Search[…], Lookup[…] or Finish[…].`);
      if (tool === "finish") Object.assign(example, { thought, answer: argument });
      else example.steps.push({ thought, tool, input: { [FIELDS[tool]]: argument } });
    }
  }
  return examples;
}
