import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { serve } from "../../src/doors/http/index.ts";
import { lacks, program } from "../support/needs.ts";

const executablePath = program("chromium");
export const noBrowser = lacks("chromium", executablePath);

/** Gives the way to open a page. A test fails if its page throws, breaks its policy, or asks for anything elsewhere. */
export function withBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  return async function open(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    const faults = [];
    const home = url.startsWith("file:") ? url.split("#")[0] : new URL(url).origin;
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on(
      "request",
      (request) => request.url().startsWith(home) || /^(data|blob):/.test(request.url()) || faults.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export async function served(options) {
  const server = await serve(options);
  onTestFinished(() => server.close());
  return server;
}

/** Waits until `text` is on the page, within `selector`. */
export const sees = (page, text, selector = "main") =>
  page.locator(selector).getByText(text).filter({ visible: true }).first().waitFor();

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export const goTo = (page, route) => page.evaluate((hash) => location.assign(hash), `#/${route}`);

/** What axe finds on the page as it stands, of any severity. */
export async function violations(page) {
  if (!(await page.evaluate("'axe' in window"))) {
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  }
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

export const texts = (page, selector) => page.locator(selector).allTextContents();

/** A reply or a result that comes when the test says. */
export function gate() {
  let resolve;
  const promise = new Promise((given) => (resolve = given));
  return { promise, resolve };
}
