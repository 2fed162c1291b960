// These need nothing installed, but start too many processes for the quick suite.
import { EventEmitter, once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/needs.ts";
import { call, MAILER, setUp } from "./harness.ts";

const lastText = (request) => request.messages.at(-1).content;

describe("choosing the model", () => {
  test("THOUGHTLOOP_MODEL comes first, then a running Ollama, and the choice is told", async () => {
    const { cli, origin } = await setUp(() => "Hello.", [{ name: "pulled:1b" }]);
    const env = { THOUGHTLOOP_MODEL: "openai-compatible:mine", THOUGHTLOOP_BASE_URL: `${origin}/v1` };
    expect((await cli(["run", "Hi"], { env })).stderr).toContain("Using openai-compatible:mine: THOUGHTLOOP_MODEL");
    const detected = await cli(["run", "Hi"]);
    expect(detected.stderr).toContain("Using ollama:pulled:1b: Ollama is running");
    expect(detected.stdout).toBe("Hello.\n");
  });

  test("a script with nothing at hand gets the tiny model, and a failed download fails with no stack", async () => {
    const { code, stderr } = await (await setUp()).cli(["run", "Hi"]);
    expect(stderr).toContain("Using local:HuggingFaceTB/SmolLM2-135M-Instruct");
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(code).toBe(1);
  });

  test("npm start tries the recommended model without a terminal, or says what is short, before the tiny one", async () => {
    const { stderr } = await (await setUp()).cli([], { script: join(ROOT, "scripts/start.mjs") });
    expect(stderr).toMatch(/(6\.2 GB to download.*is unavailable|SmolLM3 3B needs).*Using local:\S+135M/s);
  });

  test("credentials in --base-url are not stored, so a resume asks for them again", async () => {
    const { cli, origin } = await setUp(() => "Hello.");
    const address = ["--base-url", `${origin.replace("//", "//ann:hunter2pass@")}/v1`];
    const { id } = (await cli(["run", "Hi", "--json", "--model", "openai-compatible:m", ...address])).json();
    expect((await cli(["export", id])).stdout).not.toContain("hunter2pass");
    expect(await cli(["resume", id, "--message", "More"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--base-url again"),
    });
    expect((await cli(["resume", id, "--message", "More", ...address])).code).toBe(0);
  });
});

describe("the agent", () => {
  test("a lone TypeScript file loads, and flags override it", async () => {
    const { cli, model, home, requests } = await setUp(["Hello."]);
    const source = `import { type Agent, createAgent } from "thoughtloop";
      import { calculate, fetchUrl } from "thoughtloop/tools";
      setInterval(() => {}, 1000);
      export const agent: Agent<string> = createAgent({ model: "ollama:x", instructions: "Old.", tools: { sum: calculate, get: fetchUrl() } });`;
    writeFileSync(join(home, "my agent.ts"), `\ufeff${source.replaceAll("\n", "\r\n")}`);
    const run = await cli([
      "run",
      "Hi",
      "--agent",
      "my agent.ts",
      "--instructions",
      "New.",
      "--tools",
      "sum",
      ...model,
    ]);
    expect(run).toMatchObject({ code: 0, stdout: "Hello.\n" });
    expect(requests[0].messages[0].content).toContain("New.");
    expect(requests[0].tools.map((tool) => tool.function.name).filter((name) => name !== "finish")).toEqual(["sum"]);
  });

  test.each([
    ["const a: = 1", "did not load"],
    ['import "not-installed/part"', "run: npm install not-installed\n"],
    ['import "./not-here.ts"', "Cannot find module './not-here.ts'\n"],
    ['type A = 1;\n\nthrow new Error("boom")', "line 3: boom"],
    ['import { tool } from "thoughtloop";\ntool({ description: "", run() {} });', "line 2: A tool needs a risk"],
    ["export const other = 1", "exports no agent"],
    ["export default { tools: { a: 1 } }", "not a tool"],
  ])("the file %s gets one line", async (source, words) => {
    const { cli, model, home } = await setUp();
    writeFileSync(join(home, "bad.ts"), source);
    const { code, stderr } = await cli(["run", "Hi", "--agent", "bad.ts", ...model]);
    expect(stderr).toMatch(/^error: .+\n$/);
    expect(stderr).toContain(words);
    expect(code).toBe(2);
  });

  test("--docs searches, names what it left out, and lists the sources", async () => {
    const { cli, model, home } = await setUp([call("search", { query: "lighthouse" }), "1902."]);
    mkdirSync(join(home, "docs"));
    copyFileSync(join(ROOT, "examples/documents/tern-quay.md"), join(home, "docs/quay.md"));
    writeFileSync(join(home, "docs/broken.pdf"), "no PDF");
    const { stderr } = await cli(["run", "When?", "--docs", "docs", ...model]);
    expect(stderr).toMatch(/Left out: .*broken\.pdf/);
    expect(stderr).toMatch(/first lit in 1902.*Sources\n.*quay\.md/s);
  });

  test("an MCP server's tool waits for approval, and a later process starts the server again", async () => {
    const { cli, model, home, requests } = await setUp([call("demo_echo", { message: "ping" }), "Echoed."]);
    const server = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    writeFileSync(
      join(home, "mcp.json"),
      JSON.stringify({ mcpServers: { demo: { command: process.execPath, args: [server] } } }),
    );
    const { id, status } = (await cli(["run", "Echo", "--mcp", "mcp.json", "--json", ...model])).json();
    expect(status).toBe("paused");
    expect(await cli(["approve", id])).toMatchObject({ code: 0, stdout: "Echoed.\n" });
    expect(lastText(requests[1])).toContain("ping");
  });

  test("a plan is shown with its progress, and its tasks indented", async () => {
    const plan = { tasks: [{ task: "Find A" }, { task: "Find B", needs: [1] }] };
    const { cli, model } = await setUp([
      call("finish", { answer: plan }),
      call("calculate", { expression: "1+1" }),
      "A is 2",
      "B is 3",
      "5",
    ]);
    const run = await cli(["run", "A+B?", "--pattern", "plan", ...model]);
    expect(run.stdout).toBe("5\n");
    for (const text of [run.stderr, (await cli(["show"])).stdout]) {
      expect(text).toMatch(/Plan +1\. Find A\n +2\. Find B \(after 1\)/);
      expect(text).toMatch(/╭ task 1 +Find A\n│ +1 +Thought.*1 of 2 done.*╭ task 2.*2 of 2 done/s);
    }
  });

  test("a pattern's child can be forked, and the fork goes on by itself", async () => {
    const { cli, model } = await setUp(() => "Four.");
    const { id } = (await cli(["run", "2+2?", "--pattern", "vote", "--json", ...model])).json();
    const fork = (await cli(["fork", `${id}.1`, "--after-step", "0", "--json"])).json();
    expect(await cli(["resume", fork.id, "--message", "Sure?"])).toMatchObject({ code: 0, stdout: "Four.\n" });
  });

  test("memory is corrected and deleted by its user, and recalled for nobody else", async () => {
    const { cli, model, requests } = await setUp(() => "NONE");
    const { id } = (await cli(["memory", "add", "Likes tea", "--user", "ann", "--json"])).json();
    await cli(["memory", "correct", id.slice(0, 5), "Likes coffee", "--user", "ann"]);
    await cli(["run", "A drink?", "--user", "ann", ...model]);
    expect(requests[0].messages[0].content).toContain("Likes coffee");
    const before = requests.length;
    await cli(["run", "A drink?", "--memory", ...model]);
    expect(requests[before].messages[0].content).not.toContain("Likes");
    expect((await cli(["memory", "delete", id])).code).toBe(2);
    await cli(["memory", "delete", id, "--user", "ann"]);
    expect((await cli(["memory", "--user", "ann", "--json"])).json()).toMatchObject([{ kind: "conclusion" }]);
  });
});

describe("from a later process", () => {
  async function paused(text = "hello") {
    const world = await setUp((body) => (body.messages.length === 2 ? call("send", { text }) : "Over."));
    const { id } = (await world.cli(["run", "Send it", "--agent", MAILER, "--json", ...world.model])).json();
    return { ...world, id };
  }

  test("a denial's reason reaches the model", async () => {
    const { cli, id, sent, requests } = await paused();
    expect((await cli(["deny", id, "--reason", "Wrong address"])).code).toBe(0);
    expect(lastText(requests[1])).toContain("Wrong address");
    expect(sent()).toBe("");
  });

  test("of three approvals at once, one runs the call", async () => {
    const { cli, id, sent } = await paused();
    const codes = await Promise.all([1, 2, 3].map(async () => (await cli(["approve", id])).code));
    expect(codes.sort()).toEqual([0, 2, 2]);
    expect(sent()).toBe("hello\n");
  });

  test("a crash in an effect is an unknown outcome, which record settles", async () => {
    const { cli, id, sent, requests } = await paused("crash");
    await cli(["approve", id]);
    expect((await cli(["runs"])).stdout).toContain("interrupted");
    expect(await cli(["resume", id])).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(`thoughtloop record ${id}`),
    });
    expect((await cli(["record", id, "--observation", "It arrived."])).code).toBe(0);
    expect(lastText(requests[1])).toBe("It arrived.");
    expect(sent()).toBe("crash\n");
  });

  test("a model that was found at hand stays the run's, whatever is at hand later", async () => {
    const { cli, requests } = await setUp([call("send", { text: "hello" }), "Over."], [{ name: "pulled:1b" }]);
    const { id } = (await cli(["run", "Send it", "--agent", MAILER, "--json"])).json();
    expect((await cli(["approve", id], { env: { THOUGHTLOOP_MODEL: "ollama:other" } })).code).toBe(0);
    expect(requests[1].model).toBe("pulled:1b");
  });

  test("show writes a page with or without the reasoning, over an earlier one", async () => {
    const { cli, id, home } = await paused();
    const page = async (...flags) => {
      expect((await cli(["show", id, "--html", "run.html", ...flags])).code).toBe(0);
      return readFileSync(join(home, "run.html"), "utf8");
    };
    expect(await page()).toContain("I will use send");
    expect(await page("--no-reasoning")).not.toContain("I will use send");
    expect((await cli(["show", id, "--no-reasoning"])).stdout).not.toContain("I will use send");
  });

  test("a fork takes another model, and names the effects that stay done", async () => {
    const { cli, id, requests } = await paused();
    await cli(["approve", id]);
    const fork = await cli(["fork", id, "--after-step", "0", "--model", "openai-compatible:other"]);
    expect(fork.stderr).toContain('not undone: send(text: "hello")');
    expect(fork.code).toBe(4);
    expect(requests.at(-1).model).toBe("other");
  });

  test("an imported run builds no agent until it is trusted, though the recipe is the user's own", async () => {
    const { cli, id, sent, home } = await paused();
    await cli(["export", id, "run.jsonl"]);
    const other = ["--journal", "other.db"];
    expect((await cli(["import", "run.jsonl", ...other])).stdout).toBe(`${id}\n`);
    expect((await cli(["export", id, ...other])).stdout).toBe(readFileSync(join(home, "run.jsonl"), "utf8"));
    const [approved, resumed] = [await cli(["approve", id, ...other]), await cli(["resume", id, ...other])];
    expect(approved.stderr).toContain("The decision is recorded");
    expect([approved.code, resumed.code]).toEqual([4, 2]);
    expect(approved.stderr + resumed.stderr + sent()).not.toMatch(/mailer loaded|hello/);
    expect((await cli(["resume", id, "--trust", ...other])).code).toBe(0);
    expect(sent()).toBe("hello\n");
  });

  test("nor does a run in someone else's journal", async () => {
    const { cli, id, home } = await paused();
    const env = { THOUGHTLOOP_HOME: join(home, "stranger"), THOUGHTLOOP_JOURNAL: join(home, "data/journal.db") };
    const { code, stderr } = await cli(["fork", id, "--after-step", "0"], { env });
    expect(code).toBe(2);
    expect(stderr).toContain("--trust");
    expect(stderr).not.toContain("mailer loaded");
  });

  test("a live run is followed, steered and cancelled", async () => {
    const steered = new EventEmitter();
    const { cli, start, model, requests } = await setUp(async (_body, index) =>
      index === 0 ? once(steered, "go").then(() => call("calculate", { expression: "1+1" })) : { hang: true },
    );
    const run = start(["run", "Work", ...model]);
    await expect.poll(() => requests.length, { timeout: 30_000 }).toBe(1);
    const [{ id }] = (await cli(["runs", "--json"])).json();
    const follower = start(["show", id, "--follow"]);
    expect((await cli(["resume", id])).code).toBe(2);
    await cli(["steer", id, "Be brief"]);
    await cli(["runs"]);
    steered.emit("go");
    await expect.poll(() => JSON.stringify(requests.at(-1)), { timeout: 30_000 }).toContain("Be brief");
    await cli(["cancel", id]);
    expect((await run.ended).code).toBe(3);
    expect((await follower.ended).stdout).toMatch(/Observation +2.*Stopped \(cancelled\)/s);
  });

  test("prune spares what waits, delete does not, and an export overwrites no other file", async () => {
    const { cli, id, model, home } = await paused();
    await cli(["run", "Other", "--max-steps", "1", ...model]);
    expect((await cli(["export", id, "data/journal.db"])).code).toBe(2);
    expect((await cli(["prune", "--keep", "0", "--json"])).json().deleted).toHaveLength(1);
    expect((await cli(["delete", id, "nosuchrun"])).code).toBe(2);
    expect((await cli(["runs", "--json"])).json()).toMatchObject([{ id }]);
    await cli(["delete", id]);
    expect((await cli(["runs", "--json"])).json()).toEqual([]);
    expect(existsSync(join(home, "sent.txt"))).toBe(false);
  });
});

