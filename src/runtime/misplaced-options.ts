// What to say about an option that belongs elsewhere, or that has another library's name for one of ours.

type Fixes = [name: RegExp, fix: string][];

const ANYWHERE: Fixes = [
  [
    /^(max_?(steps|turns|iterations|usd|cost)|steps|tokens|usd|time(out)?(Ms)?|limit|budget|stopWhen|recursionLimit)$/i,
    "Use limits, as in { limits: { steps: 10 } }.",
  ],
  [
    /^(temperature|top_?[pk]|max_?(output_?)?tokens|(reasoning_?)?effort|baseUrl|apiKey|retries|maxRetries|headers|providerOptions)$/i,
    "The model's settings go to createModel().",
  ],
];

const FIXES: Record<"agent" | "call", Fixes> = {
  agent: [
    ...ANYWHERE,
    [/^(system(_?Prompt)?|prompt|instruction)$/i, "Use instructions."],
    [/^(schema|responseFormat|output(Type|Schema))$/i, "Use output."],
    [/^(checkpointer|checkpointSaver|storage)$/, "Use journal."],
    [/^(middleware|guards|prepareStep)$/, "Use plugins."],
    [/^(context|signal|onEvent|history|attachments|id)$/, "Give it to run(), after the task."],
  ],
  call: [
    ...ANYWHERE,
    [/^(system(Prompt)?|schema|responseFormat|toolChoice|activeTools)$/i, "See the options of createAgent()."],
    [/^history$/, "A history goes to run(). After that, the journal has it."],
    [/^(files?|images?)$/, "Use attachments."],
    [/^(abortSignal|abortController)$/, "Use signal."],
    [/^on[A-Z]|^callbacks$/, "Use onEvent."],
    [
      /^(messages?|prompt|decisions?|(run|thread|session)_?id)$/i,
      "Continue a conversation with resume(id, { message, decisions }).",
    ],
  ],
};

/** `place` is `createAgent`, or a call of one of the agent's methods. */
export const fixFor = (place: keyof typeof FIXES, name: string): string | undefined =>
  FIXES[place].find(([pattern]) => pattern.test(name))?.[1];
