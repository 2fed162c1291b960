// How a user's files reach a model. That is settled for each request, since the model may have changed since they came.

import type { Journal } from "../contracts/journal.ts";
import type { FilePart, Image, Message, ModelInfo } from "../contracts/model.ts";
import type { StoredAttachment } from "../record/events.ts";
import type { State } from "../record/state.ts";

export const PDF = "application/pdf";

/** Nothing if the model can take the file in no form. */
export function formOf(file: StoredAttachment, { takes }: ModelInfo): "image" | "file" | "text" | undefined {
  if (file.mediaType === PDF && takes?.pdf) return "file";
  if (file.text) return "text";
  return file.mediaType.startsWith("image/") && takes?.images !== false ? "image" : undefined;
}

export const attachmentsIn = ({ history }: State): StoredAttachment[] =>
  history.flatMap((entry) => (entry.type === "user" && entry.attachments) || []);

/** For the guards, which take what a user's file says as said by the user. */
export async function loadAttachedTexts(state: State, journal: Pick<Journal, "blob">): Promise<void> {
  // No earlier format has attachments, and this spares a long conversation the search.
  if (state.start.format < 2) return;
  for (const { text } of attachmentsIn(state)) {
    if (text && !state.attachedTexts.has(text.hash))
      state.attachedTexts.set(text.hash, (await journal.blob(text.hash)) ?? "");
  }
}

export async function userMessage(
  said: string,
  attachments: readonly StoredAttachment[],
  info: ModelInfo,
  journal: Pick<Journal, "blob">,
): Promise<Message> {
  const load = async (hash = ""): Promise<string> => (await journal.blob(hash)) ?? "";
  const texts: string[] = [];
  const images: Image[] = [];
  const files: FilePart[] = [];
  for (const [index, file] of attachments.entries()) {
    const { mediaType, hash, name = `attachment-${index + 1}${mediaType === PDF ? ".pdf" : ""}` } = file;
    const form = formOf(file, info);
    if (form === "image") images.push({ mediaType, data: await load(hash) });
    else if (form === "file")
      files.push({ mediaType, data: await load(hash), name, text: file.text && (await load(file.text.hash)) });
    else if (form === "text")
      texts.push(`<attachment name=${JSON.stringify(name)}>\n${await load(file.text?.hash)}\n</attachment>`);
    else texts.push(`[The user attached ${JSON.stringify(name)}, which you cannot read. Say so if the task needs it.]`);
  }
  const text = [...texts, said].join("\n\n");
  return { role: "user", text, ...(images.length > 0 && { images }), ...(files.length > 0 && { files }) };
}
