import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import { messageOf } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";
import { unicodePattern } from "../../core/validation/pattern.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { globMatcher } from "../glob.ts";
import { LINE_END, readText } from "./text-file.ts";

export interface Search {
  text: string;
  regex?: boolean;
  glob?: string;
  context?: number;
}

const MAX_MATCHES = 60;
const MAX_LINE_CHARS = 200;
/** Files are matched in batches, each of which may hold the process for this long. */
const BATCH = { files: 100, chars: 2_000_000, ms: 2000 };
const LOOKS_LIKE_REGEX = /\\[bdsw.(]|\.[*+]|\w\|\w|^\^/;

export async function searchFiles(copy: WorkingCopy, paths: string[], search: Search, signal: AbortSignal) {
  const { text, regex, glob, context = 0 } = search;
  const pattern = compiled(text, regex);
  const inTime = deadline();
  const chosen = glob ? inTime(() => paths.filter(globOf(glob))) : paths;
  if (glob && chosen.length === 0) return `No file fits "${glob}". A glob is like *.ts or src/**/*.py.`;
  const found: string[] = [];
  for (const batch of batchesOf(copy, chosen)) {
    inTime(() => {
      for (const [path, content] of batch) {
        if (found.length <= MAX_MATCHES) found.push(...matchesIn(path, content, pattern, context));
      }
    });
    if (found.length > MAX_MATCHES) {
      return `${found.slice(0, MAX_MATCHES).join("\n")}\n[There are more. Search for a longer text, or in one folder.]`;
    }
    await setImmediate(undefined, { signal });
  }
  const hint = !regex && LOOKS_LIKE_REGEX.test(text) ? " For a regular expression, set regex to true." : "";
  return found.join("\n") || `No line or file name ${regex ? "matches" : "contains"} "${text}".${hint}`;
}

function compiled(text: string, regex = false): RegExp {
  if (!regex) return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
  const source = text.replace(/^\(\?i\)/, "");
  try {
    return new RegExp(unicodePattern(source) ?? source, "iu");
  } catch (error) {
    throw new Error(`${messageOf(error)}. Mend it, or leave regex out to search for the text as it is.`);
  }
}

/** A glob that only excludes leaves all else. */
const globOf = (glob: string): ((path: string) => boolean) => {
  const fits = globMatcher([glob.replace(/^!/, "")]);
  return (path) => fits(path) !== glob.startsWith("!");
};

/** Some expressions take years on one line, and only the timeout of `vm` can break in on a match. */
function deadline(): <Value>(work: () => Value) => Value {
  const [script, scope] = [new Script("work()"), createContext()];
  return (work) => {
    try {
      return script.runInContext(Object.assign(scope, { work }), { timeout: BATCH.ms });
    } catch (error) {
      if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      throw new Error(
        "The pattern takes too long to match. Simplify it: a repeat within a repeat, as in (a+)+, is slow.",
      );
    }
  };
}

function* batchesOf(copy: WorkingCopy, paths: string[]): Generator<[path: string, content: string][]> {
  let batch: [string, string][] = [];
  let chars = 0;
  for (const path of paths) {
    const content = textOrNothing(copy, path);
    chars += content.length;
    if (batch.push([path, content]) < BATCH.files && chars < BATCH.chars) continue;
    yield batch;
    [batch, chars] = [[], 0];
  }
  yield batch;
}

/** One entry for each match, with those lines around it that no other entry shows. As in grep, these have - for :. */
function matchesIn(path: string, content: string, pattern: RegExp, context: number): string[] {
  const lines = content.split(LINE_END);
  if (lines.at(-1) === "") lines.pop();
  const hits: number[] = [];
  for (let at = 0; at < lines.length && hits.length <= MAX_MATCHES; at++)
    if (pattern.test(lines[at] ?? "")) hits.push(at);
  let next = 0;
  const entries = hits.map((hit, index) => {
    const from = Math.max(next, hit - context);
    next = Math.min(hit + context + 1, hits[index + 1] ?? lines.length);
    const shown = lines.slice(from, next).map((line, offset) => {
      const [at, mark] = [from + offset, from + offset === hit ? ":" : "-"];
      const part = at === hit ? line.slice(Math.max(0, line.search(pattern) - MAX_LINE_CHARS / 2)) : line;
      return `${path}${mark}${at + 1}${mark} ${clip(context ? part : part.trim(), MAX_LINE_CHARS)}`;
    });
    return shown.join("\n");
  });
  return pattern.test(posix.basename(path)) ? [path, ...entries] : entries;
}

function textOrNothing(copy: WorkingCopy, path: string): string {
  try {
    return readText(copy, path).text;
  } catch {
    return "";
  }
}
