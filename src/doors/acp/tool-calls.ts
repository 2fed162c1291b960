// A call as an editor draws it.

import { resolve } from "node:path";
import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { clip, isObject } from "../../core/json.ts";
import type { Call } from "../../core/record/events.ts";
import { fenced } from "../../text/fence.ts";
import { revealHidden } from "../../text/visible.ts";
import { NO_RESULT, shortCall } from "../conversation/asking.ts";
import type { Reader } from "../conversation/reader.ts";
import type { CallItem } from "../conversation/turns.ts";
import { diffsOfCall } from "./diffs.ts";

const KINDS = new Map<string, ToolKind>([
  ["read_file", "read"],
  ["list_files", "search"],
  ["search_files", "search"],
  ["edit_file", "edit"],
  ["write_file", "edit"],
  ["replace_definitions", "edit"],
  ["delete_file", "delete"],
  ["run_command", "execute"],
  ["run_tests", "execute"],
  ["fetch_url", "fetch"],
  ["web_search", "search"],
]);

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } });

/** The call before it has run, with the change that its input asks for. */
export function announced({ callId, tool, input }: Call, folder: string): ToolCall & { content: ToolCallContent[] } {
  const kind = KINDS.get(tool) ?? "other";
  const fields = isObject(input) && kind !== "other" ? input : {};
  const path = typeof fields.path === "string" ? resolve(folder, fields.path) : undefined;
  const subject = fields.command ?? fields.text ?? fields.path;
  const [oldText, newText] = [fields.old, fields.new ?? fields.content];
  return {
    toolCallId: callId,
    name: tool,
    title: typeof subject === "string" ? revealHidden(clip(`${tool} ${subject}`, 200)) : shortCall({ tool, input }),
    kind,
    rawInput: input,
    ...(path && { locations: [{ path }] }),
    content:
      path && kind === "edit" && typeof newText === "string"
        ? [{ type: "diff", path, oldText: typeof oldText === "string" ? oldText : null, newText }]
        : [],
  };
}

export async function outcome(reader: Reader, { action, state }: CallItem, folder: string): Promise<Partial<ToolCall>> {
  const { observation } = action;
  if (!observation) return { content: [textContent(NO_RESULT)] };
  const diffs = diffsOfCall(state, action.callId) ?? (observation.error ? [] : announced(action, folder).content);
  const images = await Promise.all(
    (observation.images ?? []).map(async ({ mediaType, hash }): Promise<ToolCallContent> => {
      return {
        type: "content",
        content: { type: "image", mimeType: mediaType, data: (await reader.blob(hash)) ?? "" },
      };
    }),
  );
  return { content: [...diffs, textContent(fenced(observation.text)), ...images], rawOutput: observation.text };
}
