export const OURS = "thoughtloop";

/** `target` is how many times better than the best peer we mean to be. A row without one is only reported. */
const ROWS = [
  { suite: "n10", title: "CPU ms per step, 10-step runs", figure: "cpuPerStep" },
  { suite: "n100", title: "CPU ms per step, 100-step run", figure: "cpuPerStep", target: 2 },
  { suite: "n1000", title: "CPU ms per step, 1,000-step run", figure: "cpuPerStep", target: 5 },
  { suite: "paced", title: "CPU ms per step, token by token", figure: "cpuPerStep" },
  { suite: "crowd", title: "200 runs at once: steps per CPU second", figure: "cpuPerStep", show: (ms) => 1000 / ms },
  { suite: "crowd", title: "200 runs at once: peak MB", figure: "peakMb" },
  { suite: "cold", title: "Cold start: CPU ms", figure: "processCpu", target: 2.5 },
  { suite: "cold", title: "Cold start: wall ms", figure: "processWall", target: 2.5 },
];

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en");

function cellsOf({ suite, title, figure, target, show = (value) => value }, samples, subjects) {
  const results = subjects.map((subject) => {
    const own = samples.filter((sample) => sample.suite === suite && sample.subject === subject);
    return { subject, value: median(own.map((sample) => sample[figure])), capped: own.some(({ capped }) => capped) };
  });
  const ours = results.find(({ subject }) => subject === OURS)?.value;
  const ratio = Math.min(...results.filter(({ subject }) => subject !== OURS).map(({ value }) => value)) / ours;
  const figures = results.map(({ value, capped }) => `${rounded(show(value))}${capped ? "*" : ""}`);
  if (!Number.isFinite(ratio)) return [title, ...figures, "", ""];
  const verdict = target === undefined ? "" : `${target}× ${ratio >= target ? "met" : "MISSED"}`;
  return [title, ...figures, `${ratio.toFixed(2)}×`, verdict];
}

/** The medians as a Markdown table. */
export function table(samples, subjects) {
  const header = ["Measure", ...subjects, "Against the best peer", "Target"];
  const rows = ROWS.filter((row) => samples.some(({ suite }) => suite === row.suite));
  const lines = [
    header,
    header.map((_, at) => (at ? "--:" : "---")),
    ...rows.map((row) => cellsOf(row, samples, subjects)),
  ];
  const note = samples.some(({ capped }) => capped) ? "\n\n\\* Stopped early at the time cap, which flatters it." : "";
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n") + note;
}
