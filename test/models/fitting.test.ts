import { describe, expect, test } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { type Answer, ask, calls, HELLO, refusal, says, serve, TIDE } from "./server.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUg==";
const HUGE = "iVBORw0KGgoHUGE=";

/** Refuses every request that holds `text`, and gives the others `answers` in turn. */
const refusing = (text: string, refuse: Answer, ...answers: Answer[]) =>
  serve([(response, seen) => (seen.raw.includes(text) ? refuse : (answers.shift() ?? says("Done.")))(response, seen)]);

describe("images", () => {
  const look = tool({
    ...TIDE,
    risk: "read",
    run: ({ port }) => ({ text: `A chart of ${port.length}.`, images: [{ mediaType: "image/jpeg", data: port }] }),
  });
  const looks = (...images: string[]) => images.map((port) => calls("look", { port }));
  const shown = ({ raw }: { raw: string }) => [...raw.matchAll(/data:image\/png;base64,([\w=]+)/g)].map((it) => it[1]);

  test.each([
    refusal(400, "messages[3].content must be a string"),
    refusal(404, "No endpoints found that support image input"),
    refusal(500, "image input is not supported - hint: you may need to provide the mmproj"),
  ])("a model that takes none goes on with the text, and both it and the user are told (%#)", async (refuse) => {
    const { model, requests } = await refusing("image_url", refuse, ...looks(PNG));
    const agent = createAgent({ model: model(undefined, { retries: 0 }), tools: { look } });
    const { id, answer } = await agent.run("Look.");
    expect([answer, requests.at(-1).raw]).toEqual(["Done.", expect.stringMatching(/A chart.*image is left out/)]);
    expect(JSON.stringify(await agent.journal.read(id))).toContain("The model did not see an image");
  });

  test("only the one that was refused stays out, and a wrong label is corrected", async () => {
    const server = await refusing(`,${HUGE}`, refusal(400, "image exceeds 5 MB"), ...looks(PNG, HUGE, `${PNG}2`));
    await createAgent({ model: server.model(), tools: { look } }).run("Look.");
    expect(server.requests.map(shown)).toEqual([[], [PNG], [PNG, HUGE], [PNG], [PNG, `${PNG}2`]]);
  });

  test("none is lost to a refusal that had another cause", async () => {
    const no = refusal(400, "No.");
    const { model, requests } = await serve([no, no, no, says("Hi")]);
    const message = { ...HELLO, images: [{ mediaType: "image/png", data: PNG }] };
    const [same, messages] = [model(), [message, message]];
    await expect(ask(same, { messages })).rejects.toMatchObject({ code: "bad-request" });
    await ask(same, { messages });
    expect(requests.map((seen) => shown(seen).length)).toEqual([2, 1, 0, 2]);
  });
});

describe("schemas", () => {
  const branch = (kind: string, field: string) => ({
    properties: { kind: { const: kind }, [field]: { $ref: "#/$defs/text" } },
    required: ["kind", field],
  });
  const input = { oneOf: [branch("letter", "street"), branch("call", "phone")], $defs: { text: { type: "string" } } };

  test.each(["anthropic:m", "openai:m", "openai-compatible:m", "ollama:m", "gemini:m"])(
    "%s gets no union at the top",
    async (spec) => {
      const { model, body } = await serve([refusal(401, "Only the request matters.")]);
      await ask(model(spec), { tools: [{ ...TIDE, input }] }).catch(() => {});
      const { description, input_schema, parameters = input_schema } = body(0).tools[0].function ?? body(0).tools[0];
      expect(parameters).not.toHaveProperty("oneOf");
      expect(parameters).toMatchObject({
        type: "object",
        properties: { kind: { enum: ["letter", "call"] }, street: {}, phone: {} },
        required: ["kind"],
      });
      expect(description).toContain('{kind: "letter", street} or {kind: "call", phone}');
    },
  );

  test("a server that refuses one gets plain ones from then on, and input still has to fit the original", async () => {
    const refuse = refusal(400, "tools.function.parameters is not a valid moonshot flavored json schema");
    const tries = [calls("send", { kind: "letter", phone: "1" }), calls("send", { kind: "call", phone: "1" })];
    const { model, requests } = await refusing("$ref", refuse, ...tries);
    const ran: unknown[] = [];
    const send = tool({ description: "Send.", input, risk: "read", run: (given) => ran.push(given) });
    expect((await createAgent({ model: model(), tools: { send } }).run("Send it.")).answer).toBe("Done.");
    expect(ran).toEqual([{ kind: "call", phone: "1" }]);
    expect(requests.map(({ raw }) => raw.includes("$ref"))).toEqual([true, false, false, false]);
  });
});
