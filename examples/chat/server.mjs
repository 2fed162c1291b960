// A chat page on the AI SDK's useChat.
//
//     npm run chat -- [MODEL] [--base-url URL] [--port 7328] [--data FOLDER] [--agent FILE]
//
// Stop it at any point and start it again: the chat continues from the journal.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { setCookie } from "hono/cookie";
import { parse as parseCookies } from "hono/utils/cookie";
import { build } from "rolldown";
import { createAgent, createModel } from "thoughtloop";
import { chatHandler } from "thoughtloop/ai-sdk";
import { sqliteJournal } from "thoughtloop/sqlite";
import scripted from "./scripted.mjs";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    "base-url": { type: "string" },
    port: { type: "string", default: "7328" },
    data: { type: "string", default: ".thoughtloop/chat" },
    agent: { type: "string", default: here("agent.mjs") },
  },
});

mkdirSync(flags.data, { recursive: true });
const spec = positionals[0] ?? process.env.THOUGHTLOOP_MODEL;
const model = spec ? createModel(spec, { baseUrl: flags["base-url"] }) : scripted;
const { default: options } = await import(pathToFileURL(flags.agent).href);
const agent = createAgent({ ...options, model, journal: sqliteJournal(join(flags.data, "journal.db")) });

const chat = chatHandler(agent, {
  // A real application asks its own sign-in here. In this one, each browser is a user.
  authenticate(request) {
    const { visitor } = parseCookies(request.headers.get("cookie") ?? "");
    return visitor ? { owner: visitor, context: { ledger: join(flags.data, "ledger.txt") } } : undefined;
  },
});

const { output } = await build({
  input: here("page.tsx"),
  write: false,
  logLevel: "silent",
  transform: { define: { "process.env.NODE_ENV": '"production"', MODEL: JSON.stringify(model.spec) } },
});

const app = new Hono();
app.use((c, next) =>
  /^(127\.0\.0\.1|localhost):\d+$/.test(c.req.header("host")) ? next() : c.text("Use localhost.", 403),
);
app.all("/api/chat/*", (c) => chat(c.req.raw));
app.get("/page.js", (c) => c.body(output[0].code, 200, { "content-type": "text/javascript" }));
app.get("/page.css", (c) => c.body(readFileSync(here("page.css")), 200, { "content-type": "text/css" }));
app.get("/", (c) => {
  const { visitor = crypto.randomUUID() } = parseCookies(c.req.header("cookie") ?? "");
  setCookie(c, "visitor", visitor, { httpOnly: true, sameSite: "Lax", maxAge: 30 * 24 * 3600 });
  return c.html(readFileSync(here("index.html"), "utf8"));
});

serve(
  { fetch: app.fetch, hostname: "127.0.0.1", port: Number(flags.port), overrideGlobalObjects: false },
  ({ port }) => {
    console.log(`Open http://127.0.0.1:${port}/ and attach ${here("receipt.txt")}`);
    if (!spec) console.log("The model is scripted. For a real one: npm run chat -- ollama:qwen3");
  },
);
