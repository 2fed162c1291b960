// The example page in Chromium, on its scripted model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { ROOT } from "../support/needs.ts";
import { noBrowser, press, sees, violations, withBrowser } from "../viewer/browser.ts";

const EXAMPLE = join(ROOT, "examples/chat");
const ANSWER = "It is done. Refunded $40 for order 1042.";

/** Inside the checkout, so that an agent file there finds "thoughtloop". */
function shop() {
  const folder = mkdtempSync(join(ROOT, ".scratch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  let port = "0";
  return {
    folder,
    ledger: () => (existsSync(join(folder, "ledger.txt")) ? readFileSync(join(folder, "ledger.txt"), "utf8") : ""),
    async start(...more) {
      const args = [join(EXAMPLE, "server.mjs"), "--data", folder, "--port", port, ...more];
      const child = spawn(process.execPath, args, { env: {}, stdio: ["ignore", "pipe", "inherit"] });
      const ended = once(child, "close");
      const kill = () => child.kill("SIGKILL") && ended;
      onTestFinished(async () => void (await kill()));
      const url = new URL(/http\S+/.exec(await Promise.race([once(child.stdout, "data"), ended]))[0]);
      port = url.port;
      return { url: url.href, kill };
    },
  };
}

async function say(page, text) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await press(page, "Send");
}

describe.skipIf(noBrowser)("the chat page", () => {
  const open = withBrowser();

  it("keeps an approval through a SIGKILL and a deploy, and has one effect", async () => {
    const { folder, ledger, start } = shop();
    const first = await start();
    const page = await open(first.url);
    // Only the file names the order.
    await page.getByLabel("Attach files").setInputFiles(join(EXAMPLE, "receipt.txt"));
    await say(page, "The kettle leaks. Please refund it.");
    await sees(page, "needs you");
    expect(await violations(page)).toEqual([]);

    await first.kill();
    const changed = readFileSync(join(EXAMPLE, "agent.mjs"), "utf8")
      .replace("You handle refunds", "You handle returns and refunds")
      .replace(
        "tools: {",
        'tools: { hours: tool({ description: "Opening hours.", input: z.object({}), risk: "read", run: () => "9 to 5" }),',
      );
    writeFileSync(join(folder, "agent.mjs"), changed);
    await start("--agent", join(folder, "agent.mjs"));
    await page.reload();
    await sees(page, "receipt.txt");
    await sees(page, '{"order":"1042","amount":40}');
    expect(ledger()).toBe("");

    await press(page, "Approve");
    await sees(page, ANSWER);
    const id = new URL(page.url()).searchParams.get("chat");
    expect(ledger()).toBe(`${id}-2-1: 40 for order 1042\n`);
    const journal = sqliteJournal(join(folder, "journal.db"));
    const { prompt } = (await journal.read(id)).findLast(({ type }) => type === "prompt");
    await journal.close();
    expect(prompt.system).toContain("You handle returns and refunds");
    expect(prompt.tools.map(({ name }) => name)).toContain("hours");

    await sees(page, "Regenerate");
    const live = await page.locator("main").innerText();
    await page.reload();
    await sees(page, ANSWER);
    expect(await page.locator("main").innerText()).toBe(live);
    expect(ledger().split("\n")).toHaveLength(2);
  });

  it("stops, regenerates, asks, goes on after a reload in mid-reply, and takes a denial", async () => {
    const { ledger, start } = shop();
    const { url } = await start();
    const page = await open(url);
    await say(page, "I want my money back.");
    await sees(page, "needs you");
    await page.getByLabel("Your answer").fill("1043");
    await press(page, "Answer");
    await sees(page, "look_up_order");
    await page.reload();
    await sees(page, '{"order":"1043","amount":18}');
    await press(page, "Deny");
    await sees(page, "I have left the order as it is.");

    await say(page, "And order 1042?");
    await press(page, "Stop");
    await sees(page, "Cancelled.");
    await press(page, "Regenerate");
    await sees(page, '{"order":"1042","amount":40}');
    expect([await page.locator("article").count(), ledger()]).toEqual([4, ""]);

    const stranger = await open(page.url());
    await sees(stranger, "names no chat of yours", "body");
  });
});
