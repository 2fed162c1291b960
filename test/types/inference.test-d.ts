// Compiled, never run.
import { type Agent, createAgent, type Json, tool } from "thoughtloop";
import { planAndExecute, reflect, vote } from "thoughtloop/patterns";
import { expectTypeOf, test } from "vitest";
import { z } from "zod";

type AnswerOf<Of extends Pick<Agent<unknown, never>, "run">> = Extract<
  Awaited<ReturnType<Of["run"]>>,
  { status: "done" }
>["answer"];

const model = "ollama:qwen3";
const output = z.object({ n: z.number() });

test("an answer is text, or has the type of output", () => {
  const plain = createAgent({ model });
  const typed = createAgent({ model, output });
  const json = createAgent({ model, output: { type: "object" } });
  expectTypeOf<AnswerOf<typeof plain>>().toEqualTypeOf<string>();
  expectTypeOf<AnswerOf<typeof typed>>().toEqualTypeOf<{ n: number }>();
  expectTypeOf<AnswerOf<typeof json>>().toEqualTypeOf<Json>();
});

test("verify gets the typed answer", () => {
  createAgent({
    model,
    output,
    verify(answer) {
      expectTypeOf(answer).toEqualTypeOf<{ n: number }>();
      return true;
    },
  });
});

test("copies and patterns keep the answer's type", () => {
  const agent = createAgent({ model, output });
  expectTypeOf(agent.with({ instructions: "Count twice." })).toEqualTypeOf(agent);
  expectTypeOf(reflect(agent)).toEqualTypeOf(agent);
  expectTypeOf(vote(agent)).toEqualTypeOf(agent);
  expectTypeOf(planAndExecute(agent)).toEqualTypeOf(agent);
});

test("only a run that is done has an answer", async () => {
  const result = await createAgent({ model }).run("Count.");
  // @ts-expect-error The status must be checked first.
  result.answer;
  if (result.status !== "done") expectTypeOf(result.report).toEqualTypeOf<string>();
});

test("a tool's input has the type that its schema gives", () => {
  const input = z.object({ part: z.string(), units: z.number().default(1) });
  tool({
    description: "Reserve units of a part.",
    input,
    risk: "reversible",
    run: (given) => expectTypeOf(given).toEqualTypeOf<{ part: string; units: number }>(),
  });
  // @ts-expect-error A tool must have a risk.
  tool({ description: "Reserve units of a part.", input, run: () => "" });
});

test("a run's context is the one that its tools take", () => {
  const whoami = tool<object, { user: string }>({
    description: "Name the user.",
    input: { type: "object" },
    risk: "read",
    run: (_, { context }) => context.user,
  });
  const agent = createAgent({ model, tools: { whoami } });
  agent.run("Who am I?", { context: { user: "ada" } });
  // @ts-expect-error The user is text.
  agent.run("Who am I?", { context: { user: 7 } });
});
