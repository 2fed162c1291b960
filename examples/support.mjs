// What the examples share: the model, and a plain way to print a run.

/** The tiny model needs no key and no server, and is often wrong. Set THOUGHTLOOP_MODEL for a better one. */
export const model = process.env.THOUGHTLOOP_MODEL || "local:HuggingFaceTB/SmolLM2-135M-Instruct";

const say = (label, text) => console.log(label.padEnd(12), text.replace(/\p{Cc}+/gu, " "));

const said = new Set();

function sayOnce(label, text) {
  if (!said.has(text)) say(label, text);
  said.add(text);
}

/** For `onEvent`. */
export function printEvent(event) {
  if (event.type === "start") say("Task", event.task);
  if (event.type === "prompt" && event.prompt.info.notice) sayOnce("Note", event.prompt.info.notice);
  if (event.type === "observation") say("Observation", event.observation.text);
  if (event.type === "check" && event.problem) say("Sent back", event.problem);
  if (event.type === "mark") say(event.name[0].toUpperCase() + event.name.slice(1), JSON.stringify(event.data));
  if (event.type === "step") {
    say("Thought", event.thought);
    for (const call of event.calls ?? []) say("Action", `${call.tool} ${JSON.stringify(call.input)}`);
  }
  if (event.type === "progress") sayOnce("Waiting", event.label);
}

export function printResult(result) {
  if (result.status === "done") say("Answer", result.answer);
  else say("No answer", result.report);
  for (const source of result.sources) say("Source", source.title ?? source.url);
  if (result.status === "failed") process.exitCode = 1;
}
