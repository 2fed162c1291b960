// Nothing that the user typed, did or was looking at is lost.
import { describe, expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { asTool } from "../../src/patterns/index.ts";
import { cancel, steer } from "../../src/runs/index.ts";
import { gated } from "../server/client.ts";
import { call, EMAIL, longRun, SHIPPING, shopAgent } from "../server/shop.ts";
import { gate, goTo, noBrowser, press, sees, served, texts, violations, withBrowser } from "./browser.ts";

/** Does `work` after the user's click, and before the server hears of it. */
const overtake = (page, path, work) =>
  page.route(`**/api/runs/*/${path}`, (route) => work().then(() => route.continue()), { times: 1 });

describe.skipIf(noBrowser)("keeping what the user did", () => {
  const open = withBrowser();

  test("a refused denial, steer or follow-up shows why, with its words", async () => {
    const last = gate();
    const agent = shopAgent(memoryJournal(), (_, index) => (index ? last.promise : call("", "send_email", EMAIL)));
    const { pending } = await agent.run("Tell them.", { id: "r" });
    const page = await open((await served({ agent })).link("r"));
    let running;
    await overtake(page, "decisions", async () => {
      running = agent.resume("r", { decisions: [{ callId: pending[0].callId, type: "approve" }] });
      await expect.poll(() => agent.options.model.requests.length).toBe(2);
    });
    await page.getByLabel("Reason to deny").fill("Wrong address.");
    await press(page, "Deny");
    await sees(page, "Wrong address.", ".refused");
    expect(await page.locator(".approval").count()).toBe(0);
    expect(await violations(page)).toEqual([]);

    await overtake(page, "steer", () => {
      last.resolve({ text: "Told." });
      return running;
    });
    await page.getByLabel("Steer the next step").fill("Be brief.");
    await press(page, "Steer");
    await sees(page, "cannot be steered", ".refused");
    expect(await page.getByLabel("Send a follow-up message").inputValue()).toBe("Be brief.");

    await overtake(page, "resume", () => agent.journal.claim("r"));
    await press(page, "Send");
    await sees(page, "this process", ".refused");
    for (const tab of ["Events", "All steps"]) await page.getByRole("link", { name: tab }).click();
    expect(await page.getByLabel("Send a follow-up message").inputValue()).toBe("Be brief.");
  });

  test("a steer that waits is shown, and reaches the model before a newer message", async () => {
    const agent = shopAgent(memoryJournal(), [call("", "send_email", EMAIL), { text: "Very well." }]);
    await agent.run("Tell them.", { id: "r" });
    await steer(agent.journal, "r", "Write in Dutch.");
    await cancel(agent.journal, "r");
    const page = await open((await served({ agent })).link("r"));
    await sees(page, "Write in Dutch.", ".steers");
    await page.getByLabel("Send a follow-up message").fill("Write in French after all.");
    await press(page, "Send");
    await sees(page, "Very well.", ".outcome");
    const said = agent.options.model.requests[1].messages.filter(({ role }) => role === "user");
    expect(said.map(({ text }) => text)).toEqual(["Tell them.", "Write in Dutch.", "Write in French after all."]);
    await expect.poll(() => texts(page, ".steers"), { timeout: 20_000 }).toEqual([""]);
  });

  test("trying Start or Fork again after a lost reply makes one run", async () => {
    const agent = shopAgent(memoryJournal(), () => ({ text: "Yes." }));
    const page = await open((await served({ agent })).link());
    async function twice(button) {
      await page.evaluate(() => {
        const real = fetch;
        window.fetch = async (url, init) => {
          const response = await real(url, init);
          if (init.method !== "POST") return response;
          window.fetch = real;
          throw new TypeError("The reply was lost.");
        };
      });
      await press(page, button);
      await sees(page, "The server does not answer", "dialog");
      await press(page, button);
    }
    await press(page, "New run");
    await page.getByLabel("Task", { exact: true }).fill("Can we ship?");
    await twice("Start");
    await sees(page, "Yes.", ".outcome");
    await press(page, "Fork");
    await twice("Start the fork");
    await sees(page, "Compare with original");
    expect(await agent.journal.list()).toHaveLength(2);
  });

  test("cancelling during an irreversible call, a child's too, warns before and after", async () => {
    const journal = memoryJournal();
    const pay = tool({
      description: "Pays.",
      input: { type: "object" },
      risk: "irreversible",
      run: () => gate().promise,
    });
    const clerk = asTool(shopAgent(journal, [call("", "pay", { to: "Harbour" })], { tools: { pay } }), "Pays.");
    const agent = shopAgent(journal, [call("", "clerk", { task: "Pay." })], { tools: { clerk } });
    await agent.run("Settle.", { id: "r" });
    const page = await open((await served({ agent })).link("r"));
    await press(page, "Approve");
    await sees(page, "Running", ".facts");
    await press(page, "Cancel run");
    await sees(page, "pay is under way, and cannot be undone", "dialog");
    await press(page, "Cancel the run");
    await sees(page, "pay had begun, and its outcome is unknown", ".outcome");
    await goTo(page, "runs/r.1");
    await sees(page, "Outcome unknown", ".stage");
  });

  test("whoever is at the latest step follows the run, until they hold it", async () => {
    const { script, release } = gated([...SHIPPING.slice(0, 3), call("", "photo", {}), SHIPPING[3]]);
    const agent = shopAgent(memoryJournal(), script);
    const running = agent.run("Can we ship?", { id: "r" });
    release(2);
    const page = await open((await served({ agent })).link("r"));
    await sees(page, "Step 2 of 2");
    await press(page, "Previous");
    await sees(page, "Step 1 of 2");
    await press(page, "Next");
    await sees(page, "Step 2 of 2");
    release();
    await sees(page, "Step 3 of 3");
    await press(page, "Follow");
    release();
    await sees(page, "Step 3 of 4");
    await press(page, "Follow");
    await sees(page, "Step 4 of 4");
    await goTo(page, "runs/r/all");
    await page.locator(".flow-step img").waitFor({ state: "attached" });
    await page.evaluate("scrollTo(0, 1e6), new Promise((done) => setTimeout(done, 200))");
    release();
    await running;
    await page.getByLabel("Send a follow-up message").waitFor();
    await page.waitForFunction(
      () => document.querySelector(".flow-step:nth-child(5)")?.getBoundingClientRect().top < innerHeight,
    );
  });

  test("Back returns to the place in the list, and in the run", async () => {
    const journal = memoryJournal();
    await longRun(journal, 60);
    for (let n = 0; n < 40; n++) await shopAgent(journal, [{ text: "Yes." }]).run(`Count box ${n}.`);
    const page = await open((await served({ journal })).link());
    await page.getByLabel("Search tasks").fill("count");
    async function leaveBy(link, shows) {
      await link.evaluate((element) => element.scrollIntoView({ block: "center" }));
      await link.hover();
      await page.evaluate("new Promise((done) => setTimeout(done, 200))");
      const { y } = await link.boundingBox();
      await link.click();
      await sees(page, shows);
      await page.evaluate("history.back()");
      await expect.poll(async () => Math.abs((await link.boundingBox())?.y - y), { timeout: 20_000 }).toBeLessThan(5);
    }
    const row = page.getByRole("link", { name: "Count every part." });
    await leaveBy(row, "Step 1 of 60");
    await row.click();
    await page.getByRole("link", { name: "All steps" }).click();
    await leaveBy(page.getByRole("link", { name: "Step 45", exact: true }), "Step 45 of 60");
    await page.getByRole("link", { name: "Step by step" }).click();
    await sees(page, "Step 45 of 60");
    await page.getByRole("link", { name: "Runs", exact: true }).click();
    expect(await page.getByLabel("Search tasks").inputValue()).toBe("count");
  });

  test("after a restart the page says what to do, and keeps what was typed", async () => {
    const agent = shopAgent(memoryJournal(), SHIPPING);
    await agent.run("Can we ship?", { id: "r" });
    const first = await served({ agent, journalFlag: "--journal runs.db" });
    const page = await open(first.link("r"));
    await page.getByLabel("Send a follow-up message").fill("And tomorrow?");
    await first.close();
    await sees(page, "thoughtloop view --agent FILE --journal runs.db");
    const second = await served({ journal: agent.journal, port: Number(new URL(first.url).port) });
    await sees(page, "new after a restart");
    await page.evaluate((link) => location.assign(link), second.link("r"));
    await sees(page, "thoughtloop resume r --message 'And tomorrow?'");
  });
});
