// Compares each test's result with its result in the untouched project.
import { clip } from "../../core/json.ts";
import type { TestResult } from "./reports.ts";

export interface Comparison {
  /** Failed before, and pass now. Named as in the `evidence` of a stored `check` event. */
  mended: TestResult[];
  /** Pass now, and were not there before. */
  added: TestResult[];
  /** Fail now, and did not before. */
  broken: TestResult[];
  stillFailing: TestResult[];
  /** Ran before, and are now skipped or gone. */
  missing: TestResult[];
  /** Gone, but as many new ones pass in their file, as when a name holds a date or a value from the code. */
  renamed: TestResult[];
}

const NAMED = 3;

export const titleOf = ({ file, name }: TestResult): string => clip(name ? `${name} (${file})` : file, 200);

/** The first few, for a sentence. */
export function listOf(names: readonly string[], most = NAMED): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

export const titlesOf = (tests: readonly TestResult[], most?: number): string => listOf(tests.map(titleOf), most);

export function compare(before: readonly TestResult[], now: readonly TestResult[]): Comparison {
  const [old, current] = [byIdentity(before), byIdentity(now)];
  const result: Comparison = { mended: [], added: [], broken: [], stillFailing: [], missing: [], renamed: [] };
  for (const [id, test] of current) {
    const was = old.get(id)?.status;
    if (test.status === "failed") result[was === "failed" ? "stillFailing" : "broken"].push(test);
    else if (test.status === "passed" && was === "failed") result.mended.push(test);
    else if (test.status === "passed" && !was && test.name) result.added.push(test);
  }
  const passingFiles = new Set(now.filter(({ status }) => status === "passed").map(({ file }) => file));
  const spare = new Map<string, number>();
  for (const { file } of result.added) spare.set(file, (spare.get(file) ?? 0) + 1);
  for (const [id, test] of old) {
    const is = current.get(id)?.status;
    if (test.status === "skipped" || (is && is !== "skipped")) continue;
    const left = spare.get(test.file) ?? 0;
    if (!test.name && passingFiles.has(test.file)) {
      if (test.status === "failed") result.mended.push(test);
    } else if (!is && left > 0) {
      spare.set(test.file, left - 1);
      result.renamed.push(test);
    } else result.missing.push(test);
  }
  return result;
}

/** Tests of one name are told apart by their order. */
function byIdentity(tests: readonly TestResult[]): Map<string, TestResult> {
  const seen = new Map<string, number>();
  return new Map(
    tests.map((test) => {
      const name = `${test.file}\0${test.name}`;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return [`${name}\0${seen.get(name)}`, test];
    }),
  );
}
