// Editing a call's input before it is approved. A string is edited as it reads, and any other value as JSON.
import type { JSX } from "preact";
import { messageOf } from "../../src/core/errors.ts";
import { isObject, type Json } from "../../src/core/json.ts";
import { parseExactJson } from "../../src/text/digits.ts";
import { pretty } from "../format.ts";
import { Problem } from "../ui/states.tsx";

/** The text of each field that was touched, by its place. The others go back exactly as they were. */
export type Edits = Record<number, string>;

const fieldsOf = (input: Json): [string, unknown][] => (isObject(input) ? Object.entries(input) : [["input", input]]);

export function edited(input: Json, edits: Edits = {}): { input: Json; problem?: string } {
  const fields = fieldsOf(input);
  for (const [place, [name, value]] of fields.entries()) {
    const text = edits[place];
    try {
      if (text !== undefined) fields[place] = [name, typeof value === "string" ? text : parseExactJson(text)];
    } catch (error) {
      return { input, problem: `${name} must be JSON, such as 12, true or ["a"]. ${messageOf(error)}` };
    }
  }
  return { input: (isObject(input) ? Object.fromEntries(fields) : fields[0]?.[1]) as Json };
}

interface EditorProps {
  input: Json;
  edits: Edits;
  problem: string | undefined;
  onChange(edits: Edits): void;
}

export function InputEditor({ input, edits, problem, onChange }: EditorProps): JSX.Element {
  return (
    <div class="text-form">
      {fieldsOf(input).map(([name, value], place) => {
        const text = edits[place] ?? pretty(value);
        return (
          <label key={name}>
            <code>{name}</code>
            <textarea
              class="mono"
              rows={Math.min(12, text.split("\n").length)}
              value={text}
              onInput={(event) => onChange({ ...edits, [place]: event.currentTarget.value })}
            />
          </label>
        );
      })}
      <Problem error={problem} />
    </div>
  );
}
