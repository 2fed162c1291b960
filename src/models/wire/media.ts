import type { Image, Message } from "../../core/contracts/model.ts";

/** How each format begins, in base64. */
const SIGNATURES = Object.entries({
  iVBORw0KGg: "image/png",
  "/9j/": "image/jpeg",
  R0lGOD: "image/gif",
  UklGR: "image/webp",
});
const LEFT_OUT = "[An image is left out here, because the server refused it. Say so if the task needs it.]";
const NO_TEXT = "[It is left out here, because the server refused it. Say so if the task needs it.]";

export const hasImages = (message: Message): boolean => message.role !== "assistant" && Boolean(message.images?.length);
export const hasFiles = (message: Message): boolean => message.role === "user" && Boolean(message.files?.length);

/** Screenshot tools often call a PNG a JPEG, and servers refuse an image whose label is wrong. */
export function withTrueLabels(message: Message): Message {
  if (message.role === "assistant" || !message.images) return message;
  const labelled = ({ data, mediaType }: Image): Image => ({
    mediaType: SIGNATURES.find(([start]) => data.startsWith(start))?.[1] ?? mediaType,
    data,
  });
  return { ...message, images: message.images.map(labelled) };
}

/** The conversation without the images of `messages[from]` and later. The model reads that they are missing. */
export function withoutImages(messages: readonly Message[], from: number): Message[] {
  return messages.map((message, at) =>
    at >= from && hasImages(message)
      ? { ...message, text: `${message.text}\n${LEFT_OUT}`.trimStart(), images: undefined }
      : message,
  );
}

/** The conversation with the text of each PDF in its place. */
export function withFilesAsText(messages: readonly Message[]): Message[] {
  return messages.map((message) => {
    if (message.role !== "user" || !message.files) return message;
    const texts = message.files.map(({ name, text }) => `The attached file ${name}:\n${text || NO_TEXT}`);
    return { ...message, text: [...texts, message.text].join("\n\n"), files: undefined };
  });
}
