import type { JSX } from "preact";
import { revealHidden } from "../../src/text/visible.ts";
import { source } from "../data/source.ts";
import { useLoad } from "../data/use-load.ts";
import { Fold } from "../ui/controls.tsx";
import { Await, Empty } from "../ui/states.tsx";

interface Row {
  kind: "added" | "removed" | "same" | "about";
  text: string;
  before?: number;
  after?: number;
}

function parseDiff(diff: string): { name: string; rows: Row[] }[] {
  return diff
    .split(/^(?=diff --git )/m)
    .filter((part) => part.trim())
    .map((part) => {
      const [head = "", ...lines] = part.replace(/\n$/, "").split("\n");
      const rows: Row[] = [];
      let at: { before: number; after: number } | undefined;
      for (const line of lines) {
        const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
        if (hunk) at = { before: Number(hunk[1]), after: Number(hunk[2]) };
        if (!at && /^(index|---|\+\+\+) /.test(line)) continue;
        if (hunk || !at || line[0] === "\\") rows.push({ kind: "about", text: line });
        else if (line[0] === "+") rows.push({ kind: "added", text: line, after: at.after++ });
        else if (line[0] === "-") rows.push({ kind: "removed", text: line, before: at.before++ });
        else rows.push({ kind: "same", text: line, before: at.before++, after: at.after++ });
      }
      return { name: /^diff --git a\/(.*) b\/\1$/.exec(head)?.[1] ?? head.replace("diff --git ", ""), rows };
    });
}

export function Diff({ id, version }: { id: string; version: unknown }): JSX.Element {
  const loaded = useLoad(async () => parseDiff(await source.diff(id)), [version]);
  return (
    <Await loaded={loaded}>
      {(files) => (
        <>
          {files.length === 0 && <Empty icon="file" title="The working copy has no changes" />}
          {files.map((file) => (
            <FileDiff key={file.name} {...file} />
          ))}
        </>
      )}
    </Await>
  );
}

function FileDiff({ name, rows }: { name: string; rows: Row[] }): JSX.Element {
  const total = (kind: Row["kind"]) => rows.filter((row) => row.kind === kind).length;
  const summary = (
    <>
      <code>{revealHidden(name)}</code>
      <span class="tag good end">+{total("added")}</span>
      <span class="tag bad">−{total("removed")}</span>
    </>
  );
  return (
    <Fold class="card diff" open={rows.length < 500} summary={summary}>
      {rows.map(({ kind, text, before, after }) => (
        <div class={`diff-row ${kind}`}>
          <span>{before}</span>
          <span>{after}</span>
          <code>{revealHidden(text.replace(/\r$/, ""))}</code>
        </div>
      ))}
    </Fold>
  );
}
