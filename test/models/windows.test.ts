import { expect, test } from "vitest";
import { type Answer, json, live, says, serve } from "./server.ts";

test("a llama-server router is asked about the model by name", async () => {
  const { model } = await serve([], {
    "/props": json({ role: "router", default_generation_settings: { n_ctx: 0 } }),
    "/props?model=org%2Fsmall%3AQ4": json({ default_generation_settings: { n_ctx: 8192 } }),
  });
  expect(await model("llamacpp:org/small:Q4").describe?.(live())).toMatchObject({ contextTokens: 8192 });
});

test("LM Studio's window is the one it loads the model with", async () => {
  const list: Answer = (response, seen) => {
    const loaded_instances = requests.map(() => ({ id: "small", config: { context_length: 4096 } }));
    const other = { key: "other", loaded_instances: [{ id: "other", config: { context_length: 999 } }] };
    return json({ models: [other, { key: "small", max_context_length: 131_072, loaded_instances }] })(response, seen);
  };
  const { model, requests } = await serve([says("H")], { "/api/v1/models": list });
  expect(await model("lmstudio:small").describe?.(live())).toMatchObject({ contextTokens: 4096 });
  expect(await model("lmstudio:small").describe?.(live())).toMatchObject({ contextTokens: 4096 });
  expect(await model("lmstudio:absent").describe?.(live())).toEqual({});
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([1]);
});

test("an older LM Studio is asked by its older route", async () => {
  const { model } = await serve([], {
    "/api/v1/models": json({ error: "Unexpected endpoint or method." }),
    "/api/v0/models": json({ data: [{ id: "small", state: "loaded", loaded_context_length: 2048 }] }),
  });
  expect(await model("lmstudio:small").describe?.(live())).toMatchObject({ contextTokens: 2048 });
});
