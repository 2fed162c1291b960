import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CLI, tempFolder } from "../support/needs.ts";
import { TOKEN } from "./client.ts";

const AGENT = `import { scriptedModel } from "thoughtloop/testing";
export default { model: scriptedModel(({ messages }) => "Turn " + (messages.length + 1) / 2) };`;

function commandsIn(folder) {
  return (args, env = {}) => {
    const home = { THOUGHTLOOP_HOME: folder, THOUGHTLOOP_CACHE: folder };
    const child = spawn(process.execPath, [CLI, ...args, "--journal", "my runs.db", "--json"], {
      cwd: folder,
      env: { ...home, ...env },
    });
    onTestFinished(() => child.kill());
    return child;
  };
}

const greeting = async (child) => JSON.parse((await once(child.stdout, "data"))[0]);

test("serve runs an agent file; view and resume reach the same run", async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "agent.mjs"), AGENT);
  const start = commandsIn(folder);
  const serve = start(["serve", "--agent", "agent.mjs", "--port", "0"], { THOUGHTLOOP_TOKEN: TOKEN });
  const { url, ...rest } = await greeting(serve);
  expect(rest).toEqual({});
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  await fetch(`${url}/api/runs`, { method: "POST", headers, body: JSON.stringify({ task: "Count.", id: "counted" }) });
  expect((await (await fetch(`${url}/api/runs/counted?waitMs=30000`, { headers })).json()).result.answer).toBe(
    "Turn 1",
  );
  serve.kill("SIGINT");
  expect(await once(serve, "exit")).toEqual([0, null]);

  const view = await greeting(start(["view", "cou", "--port", "0"]));
  expect(view.link).toBe(`${view.url}/#/runs/counted?token=${view.token}`);
  const info = await fetch(`${view.url}/api/info`, { headers: { authorization: `Bearer ${view.token}` } });
  expect(await info.json()).toEqual({ journalFlag: "--journal 'my runs.db'" });
  expect(JSON.parse(await text(start(["resume", "counted", "--message", "Again."]).stdout)).answer).toBe("Turn 2");
});
