// Editing a call's input before it is approved. A string is edited as it reads, and any other value as JSON.
import type { JSX } from "preact";
import { messageOf } from "../../src/core/errors.ts";
import { isObject, type Json } from "../../src/core/json.ts";
import { parseExactJson } from "../../src/text/digits.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { pretty } from "../format.ts";
import { Problem } from "../ui/states.tsx";

/** The text of each field that was touched, by its place, while the others go back as they were. Or all of it as JSON. */
export type Edits = Record<number, string> | string;

const fieldsOf = (input: Json): [string, unknown][] => (isObject(input) ? Object.entries(input) : [["input", input]]);

export function edited(input: Json, edits: Edits = {}): { input: Json; problem?: string } {
  if (typeof edits === "string") {
    try {
      return { input: parseExactJson(edits) as Json };
    } catch (error) {
      return { input, problem: `The input must be JSON. ${messageOf(error)}` };
    }
  }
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
      {typeof edits === "string" ? (
        <Field name="The whole input, as JSON" text={edits} onChange={onChange} />
      ) : (
        <>
          {fieldsOf(input).map(([name, value], place) => (
            <Field
              key={name}
              name={name}
              text={edits[place] ?? pretty(value)}
              onChange={(text) => onChange({ ...edits, [place]: text })}
            />
          ))}
          <div>
            <button
              type="button"
              class="link"
              disabled={problem !== undefined}
              onClick={() => onChange(JSON.stringify(edited(input, edits).input, null, 2))}
            >
              Add or remove fields
            </button>
          </div>
        </>
      )}
      <Problem error={problem} />
    </div>
  );
}

function Field({ name, text, onChange }: { name: string; text: string; onChange(text: string): void }): JSX.Element {
  return (
    <label>
      <code>{revealHidden(name)}</code>
      <textarea
        class="mono"
        rows={Math.min(12, text.split("\n").length)}
        value={text}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}
