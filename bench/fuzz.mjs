// Looks for a reply or an expression of up to 1 MB that crashes its reader or takes it over 100 ms of CPU.
// The inputs are every awkward piece repeated after every kind of opening, then seeded mixtures of the pieces.
//
//   npm run build && node bench/fuzz.mjs [MIXTURES]
import { readFileSync } from "node:fs";
import { importSource } from "./source.mjs";

const { textProtocol } = await importSource("protocols/text/index.ts");
const { toolCallProtocol } = await importSource("protocols/tool-calls/index.ts");
const { evaluate } = await importSource("tools/calculate/evaluate.ts");

const BYTES = 1_000_000;
const LIMIT_MS = 100;
const MIXTURES = Number(process.argv[2] ?? 300);

const schema = (properties) => ({ type: "object", properties });
const tools = [
  { name: "find", input: schema({ text: { type: "string" } }) },
  { name: "book", input: schema({ room: { type: "string" }, nights: { type: "array", items: { type: "integer" } } }) },
  { name: "ping", input: schema({}) },
];
const prompt = { protocol: "native", tools };
const REPLY_PIECES = [
  ...JSON.parse(readFileSync(new URL("../test/protocols/pieces.json", import.meta.url), "utf8")),
  ...[
    "1,",
    '"1",',
    '"a":1,',
    "a=1,",
    "[],",
    "\\u0041",
    "\nAction",
    "\nfind(",
    '\n{"id":1}',
    `,${"a".repeat(99)}`,
    `${" ".repeat(39)}\n`,
    "<parameter=text>a</parameter>",
    '<tool_call>{"name":"ping"}</tool_call> a ',
  ],
];
const REPLY_OPENINGS = [
  "",
  "Thought: ",
  "Final Answer: ",
  "Action: ",
  "Action: find(",
  'Action: find("',
  "Action: find[",
  "Action: book(nights=[",
  "Action: book\nAction Input: ",
  "Action: find\nAction Input: {",
  'Action: find\nAction Input: "a"',
  "<tool_call>",
  "<function=find>",
  "```\n",
];

function calculate(expression) {
  try {
    evaluate(expression);
  } catch (error) {
    // It refuses with a plain Error. Any other kind is a crash.
    if (error.constructor !== Error) throw error;
  }
}

const TARGETS = {
  "text reply": [(text) => textProtocol.read({ text, stop: "end" }, prompt), REPLY_OPENINGS, REPLY_PIECES],
  "native reply": [
    (text) => toolCallProtocol.read({ text, stop: "end" }, prompt),
    ["", "<tool_call>", "Action: find("],
    REPLY_PIECES,
  ],
  "native arguments": [
    (json) => toolCallProtocol.read({ text: "", calls: [{ name: "book", arguments: json }], stop: "end" }, prompt),
    ["", "{", '{"room":"', '{"nights":['],
    REPLY_PIECES,
  ],
  calculator: [
    calculate,
    ["", "9", "max("],
    [
      "9",
      "1.",
      "(",
      ")",
      "-",
      "!",
      "^9",
      "**99",
      "*9e99",
      "/7",
      "+1/3",
      "%7",
      ",1",
      "sqrt(",
      "e",
      " ",
      "999!*",
      "+1/97^99",
    ],
  ],
};

let seed = 1;
const pick = (list) => {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return list[Math.floor((seed / 2 ** 32) * list.length)];
};

function* inputs(openings, pieces) {
  for (const opening of openings) for (const piece of pieces) yield [opening, piece, '"x', BYTES];
  for (let n = 0; n < MIXTURES; n++) {
    const unit = Array.from({ length: pick([2, 3, 5, 40]) }, () => pick(pieces)).join("");
    // Short ones too, since a reader may refuse by length alone.
    yield [pick(openings), unit, pick(["", ")", "]}", '"}', "1"]), pick([BYTES, BYTES, 9000, 900, 90])];
  }
}

/** CPU time also counts the collector's and the compiler's threads, so a slow reading is taken twice more. */
function millisecondsOf(read, input) {
  let best = Infinity;
  for (let tries = 0; tries < 3 && best > LIMIT_MS / 4; tries++) {
    const before = process.cpuUsage();
    read(input);
    const { user, system } = process.cpuUsage(before);
    best = Math.min(best, (user + system) / 1000);
  }
  return best;
}

const rows = {};
for (const [name, [read, openings, pieces]] of Object.entries(TARGETS)) {
  const row = { inputs: 0, slowestMs: 0, slowest: "" };
  for (const [opening, unit, ending, bytes] of inputs(openings, pieces)) {
    const count = Math.max(1, Math.floor((bytes - 40) / Buffer.byteLength(unit)));
    const ms = millisecondsOf(read, Buffer.from(opening + unit.repeat(count) + ending).toString());
    const label = JSON.stringify([opening, unit.slice(0, 24), ending]);
    if (ms > LIMIT_MS) console.log(`${name}: ${Math.round(ms)} ms for ${label}`);
    if (ms > row.slowestMs) Object.assign(row, { slowestMs: Math.round(ms), slowest: label });
    row.inputs++;
  }
  rows[name] = row;
}
console.table(rows);
process.exitCode = Object.values(rows).every(({ slowestMs }) => slowestMs <= LIMIT_MS) ? 0 : 1;
