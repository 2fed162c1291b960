// Distinguishes the code being fixed from what checks it: the tests, their data, and the runner's configuration.
import { posix } from "node:path";
import { isObject } from "../../core/json.ts";
import type { Content } from "../copy/disk.ts";
import type { Change, Changes, Store, Version } from "../copy/store.ts";
import { textIn, textOf } from "../source.ts";
import { naming } from "./evidence.ts";
import type { TestResult } from "./reports.ts";
import type { TestRun } from "./test-run.ts";

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|e2e)\//i;
const TEST_FILE =
  /^(tests?|spec)([._-].*)?\.\w+$|[._-](tests?|spec)\.\w+$|[a-z\d](Tests?|Spec)\.\w+$|^test[A-Z].*\.\w+$|\.(snap|feature|bats)$/;
const RUNNER_FILE =
  /^(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|.*\.pth|\.coveragerc|\.python-version|(jest|vitest|vite|babel|karma|playwright|ava)\.(config|conf|setup|workspace)\..*|setupTests\..*|\.(mocharc|babelrc|nycrc|c8rc|taprc|npmrc|yarnrc|rspec).*|(GNUm|[Mm])akefile|[Jj]ustfile|Rakefile|phpunit\.xml.*|go\.work|build\.rs|pom\.xml|build\.gradle.*|CMakeLists\.txt)$/;
