import { readFileSync, writeFileSync } from "node:fs";

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { exportHtml } from "../../src/doors/http/index.ts";
import { tool } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { vote } from "../../src/patterns/index.ts";
import { seed } from "../journals/samples.ts";
import { call, longRun, shopAgent } from "../server/shop.ts";
import { tempFolder } from "../support/needs.ts";
import { goTo, noBrowser, press, sees, served, texts, violations, withBrowser } from "./browser.ts";
import { busy, reflected, refunding, replanned, scripted, searched } from "./patterns.ts";
import { evaluation, fillScene } from "./scene.ts";

function fileWith(html) {
  const file = join(tempFolder(), "run.html");
  writeFileSync(file, html);
  return pathToFileURL(file).href;
}

describe.skipIf(noBrowser)("reading runs", () => {
  const open = withBrowser();
  const journal = memoryJournal();
  beforeAll(async () => {
    await refunding(journal).run("Refund order 7741.", { id: "refund" });
    await scripted(journal).run("Refund the late orders.", { id: "script" });
    for (const fill of [evaluation, busy, reflected, replanned, searched, fillScene]) await fill(journal);
  });
  const visit = async (id, options) => open((await served({ journal })).link(id), options);

  test("lists waiting runs first, and searches and filters", async () => {
    const page = await visit();
    const tasks = () => page.locator(".row-link").allTextContents();
    await sees(page, "Waiting for your decision");
    expect(page.url()).not.toContain("token");
    expect((await tasks())[0]).toContain("Tell Harbour Cycles");
    await page.getByLabel("Search tasks").pressSequentially("the VAN");
    await expect.poll(tasks, { timeout: 20_000 }).toEqual(["Did the van leave the depot?"]);
    await page.getByLabel("Status").selectOption("failed");
    await sees(page, "No run matches");
    await page.getByText("Clear the search").click();
    await sees(page, "List the orders");
    expect(await page.getByLabel("Search tasks").inputValue()).toBe("");
  });

  test("finds words in long tasks, answers and errors, and offers every value in the journal", async () => {
    const own = memoryJournal();
    const agent = shopAgent(own, [{ text: "It was a zebra." }, new Error("The quota is spent.")], {
      name: "old",
      model: { name: "early" },
    });
    await agent.run(`Read on. ${"And on. ".repeat(99)}Invoice 2041.`, { group: "spring" });
    await agent.run("Go on.");
    await seed(own, "crashed", { task: "Cut off." });
    for (let n = 0; n < 55; n++) await shopAgent(own, [{ text: "Yes." }]).run("Newer.");
    const page = await open((await served({ journal: own })).link());
    const shows = (task) =>
      expect.poll(() => texts(page, ".row-link"), { timeout: 20_000 }).toEqual([expect.stringContaining(task)]);
    await expect
      .poll(() => texts(page, "option"), { timeout: 20_000 })
      .toEqual(expect.arrayContaining(["old", "scripted:early", "spring"]));
    await page.getByLabel("Search tasks").fill("zebra 2041");
    await shows("Read on.");
    await page.getByLabel("Search tasks").fill("spent quota");
    await shows("Go on.");
    await page.getByLabel("Search tasks").fill("");
    await page.getByLabel("Status").selectOption("Interrupted");
    await shows("Cut off.");
  });

  test("steps by button and key, and each step has a link", async () => {
    const page = await visit("shipping");
    await sees(page, "Step 1 of 4");
    await sees(page, "Evidence", ".observation");
    await press(page, "Next");
    await sees(page, "No part A113", ".observation.error");
    for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(key);
    await sees(page, "Step 3 of 4");
    expect(page.url()).toMatch(/#\/runs\/shipping\/steps\/3$/);
    await page.reload();
    await sees(page, "needs its hyphen", ".thought");
    await page.getByText("Sent to the model").click();
    await sees(page, "No part A113", ".exchange");
    await page.getByText("The reply, as it came").click();
    await sees(page, 'stock({"part":"A-113"})', ".exchange");
    await press(page, "Present");
    expect(await page.getByText("47 are in stock").filter({ visible: true }).count()).toBe(0);
  });

  test("shows retries, flags, images, checks and whole outputs at their steps", async () => {
    const page = await visit("eventful");
    await goTo(page, "runs/eventful/all");
    await page.getByText("Show the whole output").click();
    await sees(page, "entry 100:");
    await page.locator(".flow-step img").waitFor();
    expect(await page.locator(".flow-step").allTextContents()).toEqual(
      ["Attempt 1 failed", "The thought names stock", "Unusable reply", "Name the log entry", "Check passed"].map(
        (text) => expect.stringContaining(text),
      ),
    );
  });

  test("shows a plan's progress, and nests children", async () => {
    const page = await visit("planned");
    await sees(page, "3 of 3 done");
    await page.locator(".child summary").nth(1).click();
    await sees(page, "40 units of part A-113", ".child .observation");
    await page.getByText("Open this run").click();
    await sees(page, "Parent run");
  });

  test("puts a vote into words", async () => {
    const own = memoryJournal();
    const agent = shopAgent(own, (_, index) => ({ text: index ? "47" : "28" }), { tools: {} });
    const { id } = await vote(agent, { samples: 3 }).run("How many?");
    await sees(await open((await served({ journal: own })).link(id)), "2 votes for: 47", ".note");
  });

  test("compares two runs from where they part, and charts lead to steps", async () => {
    const page = await visit();
    for (const id of ["shipping", "forked"]) await page.getByLabel(`Compare run ${id}`).check();
    await page.getByRole("link", { name: "Compare" }).click();
    await sees(page, "They part at step 2");
    await sees(page, "Count the north warehouse only.");
    await goTo(page, "runs/shipping/charts");
    const chart = page.getByRole("img", { name: /^Cost by step/ });
    await chart.click({ position: { x: (await chart.boundingBox()).width * 0.6, y: 50 } });
    await sees(page, "Step 3 of 4");
  });

  test("an evaluation's chart leads to each failed run", async () => {
    const page = await visit();
    await page.getByRole("link", { name: "Evaluation of boxes.csv" }).click();
    await sees(page, "66.7%", ".scores");
    await sees(page, /scripted/i, ".note");
    await page.getByRole("link", { name: /^3 direct: 33.3%/ }).click();
    await sees(page, "4 of 6", ".misses");
    await page.getByRole("link", { name: "How many boxes hold 12 bolts" }).click();
    await sees(page, "2", ".outcome.bad");
    expect(await texts(page, ".marking dd")).toEqual(["How many boxes hold 12 bolts, at 12 to a box?", "1", "2"]);
  });

  test("reaches the last step of a long run", async () => {
    const own = memoryJournal();
    await longRun(own, 250);
    const page = await open((await served({ journal: own })).link("long"));
    await sees(page, "Step 1 of 250");
    await page.keyboard.press("End");
    await sees(page, "All counted.", ".rail [aria-current]");
    await goTo(page, "runs/long/all");
    await page.getByRole("link", { name: "Step 250" }).waitFor({ state: "attached" });
  });

  test("says what is wrong, and what to do", async () => {
    const server = await served({ journal: memoryJournal() });
    const page = await open(server.url);
    await sees(page, "needs the server's token");
    await page.goto(server.link());
    await sees(page, "No runs yet");
    await goTo(page, "runs/none");
    await sees(page, "There is no run none");
    await server.close();
    await sees(page, "The server does not answer");
  });

  test("an export steps through with no server", async () => {
    const page = await visit("team");
    await press(page, "Export");
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    const file = await open(fileWith(readFileSync(await download.path())));
    await file.locator(".child summary").click();
    await sees(file, "28 units in the north", ".child");
    await file.keyboard.press("ArrowRight");
    await sees(file, "Step 2 of 2");
    await file.getByText("Sent to the model").click();
    await sees(file, "47 units.", ".exchange");

    const bare = await open(fileWith(await exportHtml(journal, "paused", { reasoning: false })));
    await sees(bare, "send_email", ".approval");
    expect(await bare.locator(".thought, .exchange, .approval button, textarea").count()).toBe(0);
  });

  test("markup stays text, served and exported", async () => {
    const markup = `</script><!--<script>document.title="ran"</script><img class="made" src="none.png"><b class="made">$& bold</b>`;
    const own = memoryJournal();
    const sources = [{ title: markup, url: "javascript:void 0" }];
    const echo = tool({
      description: markup,
      input: { type: "object" },
      risk: "read",
      run: () => ({ text: markup, sources }),
    });
    await shopAgent(own, [call(markup, "echo", { [markup]: markup }), { text: markup }], { tools: { echo } }).run(
      markup,
      { id: "r" },
    );
    for (const url of [(await served({ journal: own })).link("r"), fileWith(await exportHtml(own, "r"))]) {
      const page = await open(url);
      for (const part of ["h1", ".outcome", ".thought", ".observation", ".sources"]) await sees(page, markup, part);
      expect(await page.locator(".made, a[href^=javascript]").count()).toBe(0);
      expect(await page.title()).toMatch(/^<\/script>/);
    }
  });

  const VIEWS = [
    ["", ".row-link"],
    ["runs/shipping/steps/2", ".observation.error"],
    ["runs/paused", ".approval"],
    ["runs/eventful/all", ".flow-step img"],
    ["runs/looping", ".outcome.plain"],
    ["runs/failed", ".outcome.bad"],
    ["runs/planned", ".plan"],
    ["runs/replanned", ".plan .pill.warn"],
    ["runs/reflected", ".outcome.bad"],
    ["runs/searched", ".tree .muted"],
    ["runs/refund", ".approval .note"],
    ["runs/script", ".script-calls"],
    ["runs/boxes:3:2", ".marking"],
    ["runs/boxes", ".scores"],
    ["runs/busy/charts", ".plot"],
    ["runs/shipping/prompt", ".tool-spec"],
    ["runs/shipping/events", ".events"],
    ["compare/shipping/forked", ".parting"],
  ];

  test.each([
    ["light", 1280],
    ["dark", 360],
  ])("every view is accessible and fits: %s, %i pixels wide", async (colorScheme, width) => {
    const server = await served({ agent: shopAgent(journal, []) });
    const page = await open(server.link(), { colorScheme, viewport: { width, height: 900 } });

    for (const [route, ready] of VIEWS) {
      await goTo(page, route);
      await page.locator(ready).first().waitFor({ state: "attached" });
      expect.soft(await violations(page), route).toEqual([]);
      expect.soft(await page.evaluate("document.documentElement.scrollWidth"), route).toBeLessThanOrEqual(width);
    }
  });
});
