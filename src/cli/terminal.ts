// Results go to standard output, and all else to standard error. Text from outside passes through `plain` first.
import { styleText } from "node:util";
import { environmentSecrets, redactor } from "../text/secrets.ts";
import { revealControls } from "../text/visible.ts";

export { shellWord } from "../text/shell-word.ts";

export type Style = "bold" | "dim" | "italic" | "red" | "green" | "yellow" | "blue" | "magenta" | "cyan";
export type Paint = (style: Style | Style[], text: string) => string;

export const plain = revealControls;

/** `plain`, on one line. */
export const oneLine = (text: string): string => plain(text).replace(/\s+/g, " ").trim();

/** Whether the stream's cursor can be moved. */
export const isScreen = (stream: NodeJS.WriteStream): boolean => stream.isTTY === true && process.env.TERM !== "dumb";

/** Whether a person is there to be asked. */
export const isInteractive = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

/** The width to wrap at. Files and pipes are not wrapped. */
export const columnsOf = (stream: NodeJS.WriteStream): number => (stream.isTTY && stream.columns) || Infinity;

export function painter(stream: NodeJS.WriteStream): Paint {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  const coloured = !NO_COLOR && (FORCE_COLOR ? !["0", "false"].includes(FORCE_COLOR) : isScreen(stream));
  if (!coloured) return (_style, text) => text;
  return (style, text) => [style].flat().reduce((inner, one) => styleText(one, inner, { validateStream: false }), text);
}

/** For standard error. */
export const paint: Paint = painter(process.stderr);

export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function tell(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** Each UTF-16 code unit as a JSON escape, which makes a hidden character visible and parses back to the same text. */
export const jsonEscape = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The same JSON, made safe for a terminal: `JSON.stringify` leaves some control characters raw. */
export function safeJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, jsonEscape);
}

export function printJson(value: unknown): void {
  print(safeJson(JSON.stringify(value, null, 2)));
}

export const hideSecrets = (text: string): string => redactor(environmentSecrets())(text);

/** Takes the environment's secrets out of a text, and the credentials out of its URLs. */
export function hideCredentials(text: string): string {
  return hideSecrets(
    text.replace(/(\b[a-z][\w+.-]*:\/\/)\S*@/gi, "$1").replace(/([?&]\w*(?:password|key|token)=)[^&\s'"]*/gi, "$1…"),
  );
}
