// The viewer's and the server's figures. After `npm run build`, with chromium on PATH: node bench/viewer/run.mjs
import assert from "node:assert/strict";
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "thoughtloop-bench-"));
const server = fork(new URL("server.mjs", import.meta.url), [join(folder, "journal.db")]);
const [{ url, token }] = await once(server, "message");
const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };

const api = (path, body) =>
  fetch(`${url}/api${path}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) }).then((reply) =>
    reply.json(),
  );
const signal = () => server.send("go") && once(server, "message").then(([used]) => used);
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
const median = (values) => quantile(values, 0.5);
const report = (name, figure) => console.log(`${name.padEnd(44)}${figure}`);

const connect = (id) =>
  once(get(`${url}/api/runs/${id}/stream`, { headers, agent: false }), "response").then(([response]) => response);

async function countEvents(response) {
  let text = "";
  for await (const chunk of response) text += chunk;
  return text.match(/^id: /gm).length;
}

/** A run that waits at its first step until `clients` have connected. */
async function timedRun(task, clients = 0, { read = true } = {}) {
  const { id } = await api("/runs", { task });
  const responses = await Promise.all(Array.from({ length: clients }, () => connect(id)));
  const reading = read && Promise.all(responses.map(countEvents));
  while ((await api(`/runs/${id}/events`)).events.length < 2);
  const [startedAt, before] = [Date.now(), await signal()];
  const { run } = await api(`/runs/${id}?waitMs=300000`);
  await reading;
  const after = await signal();
  const { events } = await api(`/runs/${id}/events`);
  assert.equal(run.status, "done");
  for (const seen of await (reading || Promise.all(responses.map(countEvents)))) assert.equal(seen, events.length);
  return {
    id,
    events: events.length,
    ms: run.updatedAt - startedAt,
    cpuMs: after.cpuMs - before.cpuMs,
    rssMb: after.rssMb,
  };
}

async function streams() {
  const { events, cpuMs, rssMb } = await timedRun("200 300", 500);
  report(
    "500 streams of a 200-step run",
    `each got all ${events} events; server ${cpuMs.toFixed(0)} ms CPU, ${rssMb.toFixed(0)} MB`,
  );
  // 20 MB of events, which is more than the socket's buffers hold.
  const rounds = [];
  for (let round = 0; round < 7; round++)
    rounds.push([await timedRun("400 50000"), await timedRun("400 50000", 1, { read: false })]);
  const ratio = (key) => median(rounds.map(([alone, stalled]) => stalled[key] / alone[key])).toFixed(2);
  report("A run with a stalled client, against none", `${ratio("ms")} times the time, ${ratio("cpuMs")} times the CPU`);
}

/** Gives the way to read the CPU time of the page's main thread, which a busy machine changes little. */
async function cpuMeter(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  return async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value * 1000;
}

/** The server and all of the browser. Their sum bounds the wait on an idle machine. */
async function cpuByProcess(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  return new Map([["server", (await signal()).cpuMs], ...processInfo.map(({ id, cpuTime }) => [id, cpuTime * 1000])]);
}

/** From the start of navigation to the frame after `selector` is on the page. */
async function opened(browser, route, selector) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.addInitScript((selector) => {
    window.opened = new Promise((resolve) => {
      const look = () =>
        document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
      look();
    });
  }, selector);
  await page.waitForTimeout(2000); // A new profile is still starting up.
  const before = await cpuByProcess(browser);
  await page.goto(`${url}/#/${route}?token=${token}`);
  const ms = await page.evaluate("opened");
  const cpuMs = [...(await cpuByProcess(browser))].reduce((sum, [id, used]) => sum + used - (before.get(id) ?? 0), 0);
  return { page, ms, cpuMs };
}

/** The time of each frame, and the main thread's CPU for it, while scrolling at 3,600 pixels a second. */
async function scrolled(page) {
  await page.locator(".flow-step").nth(999).waitFor({ state: "attached", timeout: 120_000 });
  const cpuMs = await cpuMeter(page);
  const before = await cpuMs();
  const times = await page.evaluate(async () => {
    const times = [];
    while (times.length < 300) {
      scrollBy(0, 60);
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
  });
  return { times, cpuMs: ((await cpuMs()) - before) / times.length };
}

async function page() {
  const gzipped = (name) =>
    (gzipSync(readFileSync(new URL(`../../dist/viewer/${name}`, import.meta.url))).length / 1000).toFixed(1);
  report("Gzipped", `script ${gzipped("page.js")} kB, styles ${gzipped("page.css")} kB`);
  const { id } = await timedRun("1000 300");
  const browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  });
  const cases = [
    ["A 4-step run opens", `runs/${(await timedRun("4 300")).id}`, []],
    ["A 1,000-step run opens at its last step", `runs/${id}/steps/1000`, []],
    ["A 1,000-step run opens with all its steps", `runs/${id}/all`, []],
  ];
  // In turns, so that a change in the machine's load falls on all alike.
  for (let round = 0; round < 5; round++) {
    for (const [, route, results] of cases) {
      const result = await opened(browser, route, ".part");
      results.push(result);
      await result.page.close();
    }
  }
  for (const [name, , results] of cases) {
    const [times, cpus] = ["ms", "cpuMs"].map((key) => results.map((result) => Math.round(result[key])));
    report(name, `median ${median(times)} ms, best ${Math.min(...times)} ms; ${median(cpus)} ms CPU in all`);
  }
  const { times, cpuMs } = await scrolled((await opened(browser, `runs/${id}/all`, ".flow-step")).page);
  report(
    "A frame while scrolling all its steps",
    `median ${median(times).toFixed(1)} ms, 95th ${quantile(times, 0.95).toFixed(1)} ms; ${cpuMs.toFixed(1)} ms CPU`,
  );
  await browser.close();
}

try {
  const [part] = process.argv.slice(2);
  if (part !== "streams") await page();
  if (part !== "page") await streams();
} finally {
  server.disconnect();
  rmSync(folder, { recursive: true, force: true });
}
