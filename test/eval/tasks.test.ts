import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTasks } from "../../src/eval/index.ts";
import { tempFolder } from "../support/needs.ts";

function read(content, name = "tasks.csv") {
  const path = join(tempFolder(), name);
  writeFileSync(path, content);
  return readTasks(path);
}

const CLEAN = [
  ["Who runs the café?", "Renée"],
  ['Which pipe, 5" or 7"?', "5"],
];
const CSV = 'question,answer\nWho runs the café?,Renée\n"Which pipe, 5"" or 7""?",5\n';
const OBJECTS = CLEAN.map(([question, answer]) => ({ question, answer }));
const JSONL = OBJECTS.map((row) => JSON.stringify(row)).join("\n");

test.each([
  ["clean CSV", CSV],
  ["a BOM and CRLF", `\ufeff${CSV.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${CSV}`, "utf16le")],
  ["semicolons and bare quotes", 'sep=;\nQuestion;ANSWER\nWho runs the café?;Renée\nWhich pipe, 5" or 7"?;5'],
  [
    "tabs and empty columns",
    '\t Task \tExpected answer\t\n\tWho runs the café?\tRenée\t\n\tWhich pipe, 5" or 7"?\t5\t',
  ],
  ["a title that is a column's name, and empty rows", `Questions,\n,\n\n${CSV.replace("Renée\n", "Renée\n,\n\n")}`],
  ["the header again", CSV.replace("Renée\n", "Renée\nQuestion,Answer\n")],
  ["JSONL under another name", `\n${JSONL}\n\n`],
  ["JSONL in a fence", `\`\`\`json\n${JSONL}\n\`\`\`\n`],
  ["a JSON list", JSON.stringify(OBJECTS, null, 2)],
  ["a list with leading commas", `[${JSONL.replace("\n", "\n,")}]`],
  ["a wrapped list", JSON.stringify({ version: 1, tasks: OBJECTS })],
  ["a model's answer beside the gold one", JSON.stringify(CLEAN.map(([task, gold]) => ({ task, answer: "x", gold })))],
])("%s reads as the clean file does", (_, content) => {
  expect(read(content).map(({ task, answer }) => [task, answer])).toEqual(CLEAN);
});

test("a long whole number keeps its digits", () => {
  const row = (id) => `{"id":${id},"question":"Which?","answer":${id},"post":${id},"likes":3}`;
  const ids = ["1861234567890123451", "1861234567890123452"];
  expect(read(ids.map(row).join("\n"), "posts.jsonl")).toMatchObject(
    ids.map((id) => ({ id, answer: id, data: { post: id, likes: 3 } })),
  );
});

test("HotpotQA's and FEVER's own formats", () => {
  const [hotpot] = read('[{"_id":"5a8b","question":"Older?","answer":"yes","level":"hard"}]', "dev.json");
  expect(hotpot).toMatchObject({ id: "5a8b", task: "Older?", answer: "yes", data: { level: "hard" } });
  const [fever] = read('{"id":91,"verifiable":"VERIFIABLE","label":"REFUTES","claim":"Ice is hot."}', "dev.jsonl");
  expect(fever).toMatchObject({ id: "91", answer: "REFUTES" });
  expect(fever.task).toMatch(/^Claim: Ice is hot\.\n.*SUPPORTS.*REFUTES.*NOT ENOUGH INFO/);
});

test.each([
  ['Title\nquestion,answer\n"two\nlines",a\nOne, two?,b', "line 5: It has more cells"],
  ['question,answer\nA?,a\n"B?,b\nC?,c', "line 3: A cell opens with a quote"],
  ['question,answer\n"B?,b\nA 5" pipe?,c', "line 2: A cell opens with a quote"],
  ["question,answer\n\n,a", "line 3: Its question is empty"],
  ["question,answer\nA?,#N/A", "line 2: Its answer is #N/A"],
  ["question,answer,Answer\nA?,a,b", 'line 2: It has both "answer" and "Answer"'],
  ["id,question\n1,A?\n1,B?", "line 3: Its id, 1, is taken"],
  ["a,b\n1,2", 'line 1: No header has a "question"'],
  [`${JSONL}\n{"question": "cut`, "line 3: It is not JSON"],
  ['[\n{"question": "A?"},\n{"q": "B?"}\n]', 'line 3: It has no "question"'],
  ["question,answer\n", "It has no tasks"],
  [Buffer.from(CSV, "latin1"), "not valid UTF-8"],
  [Buffer.from("504b03040000", "hex"), "Save the sheet as CSV"],
])("a fault is named with its line: %j", (content, message) => {
  expect(() => read(content)).toThrow(
    expect.objectContaining({ code: "invalid-tasks", message: expect.stringContaining(message) }),
  );
});
