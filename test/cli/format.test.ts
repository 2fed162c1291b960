import { expect, it } from "vitest";
import { formatDuration, formatUsd } from "../../src/text/format.ts";

it("rounds a duration before it chooses the unit", () => {
  const shown = [999.4, 999.6, 59_960, 119_600, 3_599_600].map(formatDuration);
  expect(shown).toEqual(["999 ms", "1.0 s", "1 min 0 s", "2 min 0 s", "1 h 0 min"]);
});

it("never shows a cost as zero unless it is", () => {
  expect([0, 0.00001, 0.0123, 12.345].map(formatUsd)).toEqual(["$0.00", "<$0.0001", "$0.0123", "$12.35"]);
});
