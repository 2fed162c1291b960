import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/needs.ts";
import { opening } from "./samples.ts";

const built = (path: string) => JSON.stringify(pathToFileURL(join(ROOT, "dist", path)));

/** The arguments for a Node process that runs `body` with `journal`, `opening(id)` and `saying(id, seq, text)`. */
export const programOn = (path: string, driver: string, body: string) => [
  "--input-type=module",
  "--eval",
  `import { sqliteJournal } from ${built("journals/sqlite/index.js")};
  const library = () => import(${built("index.js")});
  const journal = sqliteJournal(${JSON.stringify(path)}, { driver: "${driver}" });
  const sample = ${JSON.stringify(opening(""))};
  const opening = (id) => ({ ...sample, summary: { ...sample.summary, id } });
  const saying = (id, seq, text) => ({ ...opening(id), events: [{ type: "message", seq, at: 1, text }] });
  ${body}`,
];

export function launch(command: string, args: string[]) {
  const child = spawn(command, args);
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = async () => {
    const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { out: out.trim(), err, code };
  };
  return { child, ended };
}
