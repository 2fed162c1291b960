// The slowest that `calculate` gets, over costly and random inputs of up to 1 MB. Build first.
//   node bench/calculate.mjs
import { calculate } from "../dist/tools/index.js";

const TARGET_MS = 100;
const PIECES = [
  ...[
    "(",
    ")",
    "-",
    "+",
    "*",
    "/",
    "^",
    "%",
    "!",
    ",",
    " ",
    ".",
    "9",
    "0",
    "e",
    "x",
    "=",
    "²",
    "９",
    "sqrt(",
    "round(",
  ],
  ...[
    "= ",
    "% ",
    "170!*0+",
    "69!/68!+",
    "7^117/3^208*1*",
    "1/7^59+1/3^104-",
    "round(1/7,99)+",
    "9^9^",
    "1e-99*",
    "1/97+",
  ],
];

let seed = 1;
function pick(items) {
  seed = (seed * 48271) % 2147483647;
  return items[seed % items.length];
}

function* inputs() {
  for (const size of [2000, 2 ** 20]) {
    for (const piece of PIECES) yield `${piece.repeat((size - 1) / piece.length)}1`;
  }
  yield `7^117/3^208${"*1".repeat(990)}`;
  for (let n = 0; n < 20_000; n++) yield Array.from({ length: pick([3, 9, 140]) }, () => pick(PIECES)).join("");
}

let slowest = { ms: 0 };
let count = 0;
for (const expression of inputs()) {
  const before = process.cpuUsage();
  try {
    calculate.run({ expression });
  } catch (error) {
    if (error.name !== "Error") throw error; // A refusal is a plain Error; anything else is a crash.
  }
  const { user, system } = process.cpuUsage(before);
  const ms = (user + system) / 1000;
  if (ms > slowest.ms) slowest = { ms, start: expression.slice(0, 30) };
  count++;
}
console.log(`${count} inputs, no crash. Slowest: ${slowest.ms.toFixed(1)} ms of CPU, for "${slowest.start}…".`);
process.exitCode = slowest.ms < TARGET_MS ? 0 : 1;
