// What the model is shown of a tool's result.
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Image } from "../../core/contracts/model.ts";
import { isObject } from "../../core/json.ts";

/** `structuredContent` is shown too, unless it only repeats the text. */
export function partsOf({ content = [], structuredContent }: CallToolResult): { text: string; images: Image[] } {
  const images = content.flatMap((part) =>
    part.type === "image" ? [{ mediaType: part.mimeType, data: part.data }] : [],
  );
  const texts = content.flatMap((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `[${part.name}](${part.uri})`;
    if (part.type === "resource")
      return "text" in part.resource ? part.resource.text : `[binary data: ${part.resource.uri}]`;
    return part.type === "image" ? [] : `[${part.type}, which cannot be shown]`;
  });
  const isNew = structuredContent !== undefined && !repeats(structuredContent, texts, content);
  const structured = isNew ? [JSON.stringify(structuredContent, markRounded)] : [];
  return { text: [...texts.filter(Boolean), ...structured].join("\n"), images };
}

/** Most servers give the same data in both forms, and some wrap it in an object of one field. */
function repeats(structured: unknown, texts: string[], content: unknown): boolean {
  const values = isObject(structured) ? Object.values(structured) : [];
  const parsed = texts.map(parsedIfJson);
  const shown = [content, texts, parsed, ...texts, ...parsed].filter((form) => !isDeepStrictEqual(form, []));
  const data = values.length === 1 ? [structured, values[0]] : [structured];
  return data.some((value) => shown.some((form) => isDeepStrictEqual(form, value)));
}

function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The client has parsed the message, so the last digits of such a number are gone. */
function markRounded(_key: string, value: unknown): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  return `about ${Number(value.toPrecision(15)).toExponential()} (too many digits to show exactly)`;
}
