import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, KEY, MAILER, setUp } from "./harness.ts";

const SUM = [call("calculate", { expression: "6*7" }), "It is 42."];

test("steps go to standard error, the answer alone to standard output, and the run to the journal", async () => {
  const { cli, model, requests } = await setUp(SUM);
  const run = await cli(["run", ...model], { input: "\ufeffWhat is 6*7?\r\n" });
  expect(run).toMatchObject({ code: 0, stdout: "It is 42.\n" });
  expect(run.stderr).toMatch(
    /Thought +I will use calculate\.\n +Action +calculate\(expression: "6\*7"\)\n +Observation +42/,
  );
  expect(run.stderr).toContain("2 steps · 200 tokens in, 20 out · cost unknown");
  expect(requests[0].messages.at(-1).content).toBe("What is 6*7?");

  const [{ id }] = (await cli(["runs", "--json", "--status", "done", "--search", "6*7"])).json();
  const request = (await cli(["show", id.slice(0, 4), "--step", "2", "--json"])).json();
  expect([request.system, ...request.messages.map(({ text }) => text)]).toEqual(
    requests[1].messages.map(({ content }) => content),
  );
});

test("an approval pauses with 4, and the printed command runs the call once, in the run's own folder", async () => {
  const { cli, model, home, sent } = await setUp([call("send", { text: "pay\u202e 10" }), "Done."]);
  const paused = await cli(["run", "Send it", "--agent", MAILER, ...model]);
  expect(paused).toMatchObject({ code: 4, stdout: "" });
  expect(paused.stderr).toContain('text: "pay⟨U+202E⟩ 10"');
  expect(sent()).toBe("");

  const command = /thoughtloop (approve .*)/.exec(paused.stderr)[1].split(" ");
  mkdirSync(join(home, "elsewhere"));
  const approved = await cli([...command, "--json", "--by", "ops"], { cwd: join(home, "elsewhere") });
  expect(approved.json()).toMatchObject({ status: "done", answer: "Done." });
  expect(approved.stderr).toContain("Approved by ops at");
  expect((await cli(command)).code).toBe(2);
  expect(sent()).toBe("pay\u202e 10\n");
});

test("a limit stops with 3 and gives no answer, and a higher one lets the run finish", async () => {
  const { cli, model } = await setUp((body) => (!body.tools ? "A report." : SUM[body.messages.length > 2 ? 1 : 0]));
  const stopped = await cli(["run", "6*7?", "--max-steps", "1", ...model]);
  expect(stopped).toMatchObject({ code: 3, stdout: "" });
  const [, id] = /thoughtloop resume (\w+) --max-steps/.exec(stopped.stderr);
  expect(await cli(["resume", id, "--max-steps", "5"])).toMatchObject({ code: 0, stdout: "It is 42.\n" });
});

test("no API key is in the journal, an export or any output", async () => {
  const script = [call("env", { name: "THOUGHTLOOP_API_KEY" }), { status: 401, text: `Incorrect key: ${KEY}` }];
  const { cli, model, home, requests } = await setUp(script);
  const run = await cli([
    "run",
    `My key is ${KEY}`,
    "--instructions",
    `Use ${KEY}`,
    "--agent",
    MAILER,
    "--json",
    ...model,
  ]);
  expect(requests[0].authorization).toBe(`Bearer ${KEY}`);
  expect(run.code).toBe(1);
  expect(run.stderr).toContain("THOUGHTLOOP_API_KEY=[redacted]");
  const { id } = run.json();
  const outputs = [
    run,
    await cli(["export", id]),
    await cli(["show", id]),
    await cli(["run", "x", `--api-key=${KEY}`]),
  ];
  expect(outputs[1].stdout).toContain("Incorrect key");
  for (const { stdout, stderr } of outputs) expect(stdout + stderr).not.toContain(KEY);
  const files = readdirSync(home, { recursive: true }).filter((name) => statSync(join(home, name)).isFile());
  expect(files).toContain("data/journal.db");
  for (const name of files) expect(readFileSync(join(home, name)).includes(KEY), name).toBe(false);
});

test("control characters from the model never come out raw, and JSON keeps them exactly", async () => {
  const nasty = "a\x1b]0;title\x07\x9b2J\rb\u202e";
  const { cli, model } = await setUp([call(`no${nasty}`, { [nasty]: nasty }, nasty), nasty]);
  const run = await cli(["run", nasty, ...model]);
  const shown = await cli(["show", "--json"]);
  expect(run.stdout).toBe("a⟨U+001B⟩]0;title⟨U+0007⟩⟨U+009B⟩2J⟨U+000D⟩b⟨U+202E⟩\n");
  expect(run.stderr + shown.stdout).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
  expect(shown.json().answer).toBe(nasty);
});

test.each([
  [["run", "x", "--max-steps", "ten"], "Give a whole number"],
  [["run", "x", "--model", "nope:x"], "names no known provider"],
  [["show", "--journal", "misspelt.db"], "There is no journal at"],
  [["keep", "--journal", "misspelt.db"], "There is no journal at"],
  [["replay", "abc", "--journal", "misspelt.db"], "There is no journal at"],
  [["approve", "zzz"], "No run has an id that starts with zzz"],
])("%j is one line and exit code 2", async (args, words) => {
  const { code, stdout, stderr } = await (await setUp()).cli(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toMatch(/^error: .+\n$/);
  expect(stderr).toContain(words);
});

test("--fallback, --temperature and --effort are kept with the run, so a later turn tries the first model again", async () => {
  const noCredit = { status: 402, text: "No credit." };
  const { cli, model, requests } = await setUp([noCredit, "Once.", noCredit, "Twice."]);
  const run = await cli([
    "run",
    "Go.",
    ...model,
    "--id",
    "a",
    "--fallback",
    "openai-compatible:spare",
    "--temperature",
    "0",
    "--effort",
    "low",
  ]);
  expect(run).toMatchObject({ code: 0, stdout: "Once.\n" });
  expect(run.stderr).toContain(
    "openai-compatible:scripted is unavailable (quota). Switching to openai-compatible:spare.",
  );
  expect((await cli(["resume", "a", "--message", "More."])).stdout).toBe("Twice.\n");
  expect(requests.map(({ model, temperature }) => `${model} ${temperature}`).join()).toBe(
    "scripted 0,spare 0,scripted 0,spare 0",
  );
  expect(requests.map((request) => request.reasoning_effort)).toEqual(Array(4).fill("low"));
  expect((await cli(["replay", "a"])).code).toBe(0);
  expect((await cli(["run", "Go.", ...model, "--temperature", "warm"])).code).toBe(2);
});

test("a printed command starts with npx if npm started this one", async () => {
  const { cli, model } = await setUp(SUM);
  const args = ["run", "What is 6*7?", "--id", "sum", "--max-steps", "1", ...model];
  const underNpx = await cli(args, { env: { npm_command: "exec" } });
  expect(underNpx.stderr).toMatch(/To continue: +npx thoughtloop resume sum /);
  expect((await cli(["show", "sum"])).stdout).toMatch(/To continue: +thoughtloop resume sum /);
});
