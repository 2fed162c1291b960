// Has the test runners say how each test ended, wherever in the test command they are started.
//
// A reporter makes an empty file in $THOUGHTLOOP_REPORTS when its runner starts, and fills it when that has finished.
// It names the file in $THOUGHTLOOP_REPORT, which silences any runner that the tests themselves start.
import * as fs from "node:fs";
import { delimiter, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isObject } from "../../core/json.ts";
import { isInside, remove, statOf } from "../copy/disk.ts";
import { cacheOf, type Site, supportOf } from "../sandbox/backend.ts";
import type { Support } from "../sandbox/index.ts";
import { shellQuote } from "../sandbox/process.ts";
import { COMMON, MOCHA, NODE_TEST, PRELOAD } from "./reporters/node.ts";
import { PLUGIN, SITE } from "./reporters/python.ts";
import { SHELL } from "./reporters/shell.ts";
import { WRAPPER } from "./reporters/wrapper.ts";

export interface TestResult {
  /** Or Go's package, or Cargo's target. */
  file: string;
  /** Empty for the file as a whole: one that could not be loaded, or a plain script. */
  name: string;
  status: "passed" | "failed" | "skipped";
}

export interface Reports {
  tests: TestResult[];
  /** Whether a runner started and never finished. */
  unfinished: boolean;
}

/** What `node --test` prints beside our report: that format, the one that the command names, or all as if without us. */
export type NodeOutput = "spec" | "tap" | "own" | "unreported";

const MAX_REPORT_BYTES = 256 * 1024 * 1024;
const WRAPPED = process.platform === "win32" ? {} : { go: "go.mod", cargo: "Cargo.toml" };
const reportsOf = (site: Pick<Site, "home">): string => join(cacheOf(site), "reports");

/** `paths` are the project's. */
export function reporters(paths: readonly string[], nodeOutput: NodeOutput): Support {
  const wrappers = Object.entries(WRAPPED)
    .filter(([, mark]) => paths.some((path) => path === mark || path.endsWith(`/${mark}`)))
    .map(([program]) => [
      `bin/${program}`,
      `#!/bin/sh\nexec ${shellQuote(process.execPath)} "\${0%/bin/*}/wrapper.cjs" ${program} "$@"\n`,
    ]);
  return {
    files: {
      "common.cjs": COMMON,
      "preload.cjs": PRELOAD,
      "mocha.cjs": MOCHA,
      "node-test.cjs": NODE_TEST,
      "shell.cjs": SHELL,
      "wrapper.cjs": WRAPPER,
      "python/sitecustomize.py": SITE,
      "python/thoughtloop_report.py": PLUGIN,
      // As an installed plugin and not with -p, which would be an error for a command that drops PYTHONPATH.
      "python/thoughtloop-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: thoughtloop\nVersion: 1\n",
      "python/thoughtloop-1.dist-info/entry_points.txt": "[pytest11]\nthoughtloop = thoughtloop_report\n",
      ...Object.fromEntries(wrappers),
    },
    env(home, { PATH, PYTHONPATH }) {
      const own = (name: string) => join(supportOf({ home }), name);
      const reporting = [
        `--test-reporter=${JSON.stringify(own("node-test.cjs"))} --test-reporter-destination=stderr`,
        nodeOutput === "own" ? "" : `--test-reporter=${nodeOutput}`,
        "--test-reporter-destination=stdout",
      ];
      const options = [
        `--require ${JSON.stringify(own("preload.cjs"))}`,
        ...(nodeOutput === "unreported" ? [] : reporting),
      ];
      return {
        THOUGHTLOOP_REPORTS: reportsOf({ home }),
        THOUGHTLOOP_PYTHON: own("python"),
        THOUGHTLOOP_NODE: options.join(" "),
        NODE_OPTIONS: options.join(" "),
        PYTHONPATH: [own("python"), PYTHONPATH].filter(Boolean).join(delimiter),
        PATH: [own("bin"), PATH].join(delimiter),
      };
    },
  };
}

export function clearReports(site: Site): void {
  remove(reportsOf(site));
  fs.mkdirSync(reportsOf(site), { recursive: true });
}

/** The tests could write there too, so nothing in it is taken on trust to be a file, or JSON. */
export function readReports(site: Site): Reports {
  const folder = reportsOf(site);
  const names = statOf(folder)?.isDirectory() ? fs.readdirSync(folder).sort() : [];
  const reports = names.map((name) => readReport(join(folder, name)));
  const inProject = (given: string) => {
    const file = given.startsWith("file://") && URL.canParse(given) ? fileURLToPath(given) : given;
    const root = [site.folder, site.project].find((one) => isInside(one, file));
    return root ? relative(root, file).replaceAll(sep, "/") : file;
  };
  return {
    tests: reports.flatMap((tests) => tests ?? []).map((test) => ({ ...test, file: inProject(test.file) })),
    unfinished: reports.includes(undefined),
  };
}

function readReport(path: string): TestResult[] | undefined {
  try {
    const stat = fs.lstatSync(path);
    if (!stat.isFile() || stat.size > MAX_REPORT_BYTES) return undefined;
    const report = JSON.parse(fs.readFileSync(path, "utf8")) as unknown[] | JestReport;
    const tests: unknown[] = Array.isArray(report) ? report : fromJest(report);
    return tests.every(isResult) ? tests : undefined;
  } catch {
    return undefined;
  }
}

const isResult = (test: unknown): test is TestResult =>
  isObject(test) && [test.file, test.name, test.status].every((field) => typeof field === "string");

/** Vitest's is the same. */
interface JestReport {
  testResults: { name: string; status: string; assertionResults: { fullName: string; status: string }[] }[];
}

function fromJest({ testResults }: JestReport): TestResult[] {
  return testResults.flatMap(({ name: file, status: whole, assertionResults }) => {
    const tests = assertionResults.map(
      ({ fullName, status }): TestResult => ({
        file,
        name: fullName.trim(),
        status: status === "passed" || status === "failed" ? status : "skipped",
      }),
    );
    const failsAsWhole = whole === "failed" && !tests.some(({ status }) => status === "failed");
    return failsAsWhole ? [...tests, { file, name: "", status: "failed" }] : tests;
  });
}
