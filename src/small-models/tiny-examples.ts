// Worked tasks for a tiny model, which copies what it is shown and follows little that it is told.

import type { Example } from "../core/contracts/protocol.ts";
import type { JsonObject } from "../core/json.ts";
import type { ToolSpec } from "../core/record/events.ts";
import { isCalculator } from "./aids.ts";

const isSearch = ({ name, input }: ToolSpec): boolean =>
  /^(\w+_)?search$/.test(name) && String(input.required) === "query";

const sum = (tool: string, task: string, expression: string, value: string): Example => ({
  task,
  steps: [{ thought: `I need the value of ${expression}.`, tool, input: { expression }, observation: value }],
  thought: `The value is ${value}.`,
  answer: value,
});

const search = (
  tool: string,
  task: string,
  found: [query: string, observation: string][],
  answer: string,
): Example => ({
  task,
  steps: found.map(([query, observation], i) => ({
    thought: i === 0 ? "I need to search for this." : `I need to know more about ${query}.`,
    tool,
    input: { query: query || task },
    observation,
  })),
  thought: `I can now answer: ${task}`,
  answer,
});

const call = (
  task: string,
  thought: string,
  tool: string,
  input: JsonObject,
  [observation, answer]: [string, string],
): Example => ({
  task,
  steps: [{ thought, tool, input, observation }],
  thought: "I have the result.",
  answer,
});

const sums = (tool: string): Example[] => [
  sum(tool, "What is 58*14+903?", "58*14+903", "1715"),
  sum(tool, "Work out (7.5-2)/4", "(7.5-2)/4", "1.375"),
  sum(tool, "How much is 36 times 12, minus 70?", "36*12-70", "362"),
];

const searches = (tool: string): Example[] => [
  search(
    tool,
    "Which river flows through the city where Ana Reis was born?",
    [
      ["", "Ana Reis is a painter who was born in Porto."],
      ["Porto", "Porto is a city in Portugal, at the mouth of the Douro."],
    ],
    "Douro",
  ),
  search(
    tool,
    "The novel Salt Roads won which prize?",
    [
      ["", "Salt Roads is a novel by Tom Okafor. It won the Golden Quill Award in 2009 and was filmed by Lena Berg."],
      ["Tom Okafor", "Tom Okafor is a writer from Lagos."],
    ],
    "Golden Quill Award",
  ),
];

/** Their tools are made up. They show only how the words of a task become an input. */
const CALLS: readonly Example[] = [
  call(
    "Book a table at Casa Verde for 4 people on Friday.",
    "I need to book a table.",
    "book_table",
    { restaurant: "Casa Verde", day: "Friday", guests: 4 },
    ["Booked for 19:30.", "The table is booked for 19:30."],
  ),
  call(
    "How long does a 1200 watt kettle take to boil 1.5 liters of water?",
    "I need the boiling time.",
    "boiling_time",
    { liquid: "water", volume: 1.5, power: 1200 },
    ['{"minutes":7}', "It takes 7 minutes."],
  ),
  call(
    "Show me cheap wool socks and scarves sold in Oslo, with photos.",
    "I need to find products.",
    "find_products",
    { city: "Oslo", material: "wool", products: ["socks", "scarves"], photos: true },
    ["None found.", "None were found."],
  ),
  call(
    "Who directed the horror film Night Train to Lima in 1987?",
    "I need the film's details.",
    "film_details",
    { title: "Night Train to Lima", year: 1987, genre: "horror" },
    ["Director: Ines Vidal", "Ines Vidal directed it."],
  ),
];

export function tinyExamples(tools: readonly ToolSpec[]): Example[] {
  const [calculator, searcher] = [tools.find(isCalculator), tools.find(isSearch)];
  const hasOthers = tools.some(
    (tool) => !isCalculator(tool) && !isSearch(tool) && !(searcher && tool.name === "lookup"),
  );
  return [
    ...(hasOthers ? CALLS : []),
    ...(calculator ? sums(calculator.name) : []),
    ...(searcher ? searches(searcher.name) : []),
  ];
}
