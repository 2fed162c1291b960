// The chat guide's server and page in Chromium, with a scripted model in the place of the local one.
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { noBrowser, press, sees, withBrowser } from "../viewer/browser.ts";
import { blocksOf, page, scratch, shellLines } from "./pages.ts";

const guide = page("docs/guides/chat.md");

describe.skipIf(noBrowser)("the chat guide", () => {
  const open = withBrowser();

  it("works as written, and keeps an approval through a restart", async () => {
    const world = await setUp([
      call("refund", { order: 1042 }),
      "Your money is on its way.",
      call("refund", { order: 1043 }),
      "I left that order alone.",
    ]);
    const cwd = scratch();
    const [install, bundle, start] = shellLines(guide);
    const [server, client] = [blocksOf(guide, "js")[0], blocksOf(guide, "jsx")[0]];
    const installed = install.split(" ").map((word) => word.replace(/(.)@.*/, "$1"));
    for (const [, name] of (server + client).matchAll(/ from "((?:@[\w-]+\/)?[\w-]+)/g))
      expect([...installed, "thoughtloop"]).toContain(name);
    writeFileSync(join(cwd, "page.jsx"), client);
    execSync(bundle.replace("npx", "npx --offline --no"), { cwd, stdio: "pipe" });

    async function serve(port) {
      const model = `createModel("openai-compatible:scripted", { baseUrl: "${world.origin}/v1" })`;
      const code = server.replace(/"local:[^"]+"/, model).replace("port: 3000", `port: ${port}`);
      writeFileSync(join(cwd, "server.mjs"), `import { createModel } from "thoughtloop";\n${code}`);
      const process = world.start([], { script: start.replace("node ", ""), cwd });
      await expect.poll(() => process.seen.stdout + process.seen.stderr, { timeout: 30_000 }).toMatch(/^http/);
      return { ...process, url: new URL(process.seen.stdout) };
    }
    const first = await serve(0);
    const tab = await open(first.url.href);
    const say = (text) =>
      tab
        .getByRole("textbox")
        .fill(text)
        .then(() => press(tab, "Send"));
    await say("Refund order 1042.");
    await sees(tab, '{"order":1042} → approval-requested');

    first.child.kill("SIGKILL");
    await first.ended;
    await serve(first.url.port);
    await tab.reload({ waitUntil: "networkidle" });
    await press(tab, "Approve");
    await sees(tab, "Your money is on its way.");
    expect(world.requests[1].messages.at(-1).content).toContain("Refunded order 1042.");

    await say("And order 1043.");
    await press(tab, "Deny");
    await sees(tab, "I left that order alone.");
    const lines = async () => (await tab.locator("p").allInnerTexts()).filter(Boolean);
    await expect
      .poll(lines, { timeout: 30_000 })
      .toEqual([
        "user: Refund order 1042.",
        "I will use refund.",
        'tool-refund {"order":1042} → "Refunded order 1042."',
        "assistant: Your money is on its way.",
        "user: And order 1043.",
        "I will use refund.",
        'tool-refund {"order":1043} → output-denied',
        "assistant: I left that order alone.",
      ]);
  });
});
