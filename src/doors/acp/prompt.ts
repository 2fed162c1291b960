import { basename, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { ThoughtloopError } from "../../core/errors.ts";
import { isInside } from "../../workspace/copy/disk.ts";
import type { Message } from "../conversation/turns.ts";

/** A file that the user mentions is named in the text. What the editor sends of it is attached. */
export function userMessageOf(blocks: readonly ContentBlock[], folder: string): Message {
  const attachments: Message["attachments"] = [];
  const words = blocks.flatMap((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return nameOf(block.uri, folder);
    if (block.type === "resource") {
      const { resource } = block;
      const [data, mediaType] =
        "text" in resource
          ? [Buffer.from(resource.text), "text/plain"]
          : [Buffer.from(resource.blob, "base64"), resource.mimeType ?? "application/octet-stream"];
      const name = nameOf(resource.uri, folder);
      if (data.length > 0) attachments.push({ data, mediaType, name });
      return name;
    }
    if (block.type !== "image")
      throw new ThoughtloopError(
        "invalid-attachment",
        `A prompt cannot hold ${block.type}. Send text, images or files.`,
      );
    const name = block.uri ? basename(block.uri) : undefined;
    attachments.push({ data: Buffer.from(block.data, "base64"), mediaType: block.mimeType, name });
    return [];
  });
  const text = words.reduce((all, word) => all + (/\S$/.test(all) && /^\S/.test(word) ? " " : "") + word, "");
  return { text: text.trim() || attachments.length === 0 ? text : "See the attached image.", attachments };
}

/** The agent works in a copy, where only a path within the project leads to the file. */
function nameOf(uri: string, folder: string): string {
  const url = URL.parse(uri);
  if (url?.protocol !== "file:" || url.host) return uri;
  const path = fileURLToPath(url);
  return isInside(resolve(folder), path) ? (relative(folder, path) || ".") + url.hash : uri;
}
