// The viewer as one HTML file, whether it is served or exported. Its policy allows its own script and styles only.

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { ThoughtloopError } from "../../core/errors.ts";
import { ownFile } from "../../package/own-package.ts";
import type { Bundle } from "./shapes.ts";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -3 22 22"><rect x="-3" y="-3" width="22" height="22" rx="6" fill="#5b4be6"/><path d="M13 8a5 5 0 1 1-1.7-3.75M11.7 1.6v3h-3M8 8h.01" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

async function asset(name: string): Promise<string> {
  return readFile(ownFile(`dist/viewer/${name}`), "utf8").catch((cause: unknown) => {
    throw new ThoughtloopError("viewer-not-built", "The viewer's page is missing. Run: npm run build", { cause });
  });
}

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** With a bundle, the page shows that and may connect to nothing. */
export async function pageOf(bundle?: Bundle): Promise<{ html: string; policy: string }> {
  const [code, style] = await Promise.all([asset("page.js"), asset("page.css")]);
  const script = code.replace(/<(?=\/script|!--)/gi, "\\x3c");
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    `connect-src ${bundle ? "'none'" : "'self'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  const data = bundle
    ? `<script type="application/json" id="bundle">${JSON.stringify(bundle).replaceAll("<", "\\u003c")}</script>\n`
    : "";
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>thoughtloop</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript to show a run. Open it in a browser.</noscript>
<div id="app"></div>
${data}<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}
