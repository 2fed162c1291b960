// Deciding with the evidence in view, and all that a conversation can hold.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createAgent, ModelError } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { askUser } from "../../src/tools/index.ts";
import { discardChanges } from "../../src/workspace/index.ts";
import { RECEIPTS } from "../code/shop.ts";
import { call, PIXEL, SHIPPING, shopAgent, shopTools } from "../server/shop.ts";
import { tempFolder } from "../support/needs.ts";
import { goTo, noBrowser, press, sees, served, texts, violations, withBrowser } from "./browser.ts";
import { refunding, scripted } from "./patterns.ts";
import { fixRun } from "./scene.ts";

describe.skipIf(noBrowser)("a conversation in the viewer", () => {
  const open = withBrowser();
  const visit = async (agent, id = "r") => open((await served({ agent })).link(id));

  test("each value links to where it came from, and one from nowhere is marked", async () => {
    const agent = refunding(memoryJournal());
    await agent.run("Refund order 7741.", { id: "r" });
    const page = await visit(agent);
    await sees(page, "From nowhere: amount", ".approval");
    for (const [link, value, place] of [
      ["from the result of step 1", "A-113", ".observation"],
      ["from the user", "7741", ".line"],
      ["from the instructions", "Rotterdam", ".panel"],
      ["from the tool's schema", "voucher", ".tool-spec"],
    ]) {
      await page.locator(".approval").getByRole("link", { name: link }).click();
      await sees(page, value, `${place} mark.found`);
    }
    await goTo(page, "runs/r/steps/2");
    await sees(page, "from nowhere", ".action");
  });

  test("an input can be edited before it is approved, and the step shows both", async () => {
    const refunds = [];
    const agent = refunding(memoryJournal(), refunds);
    await agent.run("Refund order 7741.", { id: "r" });
    const page = await visit(agent);
    await press(page, "Edit");
    await page.getByRole("textbox", { name: "amount" }).fill("twelve");
    await sees(page, "amount must be JSON");
    expect(await page.getByRole("button", { name: "Approve" }).isDisabled()).toBe(true);
    await page.getByRole("textbox", { name: "amount" }).fill("12.5");
    await page.getByRole("textbox", { name: /^by/ }).fill("cash");
    expect(await violations(page)).toEqual([]);
    await press(page, "Approve as edited");
    await sees(page, "does not fit refund", ".refused");
    await page.getByRole("textbox", { name: /^by/ }).fill("card");
    await press(page, "Approve as edited");
    await sees(page, "Refunded.", ".outcome");
    expect(refunds).toEqual([{ order: "7741", part: "A-113", amount: 12.5, desk: "Rotterdam", by: "card" }]);
    await goTo(page, "runs/r/steps/2");
    await page.getByText("As the model proposed it").click();
    await sees(page, "913.37", ".action");
    expect(await texts(page, ".action .origins .tag")).toEqual(
      ["the user", "step 1", "edited", "instructions", "edited"].map((text) => expect.stringContaining(text)),
    );
  });

  test("a field can be added or removed, and edits made before that stay", async () => {
    const refunds = [];
    const agent = refunding(memoryJournal(), refunds);
    await agent.run("Refund order 7741.", { id: "r" });
    const page = await visit(agent);
    await press(page, "Edit");
    await page.getByRole("textbox", { name: "amount" }).fill("12");
    await press(page, "Add or remove fields");
    const whole = page.getByRole("textbox", { name: "The whole input" });
    const { order, amount } = JSON.parse(await whole.inputValue());
    await whole.fill("");
    await sees(page, "The input must be JSON");
    await whole.fill(JSON.stringify({ order, amount, note: "Late." }));
    await press(page, "Approve as edited");
    await sees(page, "Refunded.", ".outcome");
    expect(refunds).toEqual([{ order: "7741", amount: 12, note: "Late." }]);
  });

  test("a question is answered, and several approvals are decided in any order", async () => {
    const sent = [];
    const mails = ["ann", "bob", "cy"].map((to) => ({ name: "send_email", input: { to, body: "Hello." } }));
    const replies = [
      call("", "askUser", { question: "Whom shall I tell?" }),
      { text: "", calls: mails },
      { text: "Told." },
    ];
    const agent = shopAgent(memoryJournal(), replies, { tools: { ...shopTools(sent), askUser } });
    await agent.run("Tell them.", { id: "r" });
    const page = await visit(agent);
    await sees(page, "Whom shall I tell?", ".approval");
    await page.getByLabel("Your answer").fill("Tell ann and cy.");
    await page.keyboard.press("Enter");
    await sees(page, "3 calls wait for you.");
    expect(await violations(page)).toEqual([]);
    const card = (to) => page.locator(".approval").filter({ hasText: `"${to}"` });
    await card("bob").getByRole("textbox").fill("Not him.");
    for (const [to, name] of [
      ["cy", "Approve"],
      ["bob", "Deny"],
      ["ann", "Approve"],
    ]) {
      await card(to).getByRole("button", { name }).click();
      await card(to).waitFor({ state: "detached" });
    }
    await sees(page, "Told.", ".outcome");
    expect(sent.map(({ to }) => to)).toEqual(["ann", "cy"]);
    expect(JSON.stringify(agent.options.model.requests[2])).toMatch(/Tell ann and cy.*Not him/);
  });

  test("files are attached and shown, and a changed agent is told of where it took over", async () => {
    const agent = shopAgent(memoryJournal(), () => ({ text: "Seen." }));
    const attachments = [{ name: "shelf.png", mediaType: "image/png", data: Buffer.from(PIXEL, "base64") }];
    await agent.run("What is this?", { id: "r", attachments });
    const page = await visit(agent.with({ instructions: "Be brief." }));
    await page.getByRole("img", { name: "shelf.png" }).waitFor();
    await page
      .getByLabel("Attach")
      .setInputFiles({ name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("Total: 12 €") });
    await page
      .getByLabel("Attach")
      .setInputFiles({ name: "all.zip", mimeType: "application/zip", buffer: Buffer.from("PK\x03\x04\0\0\0\x08\0") });
    await page.getByLabel("Send a follow-up message").fill("And this?");
    await press(page, "Send");
    await sees(page, "all.zip", ".refused");
    await press(page, "Remove all.zip");
    await press(page, "Send");
    await sees(page, "Step 2 of 2");
    await sees(page, "The agent has changed", ".stage");
    await page.locator(".stage").getByText("note.txt").click();
    await sees(page, "Total: 12 €", ".attachment");
    expect(JSON.stringify(agent.options.model.requests[1])).toContain("Total: 12 €");
  });

  test("a fallback is shown where it happened, with the request that failed", async () => {
    const first = scriptedModel([SHIPPING[0], new ModelError("quota", "The credit is spent.")], { name: "first" });
    const model = [first, scriptedModel(["Yes."], { name: "second" })];
    const agent = createAgent({ model, tools: shopTools() });
    await agent.run("Can we ship?", { id: "r" });
    const page = await visit(agent);
    await press(page, "Next");
    await sees(page, "scripted:first → scripted:second", ".stage");
    await page.getByText("What was sent").click();
    await sees(page, "40 units of part A-113", ".failed-request");
  });

  test("a script is shown with its calls, and goes on at each approval", async () => {
    const agent = scripted(memoryJournal());
    await agent.run("Refund the late orders.", { id: "r" });
    const page = await visit(agent);
    await sees(page, "for (const order of await list())", ".action");
    await page.locator(".approval").getByRole("link", { name: "from the result of step 1" }).click();
    await sees(page, "O-1001", ".script-calls mark.found");
    for (const id of ["O-1001", "O-1002", "O-1004"]) {
      await sees(page, id, ".approval");
      await press(page, "Approve");
    }
    await sees(page, RECEIPTS, ".outcome");
    expect(await texts(page, ".script-calls > .child > summary")).toEqual([
      "list",
      "refundO-1001",
      "refundO-1002",
      "refundO-1004",
    ]);
  });

  test("a run goes on from a limit, and after its check threw", async () => {
    const verify = vi.fn().mockRejectedValueOnce(new Error("The checker is down.")).mockResolvedValue(true);
    const replies = [SHIPPING[0], { text: "An account." }, SHIPPING[2], call("", "finish", { answer: "Yes." })];
    const agent = shopAgent(memoryJournal(), replies, { verify });
    await agent.run("Can we ship?", { id: "r", limits: { steps: 1 } });
    await sees(await open((await served({ journal: agent.journal })).link("r")), "thoughtloop resume r --max-steps 2");
    const page = await visit(agent);
    await page.getByLabel("Steps for this turn").fill("1");
    await press(page, "Resume");
    await sees(page, "Give more than the 1");
    await page.getByLabel("Steps for this turn").fill("5");
    await press(page, "Resume");
    await sees(page, "The checker is down.", ".outcome");
    await press(page, "Resume");
    await sees(page, "Verified", ".outcome");
  });

  test("changes are shown with their evidence, and kept or discarded", async () => {
    vi.stubEnv("THOUGHTLOOP_HOME", tempFolder());
    onTestFinished(() => vi.unstubAllEnvs());
    const [journal, folder] = [memoryJournal(), tempFolder()];
    for (const id of ["kept", "dropped", "other"]) await fixRun(journal, folder, id);
    const page = await open((await served({ journal })).link("dropped"));
    await sees(page, "A fixture was changed.", ".outcome");
    await goTo(page, "runs/dropped/changes");
    for (const text of ["Not applied yet", "thoughtloop keep dropped", "total multiplies", "A fixture was changed."])
      await sees(page, text, ".verdicts");
    await sees(page, "price * count", ".diff-row.added");
    await sees(page, "price + count", ".diff-row.removed");
    expect(await violations(page)).toEqual([]);
    await press(page, "Discard");
    await press(page, "Discard them");
    await sees(page, "Discarded", ".verdicts");
    expect(readFileSync(join(folder, "total.js"), "utf8")).toContain("price + count");

    await goTo(page, "runs/kept/changes");
    await press(page, "Keep");
    await press(page, "Apply them");
    await sees(page, "were applied to the project");
    expect(readFileSync(join(folder, "total.js"), "utf8")).toContain("price * count");

    await goTo(page, "runs/other/changes");
    await sees(page, "Not applied yet");
    await discardChanges(journal, "other");
    await sees(page, "Discarded", ".verdicts");
    await press(page, "Export");
    expect(await violations(page)).toEqual([]);
  });
});
