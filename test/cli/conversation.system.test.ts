import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, MAILER, setUp } from "./harness.ts";

test("files, a history, an answer and an edit go through the command line", async () => {
  const script = [call("ask_user", { question: "To whom?" }), call("send", { text: "one" }), "Sent.", "Read."];
  const { cli, home, model, requests, sent } = await setUp(script);
  writeFileSync(join(home, "note"), "Bill 7");
  writeFileSync(join(home, "earlier.json"), '\ufeff[{ "role": "user", "text": "Hello." }]');
  const run = ["run", "Send", "--id", "a", "--agent", MAILER, "--tools", "send,ask_user", "--parallel", ...model];
  expect(await cli([...run, "--attach", "gone.png"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no such file"),
  });
  const asked = await cli([...run, "--attach", "note", "--history", "earlier.json"]);
  expect(asked).toMatchObject({ code: 4, stderr: expect.stringMatching(/To whom\?.*thoughtloop answer a a-1-1/s) });
  expect((await cli(["answer", "a", "--text", "The desk"])).code).toBe(4);
  expect((await cli(["approve", "a", "--input", '{"text":7}'])).code).toBe(2);
  expect([(await cli(["approve", "a", "--input", '{"text":"two"}'])).code, sent()]).toEqual([0, "two\n"]);
  await cli(["resume", "a", "--message", "Again", "--attach", "note"]);
  expect(JSON.stringify(requests[3].messages)).toMatch(/Hello\..*Bill 7.*The desk.*changed the input.*Bill 7/);
  expect((await cli(["export", "a", "a.jsonl"])).code).toBe(0);
  expect((await cli(["replay", "a.jsonl"])).code).toBe(0);
});

test("an agent file's functions get --context", async () => {
  const { cli, home, model, requests } = await setUp(["Hello."]);
  writeFileSync(
    join(home, "agent.mjs"),
    'export default { instructions: ({ context }) => "You serve " + context.user };',
  );
  const run = ["run", "Hello", "--agent", "agent.mjs", ...model];
  expect(await cli(run)).toMatchObject({ code: 2, stderr: expect.stringContaining("No context was given") });
  expect((await cli([...run, "--context", '{"user":"the desk"}'])).code).toBe(0);
  expect(requests[0].messages[0].content).toContain("You serve the desk");
});
