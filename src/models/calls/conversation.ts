// A conversation with calls, for a template that is given only text: each call stands in its turn as the model wrote it.

import type { Message, ModelRequest, ModelTool } from "../../core/contracts/model.ts";
import { spacedJson } from "../../schemas/json-schema.ts";
import type { CallFormat } from "./format.ts";

export type Conversation = Pick<ModelRequest, "system" | "messages" | "tools">;

/** `quote` is given each text that is not markup, for a caller that must keep the two apart. */
export function withCallsAsText(
  { system, messages, tools = [] }: Conversation,
  format: CallFormat,
  quote: (text: string) => string = (text) => text,
): Conversation {
  const { open, between, close, listsTools, marksResults } = format;
  const asText = (message: Message): Message => {
    const text = message.text && quote(message.text);
    if (message.role === "assistant") {
      const calls = (message.calls ?? []).map((call) => open + call.name + between + quote(call.arguments) + close);
      const gap = calls.length > 0 && /\S$/.test(message.text) ? "\n" : "";
      return { role: "assistant", text: text + gap + calls.join("\n") };
    }
    if (message.role === "user" || marksResults) return { ...message, text };
    return { role: "user", text: `<tool_response>\n${text}\n</tool_response>`, images: message.images };
  };
  const opening = [system, listsTools || tools.length === 0 ? "" : listOf(tools, format)].filter(Boolean).join("\n\n");
  return {
    system: opening && quote(opening),
    messages: alternating(messages.map(asText)),
    ...(listsTools && { tools }),
  };
}

/** Turns of one speaker in a row become one, as many templates demand. */
function alternating(messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (last?.role !== message.role || last.role === "tool") turns.push(message);
    else {
      const images = [last, message].flatMap((one) => (one.role === "assistant" ? [] : (one.images ?? [])));
      turns[turns.length - 1] = {
        ...last,
        text: `${last.text}\n\n${message.text}`,
        ...(images.length > 0 && { images }),
      };
    }
  }
  return turns;
}

export const signatureOf = ({ name, description, input }: ModelTool): string =>
  spacedJson({ name, description, parameters: input });

function listOf(tools: readonly ModelTool[], { open }: CallFormat): string {
  const opening = open.split(/\s/)[0];
  return [`You can call these tools. A call begins with ${opening}`, ...tools.map(signatureOf)].join("\n");
}
