import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { tempFolder } from "../support/needs.ts";

/** A scripted reply that makes each `[name, input]` call. */
export const calling = (...calls) => ({ text: "Next.", calls: calls.map(([name, input]) => ({ name, input })) });

export const agentWith = (tools, replies, options = {}) =>
  createAgent({ model: scriptedModel(replies), protocol: "native", tools, ...options });

export const observationsOf = (result) =>
  result.steps.flatMap((step) => step.actions.map((action) => action.observation));

/** Makes each call in a step of its own, in a real run. */
export async function observe(tools, ...calls) {
  return observationsOf(await agentWith(tools, [...calls.map((call) => calling(call)), "Done."]).run("Go."));
}

/** A folder with these files, and an empty cache for its index. */
export function folderWith(files) {
  vi.stubEnv("THOUGHTLOOP_CACHE", tempFolder());
  const folder = realpathSync(tempFolder());
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export async function serve(handle) {
  const requests = [];
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://server");
    requests.push({ url, headers: request.headers });
    const body = handle(url, response);
    if (body !== undefined)
      response.end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests };
}

/** A PDF with one line of text on each page. */
export function pdfOf(...pages) {
  const font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${3 + 2 * at} 0 R`).join(" ")}] >>`,
    ...pages.flatMap((text, at) => {
      const stream = `BT /F 12 Tf 50 700 Td (${text}) Tj ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources ${font} /Contents ${4 + 2 * at} 0 R >>`,
        `<< /Length ${stream.length} >>\nstream\n${stream}\nendstream`,
      ];
    }),
  ];
  return `%PDF-1.4\n${objects.map((body, at) => `${at + 1} 0 obj\n${body}\nendobj\n`).join("")}trailer\n<< /Root 1 0 R >>\n%%EOF`;
}