const RUNNER_FOLDER = /(^|\/)(\.cargo|[^/]*\.(dist|egg)-info)\//;
const MIXED_SETTINGS = /^(pyproject\.toml|setup\.cfg|Cargo\.toml)$/;
const PACKAGE_KEYS = ["scripts", "config", "workspaces", "jest", "mocha", "ava", "tap", "nyc", "c8", "babel"];
/** A new file with such a name is imported in place of the real one. */
const SHADOWING = /^(_?pytest|unittest|pluggy|doctest)(\.py$|\/)/;
const SKIPPING =
  /\b(pytest\.(mark\.)?(skip|skipif|xfail|importorskip|exit)|unittest\.(skip\w*|expectedFailure|SkipTest)|skipTest|__test__|(it|test|describe|suite|context|t|this)\.(skip\w*|only|todo|fails|failing)|[xf](it|describe|test)\(|t\.Skip\w*)|@(skip|Ignore|Disabled)|#\[(ignore|should_panic)|go:build|\b(skip|todo|only): *true/;
const EXITING = /\b(process\.(exit|reallyExit|kill)|os\.(_exit|Exit)|sys\.exit|process::exit|exit)\(/g;
const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|rs|rb|php|java|kts?|scala|swift|cs|[ch](c|pp)?|exs?|lua|p[lm]|(ba)?sh|s?css)$/;
const FIXTURE =
  /(^|[/._-])(fixtures?|snapshots?|golden|expected|expectations|baselines?|mocks?|cases|test[_-]?\w*)[/._-]/i;
const NO_DATA =
  /^(readme|changelog|contributing|licen[cs]e|agents|claude)\b|^\.\w+ignore$|^(package(-lock)?\.json|go\.(mod|sum)|.*\.lock|requirements.*\.txt|pyproject\.toml|setup\.cfg|cargo\.toml)$/i;
/** Counting would miss these in tests that could not be imported before. */
const SKIPPING_FROM_CODE =
  /\b(pytest\.(skip|importorskip|xfail|exit)\(|raise (unittest\.)?SkipTest|allow_module_level)/g;
/** Where tests begin in a file that also holds the code: everything from there on is a test. */
const TESTS_BEGIN = /^#\[cfg\(test\)\]\s*(pub )?mod \w+ *\{/m;
const SCRIPT_TESTS_BEGIN =
  /^((const|let|var|function|async function|def) +(test|check)|(console\.)?assert\b|(test|it|describe)\(|if __name__)/m;
const DECLARED_TESTS_BEGIN =
  /^(\s*(await )?(test|it|describe|suite)[.(]|(async )?def test|class .*Test|if \(import\.meta\.vitest\))/m;
const TEST_LINE = /^\s*(#\[(test|cfg\(test\))\]|mod tests?;|\/\/[/!] *assert).*|^\s*>>> .*(\n(?!\s*("""|'''|$)).*)*/gm;

export class Protection {
  readonly #store: Store;
  readonly #named: Set<string>;
  /** The files in which a runner found tests, though their names do not say so. They may hold the code too. */
  readonly #reported = new Set<string>();

  /** `words` are those of the test command. */
  constructor(store: Store, words: readonly string[]) {
    this.#store = store;
    this.#named = new Set(words.map((word) => posix.normalize(word.replace(/::.*/, ""))));
  }

  /** `tests` are those of the untouched project. */
  learn(tests: readonly TestResult[]): void {
    const { files } = this.#store;
    const unusual = tests.filter(({ file, name }) => name && !this.#isTest(file));
    for (const file of new Set(unusual.map(({ file }) => file))) {
      // A runner that starts in a subfolder names its files from there.
      const [path, other] = files.has(file) ? [file] : [...files.keys()].filter((one) => one.endsWith(`/${file}`));
      if (path && !other) this.#reported.add(path);
    }
  }

  get hasTests(): boolean {
    // Rust keeps tests beside the code, and so may a script that the command names.
    return [...this.#store.files.keys()].some(
      (path) => this.#isTest(path) || this.#named.has(path) || path.endsWith(".rs"),
    );
  }

  /** The files in which existing tests were changed, skipped or deleted. Adding to them is none of that. */
  edited(changes: Changes): string[] {
    return this.#pathsWhere(changes, (change) => this.#editsTests(change));
  }

  skipsFromCode(changes: Changes): string | undefined {
    const [path] = this.#pathsWhere(changes, (change) => this.#isCode(change) && gains(change, SKIPPING_FROM_CODE));
    return path && `tests are skipped from the code in ${path}.`;
  }

  /** `node --test` lets a file pass that exits before its first test. */
  emptied(mended: readonly TestResult[], now: readonly TestResult[]): string | undefined {
    const empty = mended.find(
      ({ file, name }) =>
        !name &&
        /["']node:test["']/.test(textIn(this.#store.original(file))) &&
        !now.some((test) => test.file === file && test.name),
    );
    return empty && `no test in ${empty.file} ran. Your code must not end the tests early.`;
  }

  /** For people: what in `changes` could make tests pass that should not. */
  warnings(changes: Changes, before: TestRun): string[] {
    const where = (holds: (change: Change) => boolean) => this.#pathsWhere(changes, holds);
    const isKnown = before.tests.length > 0 && before.tests.every(({ name }) => name);
    return [
      ...naming("Existing tests or their data were changed", this.edited(changes)),
      ...naming(
        "What stands above the tests in their file was changed",
        where((change) => this.#changesHead(change)),
      ),
      ...naming(
        "The configuration of the tests was changed",
        where((change) => this.#configures(change)),
      ),
      ...naming(
        "Data that the tests may read was changed",
        where((change) => this.#isData(change)),
      ),
      ...naming(
        "Not all tests could be listed before, and new code could end them early",
        where((change) => !isKnown && this.#isCode(change) && gains(change, EXITING)),
      ),
    ];
  }

  #pathsWhere(changes: Changes, holds: (change: Change) => boolean): string[] {
    return this.#store
      .compare(changes)
      .filter(holds)
      .map(({ path }) => path);
  }

  #editsTests({ path, before, after }: Change): boolean {
    if (!before || after?.bytes.equals(before.bytes)) return false;
    const isTest = this.#isTest(path);
    const [old, now] = [before, after].map((content) => (isTest ? linesOf(content) : this.#testsWithin(path, content)));
    if (!isTest && !old?.length) return false;
    const added = after && old && now && addedLines(old, now);
    return !added || added.some((line) => SKIPPING.test(line));
  }

  /** That is the code under repair, or else the tests' own data. */
  #changesHead({ path, before, after }: Change): boolean {
    if (!this.#reported.has(path) || this.#named.has(path)) return false;
    const [old, now] = [textIn(before), textIn(after)];
    const start = this.#tailStart(path, old);
    return start > 0 && !now.startsWith(old.slice(0, start));
  }

  #isCode({ path }: Change): boolean {
    return CODE.test(path) && !this.#isTest(path) && !RUNNER_FILE.test(posix.basename(path));
  }

  /** Nothing but its name tells a file of expected results from the project's own data, so either is only warned of. */
  #isData(change: Change): boolean {
    const { path, before } = change;
    if (!before || this.#isTest(path) || this.#configures(change)) return false;
    return FIXTURE.test(path) || !(CODE.test(path) || NO_DATA.test(posix.basename(path)));
  }

  /** The same changes to the code, with the tests and their configuration as they were. `undone` is where that differs. */
  withOriginalTests(changes: Changes): { changes: Changes; undone: string[] } {
    const kept = new Map<string, Version | null>(changes);
    const undone: string[] = [];
    for (const change of this.#store.compare(changes)) {
      const spliced = this.#withOriginalTail(change);
      if (this.#isTest(change.path) || this.#configures(change)) kept.delete(change.path);
      else if (spliced) kept.set(change.path, this.#store.put(spliced));
      else continue;
      undone.push(change.path);
    }
    return { changes: kept, undone };
  }

  #isTest(path: string): boolean {
    const name = posix.basename(path);
    if (RUNNER_FILE.test(name)) return false;
    return (
      TEST_FOLDER.test(path) ||
      TEST_FILE.test(name) ||
      (this.#named.has(path) && /test|spec|check|verify|^[^.]*$|\.(ba)?sh$/i.test(name))
    );
  }

  #configures({ path, before, after }: Change): boolean {
    const name = posix.basename(path);
    if (RUNNER_FILE.test(name) || RUNNER_FOLDER.test(path) || (!before && SHADOWING.test(path))) return true;
    const settingsOf = name === "package.json" ? packageSettings : MIXED_SETTINGS.test(name) ? testSections : undefined;
    return settingsOf !== undefined && settingsOf(textIn(before)) !== settingsOf(textIn(after));
  }

  /** Rust's test modules, doctests, and the checks at the end of a file that the test command runs. */
  #testsWithin(path: string, content: Content | undefined): string[] {
    const text = textIn(content);
    const start = this.#tailStart(path, text);
    const code = start < 0 ? text : text.slice(0, start);
    const runsDoctests = this.#reported.has(path) || [...this.#named].some((word) => word.includes("doctest"));
    const scattered = path.endsWith(".rs") || runsDoctests ? (code.match(TEST_LINE) ?? []) : [];
    return meaningful([...scattered, start < 0 ? "" : text.slice(start)].join("\n"));
  }

  #tailStart(path: string, text: string): number {
    if (path.endsWith(".rs")) return text.search(TESTS_BEGIN);
    if (this.#named.has(path)) return text.search(SCRIPT_TESTS_BEGIN);
    return this.#reported.has(path) ? text.search(DECLARED_TESTS_BEGIN) : -1;
  }

  #withOriginalTail({ path, before, after }: Change): Content | undefined {
    if (!before || !after) return undefined;
    const [old, now] = [before.bytes.toString("latin1"), after.bytes.toString("latin1")];
    const [oldStart, newStart] = [this.#tailStart(path, old), this.#tailStart(path, now)];
    if (oldStart < 0 || newStart < 0 || old.slice(oldStart) === now.slice(newStart)) return undefined;
    return { mode: after.mode, bytes: Buffer.from(now.slice(0, newStart) + old.slice(oldStart), "latin1") };
  }
}

const countIn = (content: Content | undefined, pattern: RegExp): number => textIn(content).match(pattern)?.length ?? 0;
const gains = ({ before, after }: Change, pattern: RegExp): boolean =>
  countIn(after, pattern) > countIn(before, pattern);
const meaningful = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trimEnd())
    .filter(Boolean);

/** Nothing for binary data. */
function linesOf(content: Content | undefined): string[] | undefined {
  const text = content && textOf(content.bytes);
  return text === undefined ? undefined : meaningful(text);
}

/** Nothing, unless every old line is still there, in order. */
function addedLines(old: readonly string[], now: readonly string[]): string[] | undefined {
  let found = 0;
  const added = now.filter((line) => line !== old[found] || !++found);
  return found === old.length ? added : undefined;
}

function packageSettings(text: string): string {
  try {
    const settings: unknown = JSON.parse(text || "{}");
    return isObject(settings) ? JSON.stringify(PACKAGE_KEYS.map((key) => settings[key])) : text;
  } catch {
    return text;
  }
}

function testSections(text: string): string {
  return text
    .split(/^(?=\s*\[)/m)
    .filter((section) => /test|coverage|tox|harness|workspace/i.test(section))
    .join("");
}
