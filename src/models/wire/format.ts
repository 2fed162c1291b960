import type { FilePart, Image, Message, ModelRequest } from "../../core/contracts/model.ts";
import type { Json } from "../../core/json.ts";
import type { Draft } from "./draft.ts";

/** `grammar` is for llama-server, in its GBNF. `limit` is the most tokens of one part of a reply. */
export type WireRequest = ModelRequest & { grammar?: string; limit?: number };

/** All that differs between one provider's API and another's. */
export interface WireFormat {
  /** Under the base address. */
  path: string;
  /** The field of the body that holds the conversation. */
  listName: string;
  /** The entries for `messages[from]` and later. They must not depend on where earlier calls stopped. */
  entries(messages: readonly Message[], from: number, system: string): object[];
  /** The rest of the body. It never forces a tool choice, since current models refuse that. */
  fields(request: Omit<WireRequest, "messages">): Record<string, unknown>;
  headers?(request: ModelRequest): Record<string, string>;
  /** Fields that can be left out for a server that refuses them by name. */
  optional: readonly string[];
  /** Changes what is sent, if the server's error says how. Must return true only a few times in all. */
  learn?(errorText: string): boolean;
  reader(draft: Draft): Reader;
}

/** Fills a draft from parsed JSON. Both methods throw a `ServerFault` for an error in the body. */
export interface Reader {
  /** Returns true at the last event. */
  event(data: unknown): boolean;
  whole(data: unknown): void;
  /** Called once the reply is complete. Returns what the provider needs back. */
  close(): Json | undefined;
}

export const dataUrl = ({ mediaType, data }: Image): string => `data:${mediaType};base64,${data}`;

/** As both of OpenAI's APIs take a PDF. They judge its type by the name's ending too. */
export const inlineFile = (file: FilePart): { filename: string; file_data: string } => ({
  filename: file.name.replace(/(\.pdf)?$/i, ".pdf"),
  file_data: dataUrl(file),
});

/** Opens the user message that carries images, where a tool result cannot. */
export const IMAGES_FOLLOW = "The images from the tool results above:";
