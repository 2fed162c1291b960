import { exec, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { calls, says, serve } from "../models/server.ts";
import { inertProgram } from "../support/commands.ts";
import { CLI, ROOT } from "../support/needs.ts";
import { blocksOf, page, pages, scratch, shellLines } from "./pages.ts";

it("every TypeScript example type-checks against the built package", () => {
  const folder = scratch();
  for (const { name, text } of pages) {
    for (const [index, code] of blocksOf(text, "ts").entries())
      writeFileSync(join(folder, `${name.replaceAll("/", "-")}-${index + 1}.ts`), `${code}\nexport {};`);
  }
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    allowImportingTsExtensions: true,
  };
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ compilerOptions, include: ["*.ts", "../examples/*.ts"] }),
  );
  const { status, stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["-p", folder], { encoding: "utf8" });
  expect([status, stdout]).toEqual([0, ""]);
  expect(readdirSync(folder).length).toBeGreaterThan(20);
});

it("every command in the docs is one that the command line or npm takes", async () => {
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const faults = [];
  let checked = 0;
  for (const { name, text } of pages) {
    for (const [, script] of text.matchAll(/npm run (?:-s )?([\w:-]+)/g))
      if (!scripts[script]) faults.push(`${name}: no script ${script}`);
    for (const line of shellLines(text)) {
      const words = line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
      const start = words.findIndex((word) => word === "thoughtloop" || word.startsWith("#"));
      if (words[start] !== "thoughtloop" || words[0] === "cd" || words[0] === "npm") continue;
      const end = words.findIndex((word, index) => index > start && /^([#|&;<>]|2>)/.test(word));
      const args = words
        .slice(start + 1, end < 0 ? undefined : end)
        .map((word) => word.replace(/^(["'])(.*)\1$/, "$2"));
      checked++;
      await (await inertProgram())
        .parseAsync(args, { from: "user" })
        .catch((error) => error.exitCode && faults.push(`${name}: ${line}: ${error.message}`));
    }
  }
  expect(faults).toEqual([]);
  expect(checked).toBeGreaterThan(20);
});

it("every link between pages leads to a file and a heading, and the README lists every page", () => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap(({ name, text }) =>
    [...text.replace(/^```.*?^```|`[^`\n]*`/gms, "").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(ROOT, dirname(name), path) : join(ROOT, name);
        return existsSync(target) && (!anchor || anchorsOf(readFileSync(target, "utf8")).includes(anchor))
          ? []
          : [`${name}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
  expect(
    pages
      .slice(1)
      .map(({ name }) => name)
      .filter((name) => !pages[0].text.includes(`(${name})`)),
  ).toEqual([]);
});

it("the architecture names every folder of the source", () => {
  const text = page("docs/architecture.md");
  const folders = readdirSync(join(ROOT, "src")).filter((name) => !name.endsWith(".ts"));
  expect(folders.filter((name) => !text.includes(`\`${name}/`))).toEqual([]);
});

it("the tutorial works as written, on a scripted model", async () => {
  const text = page("docs/tutorial.md");
  const server = await serve([
    calls("findOrder", { order: 1042 }),
    calls("refund", { order: 1042, amount: 40 }),
    says("I refunded 40."),
    says("It was 40."),
  ]);
  const cwd = scratch();
  const agent = blocksOf(text, "ts")[0].replace("local:HuggingFaceTB/SmolLM3-3B", "openai-compatible:scripted");
  writeFileSync(join(cwd, "refunds.ts"), agent);
  const folders = { THOUGHTLOOP_HOME: cwd, THOUGHTLOOP_CACHE: cwd };
  const env = { ...folders, PATH: process.env.PATH, THOUGHTLOOP_BASE_URL: server.baseUrl, NODE: process.execPath, CLI };
  // Without a terminal the run pauses, as it does for a reader who answers "later".
  const type = (line) =>
    new Promise((resolve) => {
      const command = `${line.replace("npx thoughtloop", '"$NODE" "$CLI"')} < /dev/null 2>&1`;
      exec(command, { cwd, env }, (error, output) => resolve({ status: error?.code ?? 0, output }));
    });
  const ledger = join(cwd, "ledger.txt");
  const [run, ...lines] = shellLines(text).filter((line) => line.startsWith("npx "));

  expect([(await type(run)).status, existsSync(ledger)]).toEqual([4, false]);
  for (const line of lines) expect(await type(line), line).toMatchObject({ status: 0 });
  expect(readFileSync(ledger, "utf8")).toBe("40 for order 1042\n");
  writeFileSync(join(cwd, "refunds.ts"), agent.replace("You handle refunds", "You handle returns"));
  expect(await type(lines.at(-1))).toEqual({ status: 1, output: expect.stringMatching(/\+.*You handle returns/) });
});
