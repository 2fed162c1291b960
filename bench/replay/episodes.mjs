import { readFileSync } from "node:fs";

export const readEpisodes = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Search["Scat"] may reach a tool with or without its quotation marks. */
const bare = (input) => input.trim().replace(/^"([^"]*)"$/, "$1");

export const isRecorded = (step, tool, input) => step?.tool === tool && bare(step.input) === bare(input);

export const NOT_RECORDED = "The recording has no such action here.";
