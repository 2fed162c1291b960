/** A reply that is still arriving, made fit to read: a protocol's JSON or label gives way to the words in it. */
export function readableDraft(text: string): string {
  if (!/^\s*(```(json)?\s*)?\{/.test(text)) return text.replace(/^\s*Thought:\s*/i, "");
  const strings = [...text.matchAll(/:\s*"((?:[^"\\]|\\u[\da-f]{4}|\\[^u])*)/gi)];
  const [thought = "", ...action] = strings.map(([, body = ""]) => unescaped(body));
  return action.length ? `${thought}\n→ ${action.join(" ")}` : thought;
}

function unescaped(body: string): string {
  try {
    return JSON.parse(`"${body}"`);
  } catch {
    return body;
  }
}
