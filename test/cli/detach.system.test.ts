import { describe, expect, test } from "vitest";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { call, MAILER, setUp } from "./harness.ts";

const newDatabase = databases();

describe.skipIf(lacks("PostgreSQL", hasPostgres))("with a PostgreSQL journal", () => {
  test("a detached run pauses on a worker, a decision wakes it, and the password shows nowhere", async () => {
    const url = new URL(await newDatabase());
    url.password ||= "unused-password"; // A server that trusts loopback ignores it.
    const { cli, start, model, sent } = await setUp([call("send", { text: "hello" }), "Over."]);
    const journal = ["--journal", url.href];
    const refused = await cli(["run", "Send it", "--detach", "--no-aids", "--agent", MAILER, ...model, ...journal]);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("--no-aids would not reach them")]);
    const queued = await cli(["run", "Send it", "--detach", "--agent", MAILER, ...model, ...journal]);
    const id = queued.stdout.trim();
    expect((await cli(["runs", "--json", ...journal])).json()).toMatchObject([{ id, status: "queued" }]);

    start(["worker", "--agent", MAILER, ...model, ...journal]);
    const paused = await cli(["show", id, "--follow", ...journal]);
    expect(paused.stdout).toContain(`thoughtloop approve ${id}`);
    const approved = await cli(["approve", id, "--json", ...journal]);
    expect(approved.json().status).toBe("queued");
    expect((await cli(["show", id, "--follow", "--json", ...journal])).json().answer).toBe("Over.");
    expect(sent()).toBe("hello\n");

    const noDatabase = await cli(["runs", "--journal", `${url.href}_missing`]);
    expect(noDatabase.stderr).toMatch(/^error: .+\n$/);
    for (const { stdout, stderr } of [queued, paused, approved, noDatabase, await cli(["export", id, ...journal])]) {
      expect(stdout + stderr).not.toContain(`:${url.password}@`);
    }
  });
});
