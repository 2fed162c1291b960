// Questions for a person. Ask only where `isInteractive()`: piped text must never count as an answer.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { wrongCall } from "./options.ts";
import { isInteractive, paint, tell } from "./terminal.ts";

export function checkInteractive(flags: { interactive?: boolean }): void {
  if (!flags.interactive || isInteractive()) return;
  throw wrongCall(
    "--interactive needs a terminal. From a script, add turns with: thoughtloop resume ID --message TEXT",
  );
}

/** One line, or nothing after Ctrl-C or Ctrl-D. `draft` is prefilled for editing. */
export function askLine(prompt: string, history: string[] = [], draft = ""): Promise<string | undefined> {
  const reader = createInterface({ input: process.stdin, output: process.stderr, history });
  return new Promise((resolve) => {
    const gone = () => {
      tell("");
      resolve(undefined);
    };
    reader.once("close", gone).once("SIGINT", () => reader.close());
    reader.question(prompt, (line) => {
      reader.off("close", gone).close();
      resolve(line.trim());
    });
    if (draft) reader.write(draft);
  });
}

/** Asks until one of the words, or its first letter, is typed. Enter alone gives `fallback`, if there is one. */
export async function askChoice<Word extends string>(
  question: string,
  words: readonly Word[],
  fallback?: Word,
): Promise<Word | undefined> {
  await dropTypeAhead();
  const menu = words.map((word) => `[${paint("bold", word.charAt(0))}]${word.slice(1)}`).join(", ");
  for (;;) {
    const typed = (
      await askLine(`${paint("bold", question)} ${menu}${fallback ? ` (Enter: ${fallback})` : ""}: `)
    )?.toLowerCase();
    if (typed === undefined) return undefined;
    const word = typed ? words.find((candidate) => candidate === typed || candidate[0] === typed) : fallback;
    if (word) return word;
  }
}

/** Keys that were pressed before the question was shown do not answer it. */
export async function dropTypeAhead(): Promise<void> {
  const ignore = () => {};
  process.stdin.setRawMode(true).on("data", ignore).resume();
  await sleep(30);
  process.stdin.off("data", ignore).pause().setRawMode(false);
}
