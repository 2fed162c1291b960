import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { expect, it } from "vitest";
import { ROOT, tempFolder } from "../support/needs.ts";
import { pdfOf } from "../tools/support.ts";

it("an app that is bundled to CommonJS, with only libsql beside it, keeps a journal and reads a PDF", async () => {
  const app = tempFolder();
  const built = (entry: string) => JSON.stringify(join(ROOT, "dist", entry, "index.js"));
  mkdirSync(join(app, "node_modules"));
  symlinkSync(join(ROOT, "node_modules/libsql"), join(app, "node_modules/libsql"));
  writeFileSync(join(app, "a.pdf"), pdfOf("Tides."));
  writeFileSync(
    join(app, "app.mjs"),
    `import { sqliteJournal } from ${built("journals/sqlite")};
    import { indexDocuments } from ${built("tools")};
    Promise.all([sqliteJournal("runs.db").list(), indexDocuments("a.pdf")])
      .then(([runs, { documents }]) => console.log(runs.length, documents));`,
  );
  await build({
    input: join(app, "app.mjs"),
    platform: "node",
    logLevel: "silent",
    // As esbuild leaves it.
    transform: { define: { "import.meta.url": "undefined" } },
    output: { format: "cjs", file: join(app, "app.cjs"), codeSplitting: false },
  });
  const options = { cwd: app, env: { THOUGHTLOOP_CACHE: app }, encoding: "utf8" } as const;
  expect(execFileSync(process.execPath, ["app.cjs"], options)).toBe("0 1\n");
});
