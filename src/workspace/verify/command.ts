// The test command: guessing it, and finding out before the run whether it can start.
import * as fs from "node:fs";
import { isAbsolute, join } from "node:path";
import { ThoughtloopError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { decodeText } from "../../text/decode.ts";
import { runWithoutCopy, type Sandbox } from "../sandbox/index.ts";
import { shellQuote } from "../sandbox/process.ts";

const PYTHON_TEST = /^(test_.*|.*_test|conftest)\.py$/;
const INTERPRETER = /^(node|python[\d.]*|sh|bash|ruby|perl|php)$/;

export function guessTestCommand(project: string): string {
  const has = (name: string) => fs.existsSync(join(project, name));
  const mentionsPytest = (name: string) => has(name) && fs.readFileSync(join(project, name), "utf8").includes("pytest");
  const holdsPythonTests = (name: string) =>
    has(name) &&
    fs.statSync(join(project, name)).isDirectory() &&
    fs.readdirSync(join(project, name)).some((file) => PYTHON_TEST.test(file));
  const npmScript = scriptsOf(project).test;
  const candidates = [
    npmScript && !npmScript.includes("no test specified") && "npm test",
    (has("pytest.ini") ||
      ["pyproject.toml", "setup.cfg", "tox.ini"].some(mentionsPytest) ||
      [".", "tests", "test"].some(holdsPythonTests)) &&
      "pytest -q",
    has("go.mod") && "go test ./...",
    has("Cargo.toml") && "cargo test",
  ].filter((command) => typeof command === "string" && command) as string[];
  if (candidates.length === 1 && candidates[0]) return candidates[0];
  const cause =
    candidates.length === 0
      ? `No tests were recognised in ${project}`
      : `The tests could be ${candidates.map((command) => `"${command}"`).join(" or ")}`;
  throw new ThoughtloopError(
    "no-test-command",
    `${cause}. Name the test command, as in --test "${candidates[0] ?? "pytest -q"}", or pass --no-test to leave the fix unverified.`,
  );
}

/** A command, and the package.json scripts that it runs. */
export function withScripts(command: string, project: string): string[] {
  const scripts = scriptsOf(project);
  const lines = new Set([command]);
  if (!split(command).some((word) => /^(npm|pnpm|yarn|bun)$/.test(word))) return [command];
  for (const line of lines) {
    for (const word of split(line)) if (Object.hasOwn(scripts, word) && scripts[word]) lines.add(scripts[word]);
  }
  return [...lines];
}

export const wordsOf = (scripts: readonly string[]): string[] => scripts.flatMap(split);

/** Looks at the program that the command starts with. What comes later may be made by what comes before it. */
export async function checkCanStart(command: string, project: string, sandbox: Sandbox): Promise<void> {
  const cause = await whyNot(command, project, sandbox);
  if (cause) throw cannotStart(command, cause);
}

export function cannotStart(command: string, cause: string): ThoughtloopError {
  const message = `The test command "${command}" cannot start: ${cause}. Fix that, or name another with --test.`;
  return new ThoughtloopError("test-command-cannot-start", message);
}

async function whyNot(command: string, project: string, sandbox: Sandbox, depth = 0): Promise<string | undefined> {
  if (!command.trim()) return "it is empty";
  if (process.platform === "win32") return undefined;
  const words = split(command);
  const [program = "", first = "", second = ""] = words.slice(words.findIndex((word) => !/^\w+=/.test(word)));
  const isMissing = (path: string) =>
    /^[\w./-]+$/.test(path) && !isAbsolute(path) && !fs.existsSync(join(project, path));
  const checks = [`/bin/sh -n -c ${shellQuote(command)} || exit`];
  if (program.includes("/") && !isAbsolute(program)) {
    if (isMissing(program)) return `there is no ${program} in ${project}`;
  } else if (/^[\w./+-]+$/.test(program)) {
    checks.push(`command -v ${program} >/dev/null || { echo "${program} was not found on PATH"; exit 1; }`);
  }
  if (INTERPRETER.test(program) && /\.\w+$/.test(first) && isMissing(first))
    return `there is no ${first} in ${project}`;
  if (
    program.startsWith("python") &&
    first === "-m" &&
    /^\w+$/.test(second) &&
    [second, `${second}.py`].every(isMissing)
  ) {
    checks.push(
      `${program} -c 'import importlib.util as u, sys; u.find_spec("${second}") or sys.exit("Python has no module ${second}")'`,
    );
  }
  const { code, output } = await runWithoutCopy(sandbox, project, checks.join("\n"));
  if (code !== 0) return output.trim().split("\n")[0];
  const script = first === "run" ? second : first;
  if (
    program !== "npm" ||
    !["test", "run"].includes(first) ||
    script.startsWith("-") ||
    /(^|\s)(-w|--workspace|--prefix)/.test(command)
  )
    return undefined;
  const line = scriptsOf(project)[script];
  if (line === undefined) return `package.json has no script "${script}"`;
  return depth < 3 ? whyNot(line, project, sandbox, depth + 1) : undefined;
}

function split(command: string): string[] {
  return (command.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|()<>])+/g) ?? []).map((word) => word.replace(/["']/g, ""));
}

function scriptsOf(project: string): Record<string, string | undefined> {
  try {
    const { scripts } = JSON.parse(decodeText(fs.readFileSync(join(project, "package.json"))));
    return isObject(scripts) ? (scripts as Record<string, string>) : {};
  } catch {
    return {};
  }
}
