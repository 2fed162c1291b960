import { describe, expect, test, vi } from "vitest";
import { memoryJournal } from "../../src/journals/memory.ts";
import { gated } from "../server/client.ts";
import { call, EMAIL, SHIPPING, shopAgent, shopTools } from "../server/shop.ts";
import { noBrowser, press, sees, served, withBrowser } from "./browser.ts";

async function pausedMail() {
  const sent = [];
  const agent = shopAgent(memoryJournal(), [call("I will write.", "send_email", EMAIL), { text: "That is that." }], {
    tools: shopTools(sent),
  });
  await agent.run("Tell them.", { id: "r" });
  return { agent, sent };
}

describe.skipIf(noBrowser)("acting on runs", () => {
  const open = withBrowser();

  test("starts a run, follows it live, steers it and cancels it", async () => {
    const { script, release } = gated(SHIPPING);
    const agent = shopAgent(memoryJournal(), script);
    const { model } = agent.options;
    const { generate } = model;
    let speak;
    model.generate = (request, options) => {
      speak = options.onDelta;
      return generate(request, options);
    };
    const page = await open((await served({ agent })).link());
    await press(page, "New run");
    await page.getByLabel("Task", { exact: true }).fill("Can we ship?");
    await Promise.all([page.waitForResponse(/\/stream$/), page.keyboard.press("Enter")]);
    speak("text", "Let me se");
    await sees(page, "Let me se", ".draft");
    for (const piece of ['{"part":', '"A-1']) speak("input", piece, { index: 0, name: "stock" });
    await sees(page, 'stock {"part":"A-1', ".draft");

    await page.getByLabel("Steer the next step").fill("North only.");
    await press(page, "Steer");
    await sees(page, "will reach the model");
    release(2);
    await sees(page, "Step 2 of 2");
    await sees(page, "North only.", ".note");
    await press(page, "Cancel run");
    await press(page, "Cancel the run");
    await sees(page, "Cancelled", ".outcome");
  });

  test("approves the exact input, with invisible characters spelt out", async () => {
    const { agent, sent } = await pausedMail();
    const page = await open((await served({ agent })).link("r"));
    await sees(page, "orders@harbour⟨U+200B⟩.example", ".approval");
    await sees(page, "invisible characters", ".approval");
    expect(sent).toEqual([]);
    await press(page, "Approve");
    await sees(page, "That is that.", ".outcome");
    expect(sent).toEqual([EMAIL]);
  });

  test("without an agent, records a denial, gives the command, and sees another process go on", async () => {
    const { agent, sent } = await pausedMail();
    const page = await open((await served({ journal: agent.journal, journalFlag: "--journal runs.db" })).link("r"));
    await page.getByLabel("Reason to deny").fill("Wrong address.");
    await press(page, "Deny");
    await sees(page, "thoughtloop resume r --journal runs.db");
    await agent.resume("r");
    await sees(page, "That is that.", ".outcome");
    expect(JSON.stringify(agent.options.model.requests[1])).toContain("Wrong address.");
    expect(sent).toEqual([]);
  });

  test("resumes an interrupted run, and records an unknown outcome", async () => {
    const { agent, sent } = await pausedMail();
    const events = await agent.journal.read("r");
    const step = events.findIndex(({ type }) => type === "step");
    const intent = {
      type: "action",
      callId: events[step].calls[0].callId,
      risk: "irreversible",
      seq: step + 2,
      at: events[step].at,
    };
    const summary = { ...(await agent.journal.find("r")), id: "crashed", status: "running" };
    await (
      await agent.journal.create("crashed", { events: [...events.slice(0, step + 1), intent], summary })
    ).release();

    const page = await open((await served({ agent })).link("crashed"));
    await sees(page, "Interrupted");
    await press(page, "Resume");
    await page.getByLabel("What happened").fill("It arrived.");
    await press(page, "Record what happened");
    await sees(page, "That is that.", ".outcome");
    expect(JSON.stringify(agent.options.model.requests[1])).toContain("It arrived.");
    expect(sent).toEqual([]);
  });

  test("forks from a step, and goes on with a message", async () => {
    const agent = shopAgent(memoryJournal(), [...SHIPPING, { text: "No, only 28." }, { text: "On Friday." }]);
    await agent.run("Can we ship?", { id: "r" });
    const page = await open((await served({ agent })).link("r"));
    await press(page, "Next");
    await sees(page, "Step 2 of 4");
    await press(page, "Fork");
    await page.getByLabel("A message for the model").fill("North only.");
    await page.keyboard.press("ArrowLeft");
    await press(page, "Start the fork");
    await sees(page, "No, only 28.", ".outcome");
    await sees(page, "Forked after step 2");
    await page.getByLabel("Send a follow-up message").fill("When, then?");
    await press(page, "Send");
    await sees(page, "On Friday.", ".outcome");
    await vi.waitFor(async () =>
      expect(await agent.journal.list()).toMatchObject([{ forkOf: "r", steps: 4 }, { id: "r" }]),
    );
  });
});
