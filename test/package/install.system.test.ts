// Installs the package as users do, outside the checkout, and uses every way into it.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { lacks, ROOT } from "../support/needs.ts";

const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const SUBPATHS = Object.keys(exports)
  .filter((path) => exports[path].types)
  .map((path) => `thoughtloop${path.slice(1)}`);
const NODE_24 = process.env.THOUGHTLOOP_TEST_NODE24;
const AGENT = `import { createAgent } from "thoughtloop";
import { scriptedModel } from "thoughtloop/testing";
import { calculate } from "thoughtloop/tools";
const call = { text: "Multiply.", calls: [{ name: "calculate", input: { expression: "6*7" } }] };
const model = scriptedModel(({ messages }) => (messages.length === 1 ? call : (messages.at(-1)?.text ?? "")));
export default createAgent({ model, tools: { calculate } });
`;

let scratch: string;
let tarball: string;

function succeed(command, args, options) {
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", ...options });
  expect(status, `${command} ${args.join(" ")}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => lstatSync(join(folder, name)))
    .reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);

beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), "thoughtloop-install-"));
  // From a clone, so that packing builds from nothing and leaves this checkout's dist/ to the other tests.
  const clone = join(scratch, "clone");
  succeed("git", ["clone", "--quiet", ROOT, clone], {});
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));
  succeed("npm", ["pack", "--pack-destination", scratch], { cwd: clone });
  tarball = join(
    scratch,
    readdirSync(scratch).find((name) => name.endsWith(".tgz")),
  );
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

it("publint finds nothing", () => {
  expect(succeed(join(ROOT, "node_modules/.bin/publint"), ["run", tarball, "--strict"], {})).toContain("All good");
});

const nodes = [
  ["this Node", process.execPath],
  ...(lacks("Node 24 (set THOUGHTLOOP_TEST_NODE24)", NODE_24) ? [] : [["Node 24", NODE_24]]),
];

describe.each(nodes)("on %s", (name, node) => {
  it.each(["a tarball", "a git URL"])("installed from %s, with no compiler, everything works", async (source) => {
    const cwd = join(scratch, `${name} ${source}`);
    mkdirSync(cwd);
    const env = {
      ...process.env,
      PATH: dirname(node) + delimiter + process.env.PATH,
      CC: "false",
      CXX: "false",
      THOUGHTLOOP_HOME: cwd,
    };
    const options = { cwd, env };
    writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
    succeed(
      "npm",
      ["install", "--no-audit", "--prefer-offline", source === "a tarball" ? tarball : `git+file://${ROOT}`],
      options,
    );
    const megabytes = bytesIn(join(cwd, "node_modules")) / 1e6;
    const forOldNodes =
      ["libsql", "@libsql"].reduce((sum, folder) => sum + bytesIn(join(cwd, "node_modules", folder)), 0) / 1e6;
    console.log(
      `${name}, ${source}: ${megabytes.toFixed(1)} MB installed, of which ${forOldNodes.toFixed(1)} MB is libsql`,
    );
    expect(megabytes - forOldNodes).toBeLessThan(23);

    writeFileSync(join(cwd, "agent.ts"), AGENT);
    const imports = SUBPATHS.map((path, index) => `export * as entry${index} from "${path}";`).join("\n");
    for (const file of ["all.ts", "all.js"]) writeFileSync(join(cwd, file), imports);
    expect(String(spawnSync(node, ["all.js"], options).stderr)).toContain("Run: npm install @opentelemetry/api");
    // Linked by hand, since another `npm install` would build a git dependency all over again.
    rmSync(join(cwd, "node_modules/@opentelemetry"), { recursive: true, force: true });
    symlinkSync(join(ROOT, "node_modules/@opentelemetry"), join(cwd, "node_modules/@opentelemetry"));
    succeed(node, ["all.js"], options);
    const types = [
      "--strict",
      "--noEmit",
      "--module",
      "nodenext",
      "--types",
      "node",
      "--typeRoots",
      join(ROOT, "node_modules/@types"),
    ];
    succeed(join(ROOT, "node_modules/.bin/tsc"), [...types, "all.ts", "agent.ts"], options);

    const cli = join(cwd, "node_modules/.bin/thoughtloop");
    expect(JSON.parse(succeed(cli, ["run", "6*7?", "--agent", "agent.ts", "--json"], options))).toMatchObject({
      answer: "42",
    });
    expect(succeed(cli, ["runs"], options)).toContain("6*7?");

    const viewer = spawn(cli, ["view", "--port", "0", "--json"], options);
    onTestFinished(() => void viewer.kill());
    const { url } = JSON.parse(String((await once(viewer.stdout, "data"))[0]));
    expect(await (await fetch(url)).text()).toMatch(/<script>.*Step by step/s);
  });
});
