// Options that several commands share. Each `…Options` adds them to a command, and its `…Flags` is what they parse to.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ProtocolName } from "../core/contracts/model.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { isObject, type Json } from "../core/json.ts";
import type { Limits } from "../core/record/events.ts";
import type { ModelOptions } from "../models/options.ts";

/** A usage error: ends the command with one line and exit code 2. */
export const wrongCall = (message: string): ThoughtloopError => new ThoughtloopError("wrong-call", message);

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

export function notEmpty(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError("It cannot be empty.");
}

export function dollars(text: string): number {
  const value = Number(text.replace(/^\$/, ""));
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError("Give an amount in US dollars above 0, such as 0.50.");
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 60e3, min: 60e3, h: 3600e3, d: 86400e3, w: 604800e3 };

/** In milliseconds. */
export function duration(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|s|min|m|h|d|w)$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
  if (ms >= 0) return ms;
  throw new InvalidArgumentError("Give a time with its unit, such as 90s, 10m, 2h or 30d.");
}

/** For `--flag a,b` and `--flag a --flag b` alike. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  return [...new Set([...earlier, ...names.filter(Boolean)])];
}

/** For `--flag a --flag b`, where a value may contain commas. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...new Set([...earlier, value])];

export function jsonObject(text: string): Json {
  try {
    const value = JSON.parse(text);
    if (isObject(value)) return value as Json;
  } catch {
    // Invalid JSON gets the same message.
  }
  throw new InvalidArgumentError(`Give a JSON object, in quotes for the shell, as in '{"amount": 15}'.`);
}

export function attachOption(command: Command): Command {
  return command.option("--attach <file>", "attach an image, a PDF or a text file; may be repeated", repeated);
}

export function contextOption(command: Command): Command {
  return command.option(
    "--context <json>",
    "the `context` object that an agent file's tools receive; it is not stored",
    jsonObject,
  );
}

export const interactiveOption = (command: Command): Command =>
  command.option("-i, --interactive", "continue as a chat, until Ctrl-D or /exit");

/** For the commands that run the software-engineer agent. */
export function sandboxOption(command: Command): Command {
  const help = "where commands run (default: the one that works here); with none, each needs your approval";
  return command.addOption(new Option("--sandbox <name>", help).choices(["bubblewrap", "sandbox-runtime", "none"]));
}

export const RUN_ID = "the run's id, or a unique prefix of it";

/** Whose memory it is, without `--user`. */
export const DEFAULT_USER = "default";

export interface JournalFlags {
  journal?: string;
  json?: boolean;
}

export function journalOption(command: Command): Command {
  return command.option(
    "--journal <file>",
    "where runs are stored: a SQLite file or a PostgreSQL URL (default: THOUGHTLOOP_JOURNAL, or journal.db in the data folder)",
  );
}

export function journalOptions(command: Command): Command {
  return journalOption(command).option("--json", "print the result as JSON on standard output");
}

export interface ModelFlags {
  model?: string;
  baseUrl?: string;
  contextTokens?: number;
  temperature?: number;
  effort?: ModelOptions["effort"];
  fallback?: string[];
}

const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

export const providerOf = (spec: string | undefined): string | undefined => spec?.split(":")[0];

/** Those that were given, without a command's other flags. */
export function modelFlagsOf({ model, baseUrl, contextTokens, temperature, effort, fallback }: ModelFlags): ModelFlags {
  return defined({ model, baseUrl, contextTokens, temperature, effort, fallback });
}

export function modelOptions(
  command: Command,
  fallback = "THOUGHTLOOP_MODEL, a provider whose API key is set, a running Ollama, or a local model",
): Command {
  return command
    .option("-m, --model <spec>", `provider:id, such as ollama:qwen3 (default: ${fallback})`)
    .option("--base-url <url>", "the model server's URL, such as http://localhost:8000/v1")
    .option("--context-tokens <n>", "the model's context window, if the server does not report it", wholeNumber(1))
    .option("--temperature <n>", "the sampling temperature (default: the model's own)", temperature)
    .addOption(new Option("--effort <level>", "how long a reasoning model thinks").choices(EFFORTS))
    .option("--fallback <a,b>", "models to switch to, in order, if the model is unavailable", commaList);
}

function temperature(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a number, 0 or more, such as 0.7.");
}

export interface ProtocolFlags {
  protocol?: ProtocolName | "auto";
}

export const PROTOCOLS = ["auto", "text", "structured", "native", "thinking", "act", "code"] as const;

export function protocolOptions(command: Command): Command {
  return command.addOption(
    new Option(
      "--protocol <name>",
      "the format in which the model writes its tool calls; auto picks one that it supports",
    ).choices(PROTOCOLS),
  );
}

export interface LimitFlags {
  maxSteps?: number;
  maxTokens?: number;
  maxUsd?: number;
  maxTime?: number;
  maxScriptCalls?: number;
}

export function limitOptions(command: Command): Command {
  return command
    .option("--max-steps <n>", "the most steps for each user message (default: 20)", wholeNumber(1))
    .option("--max-tokens <n>", "the most input and output tokens, child runs included", wholeNumber(1))
    .option("--max-usd <dollars>", "the most to spend, child runs included", dollars)
    .option("--max-time <time>", "the most working time for each user message, such as 90s or 10m", duration)
    .option(
      "--max-script-calls <n>",
      "the most tool calls in one script of --protocol code (default: 1000)",
      wholeNumber(1),
    );
}

/** Only the limits that were given, so that they can override others. */
export function limitsOf(flags: LimitFlags): Limits {
  const { maxSteps: steps, maxTokens: tokens, maxUsd: usd, maxTime: timeMs, maxScriptCalls: scriptCalls } = flags;
  return defined({ steps, tokens, usd, timeMs, scriptCalls });
}

/** Without the keys whose value is undefined. */
export function defined<Values extends object>(values: Values): Values {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values;
}
