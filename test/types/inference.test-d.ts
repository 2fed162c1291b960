// Compiled, never run.
import { jsonSchema, tool as sdkTool, type ToolSet } from "ai";
import { type Agent, type AgentOptions, createAgent, type Json, type Tool, tool } from "thoughtloop";
import { planAndExecute, reflect, vote } from "thoughtloop/patterns";
import { askUser } from "thoughtloop/tools";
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

test("an agent's options read back as they were given", () => {
  const describe = ({ options }: Agent<string>): string[] => [
    options.instructions?.trim() ?? "",
    ...Object.values(options.tools ?? {}).map(({ description }) => description),
  ];
  let agent = createAgent({ model, instructions: "Ask first.", tools: { askUser } });
  const tools: Record<string, Tool> | undefined = agent.options.tools;
  agent = reflect(agent.with({ instructions: describe(agent).join() }));
  createAgent({ ...agent.options, tools });
  const options: AgentOptions<string> = agent.with({ instructions: () => "Be brief." }).options;
  if (typeof options.instructions === "function") options.instructions({ context: undefined });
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

test("the agent's context reaches its tools, risk, available, instructions and verify", () => {
  type User = { user: string };
  const isUser = <Given>(_: Given & User, ..._exact: 0 extends 1 & Given ? [never] : []) => true as const;
  const input = z.object({ amount: z.number() });
  const agent = createAgent<string, User>({
    model,
    instructions: ({ context }) => `${isUser(context)}`,
    verify: (_, { context }) => isUser(context),
    tools: {
      askUser,
      pay: tool({
        description: "Pay.",
        input,
        risk: ({ amount }, { context }) => (isUser(context) && amount < 5 ? "reversible" : "irreversible"),
        available: ({ context, steps }) => isUser(context) && steps.length > 0,
        run: (_, { context }) => isUser(context),
      }),
    },
  });
  // @ts-expect-error The user is text.
  agent.resume("run", { message: "Again.", context: { user: 7 } });
  agent.with({
    tools: ({ context }) => ({
      pay: tool({ description: context.user, input, risk: "read", run: (_, run) => isUser(run.context) }),
    }),
  });
});

test("the context is inferred from any one function that names it", () => {
  const agent = createAgent({
    model,
    output,
    instructions: ({ context }: { context: { user: string } }) => context.user,
    verify: (answer, { context }) => answer.n > context.user.length || "Too few.",
  });
  expectTypeOf(agent).toEqualTypeOf<Agent<{ n: number }, { user: string }>>();
});

test("tools may depend on the context, and a tool that needs another context is refused", () => {
  const admin = tool<object, { role: string }>({ description: "Act.", input: {}, risk: "read", run: () => "" });
  createAgent<string, { role: string }>({ model, tools: ({ context }) => (context.role ? { admin } : {}) });
  createAgent<string, { role: string }>({
    model,
    tools: ({ context }) => (context.role ? { admin, askUser } : { askUser }),
  });
  // @ts-expect-error This agent's context has no role.
  createAgent<string, { user: string }>({ model, tools: { admin } });
});

test("tools of the AI SDK fit as they are, and keep their types when they are given a risk", () => {
  const inputSchema = z.object({ city: z.string() });
  const weather = sdkTool({ inputSchema, execute: async ({ city }) => city });
  const whoami = sdkTool({
    inputSchema: jsonSchema<{ formal: boolean }>({ type: "object" }),
    contextSchema: z.object({ user: z.string() }),
    execute: (_, { context }) => context.user,
  });
  const set: ToolSet = { weather };
  createAgent({ model, tools: { ...set, weather, whoami, quick: { ...weather, risk: "read" } } }).run("Hi.");
  createAgent({ model, tools: () => ({ weather }) });
  // @ts-expect-error There is no such risk.
  createAgent({ model, tools: { weather: { ...weather, risk: "safe" } } });

  const judged = tool({
    ...weather,
    risk(input) {
      expectTypeOf(input).toEqualTypeOf<{ city: string }>();
      return "read";
    },
  });
  const agent = createAgent({ model, tools: { judged, whoami: tool({ ...whoami, risk: "read" }) } });
  agent.run("Who am I?", { context: { user: "ada" } });
  // @ts-expect-error The user is text.
  agent.run("Who am I?", { context: { user: 7 } });
});

test("a stream has the answer's type, and its partial answers may lack any field", async () => {
  const events = createAgent({ model: [model, model], output }).stream("Count.");
  for await (const event of events)
    if (event.type === "partial") expectTypeOf(event.answer).toEqualTypeOf<{ n?: number }>();
  const result = await events.result;
  if (result.status === "done") expectTypeOf(result.answer).toEqualTypeOf<{ n: number }>();
});
