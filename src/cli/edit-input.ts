import { isObject, type Json, type JsonObject } from "../core/json.ts";
import { revealHidden } from "../text/visible.ts";
import { askLine } from "./ask.ts";
import { jsonEscape, oneLine, paint, tell } from "./terminal.ts";

/** Lets the person at the terminal change a call's input, field by field. Nothing after Ctrl-C or Ctrl-D. */
export async function editInput(input: Json): Promise<Json | undefined> {
  tell(paint("dim", "Change each value, or press Enter to keep it. An empty one is left out."));
  const edited: [string, Json][] = [];
  for (const [key, value = null] of Object.entries(isObject(input) ? (input as JsonObject) : {})) {
    const field = await editField(oneLine(revealHidden(key)), value);
    if (!field) return undefined;
    if (field.value !== undefined) edited.push([key, field.value]);
  }
  return Object.fromEntries(edited);
}

/** Text of one plain line is edited as it is, and all else as JSON. */
async function editField(name: string, value: Json): Promise<{ value?: Json } | undefined> {
  const isPlain = typeof value === "string" && value !== "" && value === oneLine(revealHidden(value));
  const shown = isPlain ? value : JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, jsonEscape);
  for (let draft: string | undefined = shown; ; ) {
    draft = await askLine(`  ${name}: `, [], draft);
    if (draft === undefined) return undefined;
    if (!draft) return {};
    try {
      return { value: isPlain ? draft : JSON.parse(draft) };
    } catch {
      tell(paint("yellow", '  This value is JSON, such as 15, true, "text" or ["a", "b"].'));
    }
  }
}
