// What the page says of a run is what happened.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { evaluate } from "../../src/eval/index.ts";
import { ModelError, tool } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { asTool, planAndExecute } from "../../src/patterns/index.ts";
import { cancel } from "../../src/runs/index.ts";
import { giving, shop } from "../code/shop.ts";
import { call, EMAIL, SHIPPING, shopAgent } from "../server/shop.ts";
import { gate, goTo, noBrowser, sees, served, texts, withBrowser } from "./browser.ts";
import { busy, reflected, replanned, searched } from "./patterns.ts";

describe.skipIf(noBrowser)("the truth about a run", () => {
  const open = withBrowser();
  const visit = async (journal, id) => open((await served({ journal })).link(id));

  test("a comparison minds images, files and endings, and not the order of keys", async () => {
    const journal = memoryJournal();
    const run = (
      id,
      { input = { a: 1, b: 2 }, result = { x: 1, y: 2 }, last = { text: "Done." }, ...options } = {},
    ) => {
      const look = tool({ description: "Looks.", input: { type: "object" }, risk: "read", run: () => result });
      return shopAgent(journal, [call(id, "look", input), last], { tools: { look } }).run("Look.", { id, ...options });
    };
    const picture = (data) => ({ result: { text: "Shelf", images: [{ mediaType: "image/png", data }] } });
    await run("plain");
    await run("reordered", { input: { b: 2, a: 1 }, result: { y: 2, x: 1 } });
    await run("red", picture("AAAA"));
    await run("blue", picture("BBBB"));
    await run("failed", { last: new ModelError("authentication", "No key.") });
    await run("limited", { limits: { steps: 1 } });
    await run("attached", { attachments: [{ data: Buffer.from("A note."), mediaType: "text/plain" }] });
    await run("cited", { result: { text: "Shelf", sources: [{ url: "north.md" }] } });
    await run("miscited", { result: { text: "Shelf", sources: [{ url: "south.md" }] } });
    for (const id of ["long", "longer"])
      await shop(["await read({}); finish('Read.')"], {
        journal,
        tools: { read: giving(() => "a".repeat(70_000) + id) },
      }).agent.run("Read.", { id });
    for (const [id, warnings] of [
      ["sure", []],
      ["warned", ["One test was skipped."]],
    ]) {
      const verify = (_, { report }) => report({ warnings }) ?? true;
      await shopAgent(journal, [call("", "finish", { answer: "4" })], { verify }).run("Count.", { id });
    }
    const later = gate();
    const slow = [run("slow", { result: later.promise }), run("astray", { result: later.promise, input: { a: 9 } })];
    const page = await visit(journal);
    for (const [pair, verdict] of [
      ["plain/reordered", "They never part"],
      ["red/blue", "They part at step 1"],
      ["failed/limited", "They differ at the end"],
      ["plain/attached", "given different tasks or files"],
      ["cited/miscited", "They part at step 1"],
      ["sure/warned", "They differ at the end"],
      ["long/longer", "They part at step 1"],
      ["plain/slow", "They are the same so far"],
      ["astray/plain", "They part at step 1"],
    ]) {
      await goTo(page, `compare/${pair}`);
      await sees(page, verdict, ".parting");
    }
    later.resolve("Late.");
    await Promise.all(slow);
  });

  test("the charts add up to the run's total, and mark the peak", async () => {
    const journal = memoryJournal();
    const { usage, ms } = await busy(journal);
    const page = await visit(journal, "busy");
    await goTo(page, "runs/busy/charts");
    await sees(page, "Peak: 930, step 2", ".chart:first-child");
    await page.getByText("The same figures as a table").click();
    await page.locator("tbody").waitFor();
    const [heads, cells] = [await texts(page, "th"), await texts(page, "td")];
    const figure = (text) => Number(text.replace(/[^\d.]/g, "")) * (text.endsWith(" s") ? 1000 : 1);
    const total = (name) =>
      cells.reduce((sum, cell, n) => sum + (heads[n % heads.length].startsWith(name) ? figure(cell) : 0), 0);
    expect(total("Tokens:")).toBe(usage.inputTokens + usage.outputTokens);
    expect(total("Tokens written:")).toBe(usage.outputTokens);
    expect([total("Tokens: child"), total("Tokens: summaries")]).not.toContain(0);
    expect(total("Cost:")).toBeCloseTo(usage.usd, 3);
    // Times of a second or more are shown to a tenth.
    expect(Math.abs(total("Time:") - ms)).toBeLessThanOrEqual(ms < 1000 ? 0 : 150);
  });

  test("a pattern's charts add up to its total, with a bar for each of its runs", async () => {
    const journal = memoryJournal();
    const { usage } = await replanned(journal);
    const page = await visit(journal);
    await goTo(page, "runs/replanned/charts");
    await page.getByText("The same figures as a table").click();
    await page.locator("tbody").waitFor();
    expect(await texts(page, ".chart h2")).toEqual(["Tokens", "Tokens written", "Cost"]);
    const tokens = await texts(page, "td:is(:nth-child(2), :nth-child(3))");
    expect(tokens.reduce((sum, cell) => sum + Number(cell), 0)).toBe(usage.inputTokens + usage.outputTokens);
    await page.getByRole("link", { name: "task-2-1" }).click();
    await sees(page, "Book a courier.", ".run-head");
  });

  test("a task that called for a new plan is not counted as done", async () => {
    const journal = memoryJournal();
    await replanned(journal);
    const page = await visit(journal, "replanned");
    await sees(page, "1 of 3 done");
    await sees(page, "Replaced by round 2");
    await sees(page, "1 of 1 done");
    expect(await texts(page, ".plan li")).toEqual(
      [/Done$/, /The van is in repair\.Replanned$/, /Dropped$/, /courier\.Done$/].map((text) =>
        expect.stringMatching(text),
      ),
    );
  });

  test("a child is shown as it stands now, with its working time", async () => {
    const journal = memoryJournal();
    const last = gate();
    const replies = ({ system, messages }) => {
      if (system.includes("Split the job")) return call("", "finish", { answer: { tasks: [{ task: "Write." }] } });
      return messages[0].text === "Write." && messages.length === 1 ? call("", "send_email", EMAIL) : last.promise;
    };
    const agent = planAndExecute(shopAgent(journal, replies));
    const { pending } = await agent.run("Tell them.", { id: "r" });
    const page = await visit(journal, "r");
    await sees(page, "Needs you", ".plan");
    await page.locator(".child summary").nth(1).click();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 7_200_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const resumed = agent.resume("r", { decisions: [{ callId: pending[0].callId, type: "approve" }] });
    await sees(page, "Running", ".plan");
    last.resolve({ text: "Written." });
    await resumed;
    await sees(page, "1 of 1 done");
    await sees(page, "Written.", ".child");
    expect((await texts(page, ".child-facts"))[1]).toMatch(/^[\d.]+ m?s ·/);
  });

  test("an open child that had been cancelled shows how it went on", async () => {
    const journal = memoryJournal();
    const helper = asTool(shopAgent(journal, [call("", "send_email", EMAIL), { text: "It is sent." }]), "Helps.");
    const agent = shopAgent(journal, [call("", "helper", { task: "Write." }), { text: "Done." }], {
      tools: { helper },
    });
    await agent.run("Tell them.", { id: "r" });
    await cancel(journal, "r");
    const page = await visit(journal, "r");
    await goTo(page, "runs/r/all");
    await sees(page, "Stopped", ".child summary");
    await page.locator(".child summary").click();
    await sees(page, "cancelled", ".child");
    await agent.with({ approve: () => ({ type: "approve" }) }).resume("r");
    await sees(page, "It is sent.", ".child");
    await sees(page, "Done", ".child summary");
  });

  test("a reflection whose answer failed its check is shown so, with the attempt that was chosen", async () => {
    const journal = memoryJournal();
    await reflected(journal);
    const page = await visit(journal, "reflected");
    await sees(page, "46 is not the sum.", ".outcome.bad");
    await sees(page, "the best of them, attempt 2");
    await sees(page, "Check failed", ".facts");
    const attempts = (await texts(page, ".child summary")).filter((text) => text.startsWith("actor"));
    expect(attempts.map((text) => [text.includes("Chosen"), text.endsWith("Check failed")])).toEqual([
      [false, true],
      [true, true],
      [false, true],
    ]);
    await goTo(page, "");
    await sees(page, "Warnings", "td.status");
  });

  test("a tree search is drawn with its scores, what was pruned, and the winning path", async () => {
    const journal = memoryJournal();
    await searched(journal);
    const page = await visit(journal, "searched");
    await sees(page, "47 units", ".tree");
    const rows = (selector) =>
      texts(page, `${selector} > a`).then((all) => all.map((row) => row.replace(/ →.*warehouse\./, "|")));
    expect(await rows(".winning")).toEqual(["Score 7stock A-113|Winning path", "Score 9Answer 47 unitsChosen"]);
    expect(await rows(".winning .pruned")).toEqual([
      "Score 4Answer 28 unitsOutscored",
      "Score –Answer 28 unitsSame as another",
    ]);
    expect(await rows(".scrolls > ul > .pruned")).toEqual([
      "Score 2stock B-200|Pruned",
      "Score –stock A-113|Same as another",
    ]);
    await page.getByText("Chosen").click();
    await sees(page, "Step 2 of 2");
  });

  test("an unfinished evaluation gives one account, and the way on", async () => {
    const journal = memoryJournal();
    const tasks = ["a", "b", "c", "d"].map((id) => ({ id, task: `Say ${id}.`, answer: id }));
    const later = gate();
    const agent = shopAgent(journal, (_, index) => (index < 2 ? { text: "a" } : later.promise));
    const options = { tasks, id: "e", concurrency: 1, meta: { recipe: { kind: "eval" } } };
    await evaluate(agent, { ...options, budget: { tokens: 600 } });
    const page = await visit(journal, "e");
    await sees(page, "Its budget ran out. 2 of 4 runs have a score", ".outcome");
    await sees(page, "thoughtloop resume e --max-tokens MORE");
    await sees(page, "1 of 2 scored; 2 more without a score", ".misses");
    expect(await page.locator(".misses li").count()).toBe(1);

    const resumed = evaluate(agent, options);
    await sees(page, "It is under way. The scores below are from before it was resumed");
    expect(await page.locator(".command").count()).toBe(0);
    await expect.poll(() => journal.find("e:1:3")).toBeDefined();
    await goTo(page, "runs/e:1:3");
    await sees(page, "No score on record", ".marking");
    expect(await texts(page, ".marking dd")).toEqual(["Say c.", "c"]);
    await goTo(page, "runs/e");
    later.resolve({ text: "d" });
    await resumed;
    await sees(page, /^2 of 4$/, ".misses");
    expect(await page.locator(".outcome").count()).toBe(0);
  });

  test("a failed request can be read, that of a step and that of an aside", async () => {
    const journal = memoryJournal();
    const refusal = new ModelError("bad-request", "The server answered 400: too many commas.");
    await shopAgent(journal, [SHIPPING[0], refusal]).run("Can we ship?", { id: "step" });
    await shopAgent(journal, [SHIPPING[0], refusal]).run("Can we ship?", { id: "aside", limits: { steps: 1 } });
    const page = await visit(journal, "step");
    await page.locator(".outcome").getByText("What was sent").click();
    await sees(page, "40 units of part A-113", ".outcome .line");
    await sees(page, "bad-request: The server answered 400", ".outcome .line");
    await goTo(page, "runs/aside");
    await sees(page, "Stopped at its step limit");
    await page.getByText("What was sent").click();
    await sees(page, "The steps have run out", ".failed-request");
  });
});
