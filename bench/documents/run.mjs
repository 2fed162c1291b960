// Indexes 10,000 generated documents, each phase in a new process. Build first.
//   node bench/documents/run.mjs [markdown] [html] [chinese] [jsonl]
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const COUNT = 10_000;
const TARGET = { cpuSeconds: 10, peakMb: 300 };
const INDEX = `
  const { indexDocuments } = await import(${JSON.stringify(new URL("../../dist/tools/index.js", import.meta.url))});
  const { documents, filesRead } = await indexDocuments(process.argv[1]);
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const cpuSeconds = Math.round((userCPUTime + systemCPUTime) / 1e4) / 100;
  console.log(JSON.stringify({ documents, filesRead, cpuSeconds, peakMb: Math.round(maxRSS / 1024) }));`;

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
/** As in real text, the nth commonest word turns up about 1/n as often as the commonest. */
const zipf = (words) => words[Math.floor(words.length ** random()) - 1];
const WORDS = times(50_000, () =>
  times(2 + Math.floor(random() * 7), () => String.fromCharCode(97 + random() * 26)).join(""),
);
const HAN = times(3500, (at) => String.fromCharCode(0x4e00 + at));
const words = (count) => times(count, () => zipf(WORDS)).join(" ");
const paragraph = () => times(5, () => `The ${words(16)}.`).join(" ");
const chinese = () => times(8, () => `${times(20, () => zipf(HAN)).join("")}。`).join("");

// About 2 kB of text each.
const KINDS = {
  markdown: (n) => [`${n}.md`, `# ${words(3)}\n\n${times(4, paragraph).join("\n\n")}\n`],
  html: (n) => [`${n}.html`, `<title>${words(3)}</title><body><p>${times(4, paragraph).join("</p><p>")}</p></body>`],
  chinese: (n) => [`${n}.txt`, times(4, chinese).join("\n\n")],
  jsonl: () => ["all.jsonl", `${JSON.stringify({ title: words(3), sentences: times(4, paragraph) })}\n`],
};

const megabytes = (folder) =>
  Math.round(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / 2 ** 20);

function measure(kind, scratch) {
  const folder = join(scratch, "docs");
  mkdirSync(folder);
  for (let n = 0; n < COUNT; n++) {
    const [name, text] = KINDS[kind](n);
    appendFileSync(join(folder, name), text);
  }
  const env = { ...process.env, THOUGHTLOOP_CACHE: scratch };
  const index = (phase) => {
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", INDEX, folder], { env });
    return {
      kind,
      phase,
      ...JSON.parse(output),
      textMb: megabytes(folder),
      indexMb: megabytes(join(scratch, "documents")),
    };
  };
  const rows = [index("first"), index("unchanged")];
  const [name, text] = KINDS[kind](0);
  writeFileSync(join(folder, name), text, { flag: "a" });
  return [...rows, index("one file edited")];
}

const rows = (process.argv.length > 2 ? process.argv.slice(2) : Object.keys(KINDS)).flatMap((kind) => {
  const scratch = mkdtempSync(join(tmpdir(), "thoughtloop-bench-"));
  try {
    return measure(kind, scratch);
  } finally {
    rmSync(scratch, { recursive: true });
  }
});
console.table(rows);
const missed = rows.some(
  (row) => row.documents < COUNT || row.cpuSeconds >= TARGET.cpuSeconds || row.peakMb >= TARGET.peakMb,
);
console.log(`Target of ${TARGET.cpuSeconds} s and ${TARGET.peakMb} MB: ${missed ? "missed" : "met"}.`);
process.exitCode = missed ? 1 : 0;
