import { describe, expect, onTestFinished, test } from "vitest";
import { startWorker } from "../../src/cluster/index.ts";
import { postgresJournal } from "../../src/journals/postgres/index.ts";
import { call, EMAIL, shopAgent, shopTools } from "../server/shop.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { gate, noBrowser, press, sees, served, withBrowser } from "./browser.ts";

const newDatabase = databases();

describe.skipIf(noBrowser || lacks("PostgreSQL", hasPostgres))("a run that workers drive", () => {
  const open = withBrowser();

  test("is started, approved, steered, cancelled, continued and found from the page", async () => {
    const url = await newDatabase();
    const [front, back] = [postgresJournal(url), postgresJournal(url)];
    onTestFinished(async () => void (await Promise.all([front.close(), back.close()])));
    const page = await open((await served({ agent: shopAgent(front, []) })).link());
    await press(page, "New run");
    await page.getByLabel("Task", { exact: true }).fill("Tell them.");
    await press(page, "Start");
    await sees(page, "It waits for a worker");

    const sent = [];
    const replies = [call("", "send_email", EMAIL), gate().promise, { text: "C'est envoyé." }];
    const agent = shopAgent(back, (_, index) => replies[index], { tools: shopTools(sent) });
    const worker = await startWorker(agent, { log() {} });
    onTestFinished(() => worker.stop());
    await press(page, "Edit");
    await page.getByRole("textbox", { name: /^to/ }).fill("orders@harbour.example");
    await press(page, "Approve as edited");
    await sees(page, "waiting for the model");
    expect(sent).toEqual([{ ...EMAIL, to: "orders@harbour.example" }]);

    await page.getByLabel("Steer the next step").fill("In Dutch.");
    await press(page, "Steer");
    await sees(page, "In Dutch.", ".steers");
    await press(page, "Cancel run");
    await press(page, "Cancel the run");
    await page.getByLabel("Send a follow-up message").fill("In French.");
    await press(page, "Send");
    await sees(page, "C'est envoyé.", ".outcome");
    expect(agent.options.model.requests[2].messages.slice(-2).map(({ text }) => text)).toEqual([
      "In Dutch.",
      "In French.",
    ]);
    expect(sent).toHaveLength(1);

    await page.getByRole("link", { name: "Runs", exact: true }).click();
    await page.getByLabel("Search tasks").fill("zebra");
    await sees(page, "No run matches");
    await page.getByLabel("Search tasks").fill("envoye french");
    await sees(page, "Tell them.");
  });
});
