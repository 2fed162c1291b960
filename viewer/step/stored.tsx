// What the journal keeps beside the events, read only when it is shown.
import type { ComponentChildren, JSX } from "preact";
import type { StoredAttachment } from "../../src/core/record/events.ts";
import { formatBytes, formatNumber } from "../../src/text/format.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { source } from "../data/source.ts";
import { useLoad } from "../data/use-load.ts";
import { save } from "../save.ts";
import { Fold } from "../ui/controls.tsx";
import { Await } from "../ui/states.tsx";
import { Picture, Text } from "../ui/text.tsx";

export function Stored({
  hash,
  children,
}: {
  hash: string;
  children: (content: string) => ComponentChildren;
}): JSX.Element {
  return <Await loaded={useLoad(() => source.blob(hash), [hash])}>{children}</Await>;
}

export function Attachments({ files = [], find }: { files?: StoredAttachment[]; find?: string }): JSX.Element {
  return (
    <>
      {files.map((file) => (
        <Attachment file={file} find={find} />
      ))}
    </>
  );
}

function Attachment({ file, find }: { file: StoredAttachment; find?: string }): JSX.Element {
  const { name = "Attachment", mediaType, bytes, hash, text } = file;
  const isImage = mediaType.startsWith("image/");
  const summary = (
    <>
      <span class="file-name">{revealHidden(name)}</span>
      <span class="hint">{bytes < 1000 ? `${formatNumber(bytes)} bytes` : formatBytes(bytes)}</span>
    </>
  );
  const download = (data: string) => save(new Blob([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))]), name);
  return (
    <Fold class="attachment" open={isImage || find !== undefined} summary={summary}>
      {isImage && <Stored hash={hash}>{(data) => <Picture mediaType={mediaType} data={data} alt={name} />}</Stored>}
      {!isImage && text?.hash !== hash && (
        <Stored hash={hash}>
          {(data) => (
            <button type="button" onClick={() => download(data)}>
              Download
            </button>
          )}
        </Stored>
      )}
      {text && <Stored hash={text.hash}>{(content) => <Text text={content} mono find={find} />}</Stored>}
    </Fold>
  );
}