test("a reader that has gone does not cut the run short", async () => {
  const { cli, start, model } = await setUp([call("calculate", { expression: "1+1" }), "Two."]);
  const { child, ended } = start(["run", "1+1?", ...model]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await ended).code).toBe(0);
  expect((await cli(["show", "--json"])).json().answer).toBe("Two.");
});

test("--allow-private lets fetch_url read the hosts that it names, also after a resume", async () => {
  const { cli, model, origin, requests } = await setUp(({ messages }) =>
    messages.at(-1).role === "tool" ? "Read." : call("fetch_url", { url: `${origin}/api/tags` }),
  );
  const run = ["run", "Read it", ...model, "--tools", "fetch_url"];
  await cli(run);
  expect(lastText(requests.at(-1))).toContain("private address");
  await cli([...run, "--id", "open", "--allow-private", new URL(origin).host]);
  await cli(["resume", "open", "--message", "Again"]);
  expect(lastText(requests.at(-1))).toContain('{"models":[]}');
  expect((await cli(["run", "Hi", ...model, "--tools", "calculate", "--allow-private", "all"])).code).toBe(2);
});

test("the fork of a pattern's child can be resumed", async () => {
  const { cli, model } = await setUp(() => call("finish", { answer: "Four." }));
  await cli(["run", "2+2?", ...model, "--tools", "calculate", "--pattern", "vote", "--id", "root"]);
  const [child] = (await cli(["runs", "--parent", "root", "--json"])).json();
  const fork = (await cli(["fork", child.id, "--after-step", "0", "--json"])).json();
  expect(await cli(["resume", fork.id, "--message", "Sure?"])).toMatchObject({ code: 0, stdout: "Four.\n" });
});
