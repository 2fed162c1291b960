// Reads a runner's own count, for where it gives no report. An exit code alone does not show tests that were skipped, or never reached.

export interface Tally {
  passed: number;
  failed: number;
}

/** Each finds the summary lines of one runner. A command may run several, or one several times. */
const RUNNERS: ((output: string) => Tally[])[] = [
  summaries(
    /^=* ?(?:\d+ (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?|rerun),? )+in [\d.]+ ?s.*$/gm,
    /(\d+) x?passed/g,
    /(\d+) failed/g,
  ), // pytest
  summaries(/^\s*Tests:? +\d+ (?:passed|failed|skipped|todo).*$/gm, /(\d+) passed/g, /(\d+) failed/g), // Jest, Vitest
  summaries(/^[#ℹ] pass +\d+\n(?:[#ℹ] fail +\d+)?/gm, /pass +(\d+)/g, /fail +(\d+)/g), // node --test, TAP
  summaries(/^ {2}\d+ passing \(.*(?:\n {2}\d+ \w+)*/gm, /(\d+) passing/g, /(\d+) failing/g), // Mocha
  summaries(/^test result: .*$/gm, /(\d+) passed/g, /(\d+) failed/g), // Cargo
  unittest,
  (output) =>
    [...output.matchAll(/^(ok|FAIL)[ \t]+\S+\t(?:[\d.]+s|\(cached\))(?!.*no tests to run)/gm)].map(([, word]) =>
      one(word === "ok"),
    ), // Go, by package
  summaries(/^console\.assert: .*$/gm, /(\d+) passed/g, /(\d+) failed/g), // console.assert, as reporters/node.ts counts it
];

/** `undefined` if the output has no summary of a known runner. */
export function tallyOf(output: string): Tally | undefined {
  const text = output.replaceAll("\r\n", "\n");
  const tallies = RUNNERS.map((read) => read(text)).find((found) => found.length > 0);
  return tallies?.reduce((sum, { passed, failed }) => ({ passed: sum.passed + passed, failed: sum.failed + failed }));
}

/** Failures that are in no count of tests, since they come before or after them. */
const BROKEN = [
  /^=* ?(?:\d+ [a-z ]+, )*\d+ errors?(?:, \d+ [a-z ]+)* in [\d.]+ ?s/m, // pytest
  /^\s*Test (?:Suites:|Files) +\d+ failed/m, // Jest, Vitest
  /^FAIL[ \t]+\S+ \[\w+ failed\]/m, // Go
  /^error: could not compile /m, // Cargo
];

/** Whether any runner reports a failure. */
export function reportsFailure(output: string): boolean {
  const text = output.replaceAll("\r\n", "\n");
  const tallies = RUNNERS.flatMap((read) => read(text));
  if (BROKEN.some((sign) => sign.test(text))) return true;
  return tallies.length > 0 ? tallies.some(({ failed }) => failed > 0) : /^Assertion failed/m.test(text);
}

function one(passed: boolean): Tally {
  return { passed: Number(passed), failed: Number(!passed) };
}

function summaries(summary: RegExp, passed: RegExp, failed: RegExp): (output: string) => Tally[] {
  return (output) =>
    [...output.matchAll(summary)].map(([line]) => ({ passed: sum(line, passed), failed: sum(line, failed) }));
}

function unittest(output: string): Tally[] {
  return [...output.matchAll(/^Ran (\d+) tests? in .*\n\n((?:OK|FAILED|NO TESTS RAN).*)/gm)].map(
    ([, ran, verdict = ""]) => {
      // Each failed subtest counts as a failure, so there can be more failures than tests.
      const counted = Number(ran) - sum(verdict, /skipped=(\d+)/g);
      const failed = Math.min(counted, sum(verdict, /(?<!expected )(?:failures|errors)=(\d+)/g));
      return { passed: counted - failed, failed };
    },
  );
}

function sum(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((total, [, count]) => total + Number(count), 0);
}
