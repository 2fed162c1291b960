import { cacheFolder } from "../../package/paths.ts";

/** `OWNER/NAME[@REVISION]`, then perhaps `:QUANTISATION` or `/PATH.gguf`. */
export interface Repository {
  name: string;
  revision?: string;
  quantisation?: string;
  file?: string;
}

const PART = String.raw`\w[\w.-]*`;
const REPOSITORY = new RegExp(
  `^(?:hf:)?(?<name>${PART}/${PART})(?:@(?<revision>${PART}))?` +
    String.raw`(?::(?<quantisation>\w+)|/(?<file>(?:${PART}/)*${PART}\.gguf))?$`,
);

export function parseRepository(id: string): Repository | undefined {
  const groups = REPOSITORY.exec(id)?.groups as Repository | undefined;
  // `models/mine.gguf` is a mistyped path, and its name is nothing to send to a hub.
  return groups && !/\.(gguf|safetensors)$/.test(groups.name) ? { ...groups } : undefined;
}

/** It exists only once the model in it is whole. */
export function repositoryFolder({ name, revision, quantisation, file }: Repository): string {
  const parts = [
    name,
    revision && `@${revision}`,
    quantisation && `+${quantisation.toUpperCase()}`,
    file && `/${file}`,
  ];
  return cacheFolder("models", parts.join("").replaceAll("/", "--"));
}
