/** A reply that is still arriving, made readable: only the text, without the protocol's JSON or labels. */
export function readableDraft(text: string): string {
  if (!/^\s*(```(json)?\s*)?\{/.test(text)) return text.replace(/^\s*Thought:\s*/i, "");
  const [thought = "", ...action] = stringsIn(text);
  return action.length ? `${thought}\n→ ${action.join(" ")}` : thought;
}

/** A call's input that is still arriving, as the texts in it. */
export const readableInput = (json: string): string => stringsIn(json).join("\n");

function stringsIn(json: string): string[] {
  return [...json.matchAll(/:\s*"((?:[^"\\]|\\u[\da-f]{4}|\\[^u])*)/gi)].map(([, body = ""]) => unescaped(body));
}

function unescaped(body: string): string {
  try {
    return JSON.parse(`"${body}"`);
  } catch {
    return body;
  }
}
