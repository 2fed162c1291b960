// A real full disk and a real read-only one, which bubblewrap gives to root and to others alike.
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacks, program, ROOT, tempFolder } from "../support/needs.ts";
import { DRIVERS } from "./drivers.ts";
import { launch, programOn } from "./program.ts";

const mounting = (mount: string[], args: string[]) =>
  launch("bwrap", ["--dev-bind", "/", "/", "--die-with-parent", ...mount, process.execPath, ...args]).ended();

describe.skipIf(lacks("bubblewrap", program("bwrap"))).each(DRIVERS)("through %s", (driver) => {
  test("on a full disk no effect happens, and the run goes on once there is room", async () => {
    const folder = tempFolder();
    const filler = JSON.stringify(join(folder, "filler"));
    const body = `
      import { rmSync, writeFileSync } from "node:fs";
      const { createAgent, tool } = await library();
      let effects = 0;
      const pay = tool({ description: "Pay.", input: { type: "object" }, risk: "reversible", run: () => ++effects });
      const call = { text: "", stop: "end", calls: [{ name: "pay", arguments: "{}" }] };
      const model = { spec: "scripted:pay", generate: async () => (effects ? { text: "Paid.", stop: "end" } : call) };
      let isFilled = false;
      const fill = { name: "fill", beforeAction() {
        try { if (!isFilled) writeFileSync(${filler}, Buffer.alloc(4e6)); } catch { isFilled = true; }
      } };
      const agent = createAgent({ model, tools: { pay }, plugins: [fill], journal });
      const { code } = await agent.run("Pay.", { id: "a" }).catch((error) => error);
      const whileFull = [code, effects, (await journal.read("a")).at(-1).type];
      rmSync(${filler});
      console.log(...whileFull, (await agent.resume("a")).status, effects);`;
    const mount = ["--size", "2097152", "--tmpfs", folder];
    const outcome = await mounting(mount, programOn(join(folder, "runs.db"), driver, body));
    expect(outcome).toEqual({ out: "journal-full 0 step done 1", err: "", code: 0 });
  });

  test.each([
    [
      "appends",
      `const lease = await journal.create(id, opening(id));
      await lease.append(said).finally(() => lease.release());`,
    ],
    ["imports", "await journal.createAll([{ ...said, events: [...opening(id).events, ...said.events] }]);"],
  ])("a journal whose %s have filled the disk can delete, and then write", async (_, store) => {
    const folder = tempFolder();
    const body = `
      const add = async (id) => {
        const said = saying(id, 2, "x".repeat(60_000));
        ${store}
      };
      let [n, code] = [0];
      while (!code) await add("r" + n++).catch((error) => (code = error.code));
      for (const id of ["r0", "r1", "r2", "r3"]) await journal.delete(id);
      await add("last");
      console.log(code, n > 10, (await journal.read("last")).length);`;
    const outcome = await mounting(
      ["--size", "2097152", "--tmpfs", folder],
      programOn(join(folder, "runs.db"), driver, body),
    );
    expect(outcome).toEqual({ out: "journal-full true 2", err: "", code: 0 });
  });

  test.each([
    ["alone", true],
    ["with the files beside it", false],
  ])("on a full disk a journal %s can be read, and deleting makes room", async (_, isAlone) => {
    const [folder, source] = [tempFolder(), tempFolder()];
    const make = `for (const id of ["a", "b"]) {
      const lease = await journal.create(id, opening(id));
      await lease.append(saying(id, 2, "x".repeat(300_000)));
      await lease.release();
    }`;
    await launch(process.execPath, programOn(join(source, "runs.db"), driver, make)).ended();
    const body = `
      import { cpSync, writeFileSync } from "node:fs";
      const [source, folder] = ${JSON.stringify([source, folder])};
      cpSync(source, folder, { recursive: true, filter: (path) => !${isAlone} || !/-(wal|shm)$/.test(path) });
      try { writeFileSync(folder + "/filler", Buffer.alloc(4e6)); } catch {}
      const ids = async () => (await journal.list()).map(({ id }) => id).sort().join();
      const create = () => journal.create("c", opening("c")).then(() => "created", ({ code }) => code);
      const whileFull = [await ids(), (await journal.read("a")).length, await create()];
      await journal.delete("a");
      console.log(...whileFull, await create(), await ids(), (await journal.read("b"))[1].text.length);`;
    const outcome = await mounting(
      ["--size", "2097152", "--tmpfs", folder],
      programOn(join(folder, "runs.db"), driver, body),
    );
    expect(outcome).toEqual({ out: "a,b 2 journal-full created b,c 300000", err: "", code: 0 });
  });

  test.each([
    ["after an exit", ""],
    ["after a kill", `process.kill(process.pid, "SIGKILL")`],
    [
      "copied alone",
      `const { rmSync } = await import("node:fs"); await journal.close();
      for (const end of ["-wal", "-shm"]) rmSync(PATH + end, { force: true });`,
    ],
  ])("a read-only journal can be read, and refuses writes: %s", async (_, ending) => {
    const path = join(tempFolder(), "runs ?#.db");
    const make = `await journal.create("a", opening("a")); ${ending.replace("PATH", JSON.stringify(path))}`;
    await launch(process.execPath, programOn(path, driver, make)).ended();
    const before = readFileSync(path);
    const body = `console.log((await journal.read("a")).length, await journal.claim("a").catch(({ code }) => code))`;
    const outcome = await mounting(["--ro-bind", dirname(path), dirname(path)], programOn(path, driver, body));
    expect(outcome).toEqual({ out: "1 journal-read-only", err: "", code: 0 });
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  test("a read-only journal of an earlier version can be read and searched", async () => {
    const path = join(tempFolder(), "runs.db");
    copyFileSync(join(ROOT, "test/journals/fixtures/format-1/journal.db"), path);
    const body = `console.log((await journal.list()).length, (await journal.list({ search: "paid now" }))[0].id)`;
    const outcome = await mounting(["--ro-bind", dirname(path), dirname(path)], programOn(path, driver, body));
    expect(outcome).toEqual({ out: "3 fork", err: "", code: 0 });
  });

  test("a new journal on a read-only disk is refused", async () => {
    const path = join(tempFolder(), "runs.db");
    const body = "console.log(await journal.list().catch(({ code }) => code))";
    const outcome = await mounting(["--ro-bind", dirname(path), dirname(path)], programOn(path, driver, body));
    expect([outcome.out, existsSync(path)]).toEqual(["journal-read-only", false]);
  });
});
