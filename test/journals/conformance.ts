// What every journal must do. Each implementation and driver runs all of it.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Journal, RunFilter } from "../../src/core/contracts/journal.ts";
import type { Ending, RunEvent } from "../../src/core/record/events.ts";
import { coded, event, memory, opening, saying, seed, start, summary } from "./samples.ts";

/** Makes an empty store, and gives the way to open it. Each opening stands for another process. */
export type NewStore = () => Promise<() => Journal>;

const AWKWARD = "nul\0 lone\ud800 '; DROP TABLE runs; -- %_\\ ? $1 🙂 中文";
const soon = (check: () => void) => vi.waitFor(check, { timeout: 10_000, interval: 10 });

export function conformance(newStore: NewStore) {
  async function setUp() {
    const open = await newStore();
    const [journal, other] = [open(), open()];
    onTestFinished(async () => void (await Promise.all([journal.close(), other.close()])));
    return { journal, other };
  }
  describe("events", () => events(setUp));
  describe("leases", () => leases(setUp));
  describe("inbox and followers", () => inbox(setUp));
  describe("listing", () => listing(setUp));
  describe("deleting", () => deleting(setUp));
  describe("memories", () => memories(setUp));
}

type SetUp = () => Promise<{ journal: Journal; other: Journal }>;

function events(setUp: SetUp) {
  test("runs that are stored together have no owner, and are stored all or none", async ({ skip }) => {
    const { journal, other } = await setUp();
    if (!journal.createAll) return skip("it stores runs one by one");
    await journal.createAll([opening("a.1", { parentId: "a" }), opening("a")]);
    expect([await other.find("a"), await other.read("a.1")]).toEqual([{ ...summary("a"), owned: false }, [start]]);
    await expect(journal.createAll([opening("b"), opening("a")])).rejects.toMatchObject(coded("run-exists"));
    expect(await other.find("b")).toBeUndefined();
  });

  test("the first gives way to one in a higher format, in the same write", async () => {
    const { journal, other } = await setUp();
    const lease = await journal.create("a", opening("a"));
    const write = { ...saying("a", 2), start: { ...start, format: 2 } };
    await expect(lease.append({ ...write, events: saying("a", 9).events })).rejects.toMatchObject(coded("lease-lost"));
    expect(await other.read("a")).toEqual([start]);
    await lease.append(write);
    expect(await other.read("a")).toEqual([write.start, ...write.events]);
  });

  test("come back in order and exactly as written, with their blobs", async () => {
    const { journal, other } = await setUp();
    const lease = await journal.create("a", opening("a", { task: AWKWARD }));
    expect(await other.find("a")).toEqual({ ...summary("a", { task: AWKWARD }), owned: true });
    const write = { ...saying("a", 2, AWKWARD), blobs: new Map([["h", AWKWARD]]), sync: true };
    await lease.append(write);
    expect(JSON.stringify(await other.read("a"))).toBe(JSON.stringify([start, ...write.events]));
    expect(await other.read("a", 1)).toEqual(write.events);
    for (const late of [9, 1e20]) expect(await other.read("a", late)).toEqual([]);
    for (const early of [-1, 0.5, Number.NaN]) expect(await other.read("a", early)).toHaveLength(2);
    expect([await other.blob("h"), await other.blob(AWKWARD)]).toEqual([AWKWARD, undefined]);
  });

  test("a second run with one id is refused, and an unknown id is named", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "a");
    await expect(other.create("a", opening("a", { agent: "thief" }))).rejects.toMatchObject(coded("run-exists"));
    expect((await journal.find("a"))?.agent).toBe("clerk");
    for (const id of ["b", AWKWARD]) {
      expect(await journal.find(id)).toBeUndefined();
      const calls = [journal.read, journal.claim, journal.delete, () => journal.post(id, { type: "cancel" })];
      for (const call of calls) await expect(call.call(journal, id)).rejects.toMatchObject(coded("run-not-found"));
    }
  });

  test("a write that repeats or skips a seq stores nothing", async () => {
    const { journal } = await setUp();
    const lease = await journal.create("a", opening("a"));
    for (const seqs of [[1], [3], [2, 4], [2, 2]]) {
      const events = seqs.flatMap((seq) => saying("a", seq).events);
      const write = { events, summary: summary("a", { steps: 9 }), blobs: new Map([["h", "x"]]) };
      await expect(lease.append(write)).rejects.toMatchObject(coded("lease-lost"));
    }
    expect([await journal.read("a"), await journal.blob("h")]).toEqual([[start], undefined]);
    expect((await journal.find("a"))?.steps).toBe(0);
  });
}

function leases(setUp: SetUp) {
  test("a live owner keeps its run, and a former one cannot write or free it", async () => {
    const { journal, other } = await setUp();
    const first = await journal.create("a", opening("a"));
    for (const rival of [journal, other]) await expect(rival.claim("a")).rejects.toMatchObject(coded("run-owned"));
    await first.release();
    expect((await other.find("a"))?.owned).toBe(false);
    await expect(first.append(saying("a", 2))).rejects.toMatchObject(coded("lease-lost"));
    const second = await other.claim("a");
    await expect(first.append(saying("a", 2))).rejects.toMatchObject(coded("lease-lost"));
    await first.release();
    await second.append(saying("a", 2));
    expect((await journal.list())[0]?.owned).toBe(true);
  });

  test("of many who claim or create at once, one wins", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "a");
    const rivals = [journal, other, journal, other];
    const claims = await Promise.allSettled(rivals.map((rival) => rival.claim("a")));
    const creations = await Promise.allSettled(rivals.map((rival) => rival.create("b", opening("b"))));
    const codes = (all: typeof claims) =>
      all.map((one) => (one.status === "rejected" ? one.reason.code : "won")).sort();
    expect(codes(claims)).toEqual(["run-owned", "run-owned", "run-owned", "won"]);
    expect(codes(creations)).toEqual(["run-exists", "run-exists", "run-exists", "won"]);
  });

  test("a follower who sees a run pause can claim it", async () => {
    const { journal, other } = await setUp();
    const lease = await journal.create("a", opening("a"));
    let claim: Promise<unknown> | undefined;
    const stop = journal.watch("a", async () => {
      if ((await journal.find("a"))?.status === "paused") claim ??= other.claim("a");
    });
    await lease.append({ ...saying("a", 2), summary: summary("a", { status: "paused" }) });
    for (let turn = 0; turn < 20; turn++) await undefined; // The loop unwinding.
    await lease.release();
    await soon(() => expect(claim).toBeDefined());
    await claim;
    stop();
  });

  test("closing a journal frees its runs", async () => {
    const { journal, other } = await setUp();
    const lease = await journal.create("a", opening("a"));
    await journal.close();
    await lease.release();
    await (await other.claim("a")).append(saying("a", 2));
    expect(await other.read("a")).toHaveLength(2);
  });
}

function inbox(setUp: SetUp) {
  test("each letter is given once, in order, and stays until a write accounts for it", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "a");
    await seed(journal, "b");
    await other.post("a", { type: "steer", text: AWKWARD });
    await other.post("b", { type: "cancel" });
    const lease = await journal.claim("a");
    const deliver = vi.fn();
    lease.onLetter(deliver);
    expect(deliver.mock.calls).toEqual([[{ type: "steer", text: AWKWARD }, expect.any(Number)]]);
    await lease.append({ ...saying("a", 2), letterIds: [deliver.mock.calls[0]?.[1]] });
    await other.post("a", { type: "steer", text: "Two." });
    await journal.post("a", { type: "cancel", by: "ann" });
    const later = [
      { type: "steer", text: "Two." },
      { type: "cancel", by: "ann" },
    ];
    await soon(() => expect(deliver.mock.calls.slice(1).map(([letter]) => letter)).toEqual(later));
    await lease.release();

    const next = vi.fn();
    (await other.claim("a")).onLetter(next);
    expect(next.mock.calls).toEqual(deliver.mock.calls.slice(1));
  });

  test("followers hear of appends from anywhere, until they stop", async () => {
    const { journal, other } = await setUp();
    const seen = [0, 0];
    const stops = [journal, other].map((follower, index) =>
      follower.watch("a", () => void follower.read("a").then((all) => seen.splice(index, 1, all.length), String)),
    );
    const stopped = vi.fn();
    other.watch("a", stopped)();
    const lease = await journal.create("a", opening("a"));
    await soon(() => expect(seen).toEqual([1, 1]));
    await lease.append(saying("a", 2));
    await soon(() => expect(seen).toEqual([2, 2]));
    expect(stopped).not.toHaveBeenCalled();
    for (const stop of stops) stop();
  });
}

function listing(setUp: SetUp) {
  test("filters, newest first", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "ab", { startedAt: 1, status: "done", model: "m:1", task: "Visit ÉCOLE, 100% sure" });
    await seed(journal, "a_", { startedAt: 3, agent: "cook", group: "g", task: AWKWARD });
    await seed(journal, "c", { startedAt: 2 });
    await seed(journal, "kid", { startedAt: 4, parentId: "c", group: "g" });
    await (await journal.claim("c")).append({
      ...saying("c", 2),
      summary: summary("c", { startedAt: 2, status: "paused", model: "m:2" }),
    });
    const cases: [RunFilter, string[]][] = [
      [{}, ["a_", "c", "ab"]],
      [{ status: "paused" }, ["c"]],
      [{ status: "running" }, ["a_"]],
      [{ agent: "cook" }, ["a_"]],
      [{ model: "m:2" }, ["c"]],
      [{ group: "g" }, ["kid", "a_"]],
      [{ parentId: "c" }, ["kid"]],
      [{ idPrefix: "a" }, ["a_", "ab"]],
      [{ idPrefix: "a_" }, ["a_"]],
      [{ idPrefix: "A" }, []],
      [{ search: "école" }, ["ab"]],
      [{ search: "0% s" }, ["ab"]],
      [{ search: "%_\\" }, ["a_"]],
      [{ search: AWKWARD }, ["a_"]],
      [{ startedAfter: 1, startedBefore: 3 }, ["c"]],
      [{ limit: 1, status: undefined }, ["a_"]],
      [{ limit: Infinity, agent: "clerk" }, ["c", "ab"]],
    ];
    for (const [filter, ids] of cases) {
      expect(
        (await other.list(filter)).map((run) => run.id),
        JSON.stringify(filter),
      ).toEqual(ids);
    }
  });

  test("finds words anywhere in tasks, messages, answers and errors, until the run is deleted", async () => {
    const { journal, other } = await setUp();
    const ended = (seq: number, ending: Ending) => event(seq, { type: "end", ending });
    const store = async (id: string, task: string, ...later: RunEvent[]) => {
      const lease = await journal.create(id, { ...opening(id), events: [{ ...start, task } as RunEvent] });
      await lease.append({ events: later, summary: summary(id) });
      await lease.release();
    };
    await store(
      "long",
      `${"Read on. ".repeat(9000)}Refund INV-2041\nto the Café in 北京市.`,
      ended(2, { status: "done", answer: { sum: "€12.50" }, verified: false }),
      event(3, { type: "message", text: `And the deposit? ${AWKWARD}` }),
    );
    await store(
      "failed",
      "Refund the rest.",
      event(2, { type: "observation", callId: "c", observation: { text: "zebra" } }),
      ended(3, { status: "failed", report: "", error: { code: "quota", message: "The credit is spent." } }),
    );
    const found = async (search: string) => (await other.list({ search })).map((run) => run.id).join();
    const cases = {
      refund: "failed,long",
      "  inv-2041   REFUND ": "long",
      "cafe 北京 12.50 deposit": "long",
      "spent quota refund": "failed",
      "spent deposit": "",
      zebra: "",
      " ": "failed,long",
      [Array.from({ length: 3000 }, (_, n) => n).join(" ")]: "",
    };
    for (const [search, ids] of Object.entries(cases)) expect(await found(search), search.slice(0, 40)).toBe(ids);
    await journal.delete("failed");
    await seed(journal, "next");
    expect(await found("quota")).toBe("");
  });

  test("gives the values to filter by, and the letters that wait", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "a", { model: "m:1", group: "g" });
    await seed(journal, "b", { model: "m:1" });
    await seed(journal, "c");
    await seed(journal, "kid", { agent: "cook", model: "m:2", parentId: "a" });
    expect(await other.choices?.()).toEqual({ agent: ["clerk"], model: ["m:1"], group: ["g"] });

    const letters = [{ type: "steer", text: AWKWARD }, { type: "cancel" }] as const;
    for (const letter of letters) await journal.post("a", letter);
    expect([await other.letters?.("a"), await other.letters?.("b")]).toEqual([letters, []]);
    const lease = await journal.claim("a");
    const letterIds: number[] = [];
    lease.onLetter((_, id) => letterIds.push(id));
    await lease.append({ ...saying("a", 2), letterIds: letterIds.slice(0, 1) });
    expect(await other.letters?.("a")).toEqual([letters[1]]);
  });

  test("pages lose and repeat nothing, also among runs of one instant", async () => {
    const { journal } = await setUp();
    const ids = Array.from({ length: 53 }, (_, index) => `run-${index}`);
    for (const id of ids) await seed(journal, id);
    const first = await journal.list();
    const second = await journal.list({ cursor: first.at(-1)?.id });
    expect(first).toHaveLength(50);
    expect([...first, ...second].map((run) => run.id)).toEqual(ids.toReversed());
  });
}

function deleting(setUp: SetUp) {
  const showing = (id: string, whole: string, blobs?: Map<string, string>) => ({
    events: [start, event(2, { type: "observation", callId: "c", observation: { text: "…", whole } })],
    summary: summary(id),
    blobs,
  });

  test("takes descendants, letters and unshared blobs, and nothing else", async () => {
    const { journal, other } = await setUp();
    const blobs = new Map(Object.entries({ shared: "1", own: "2" }));
    await (await journal.create("fork", opening("fork"))).release();
    await (await journal.create("a", showing("a", "shared", blobs))).release();
    await (await journal.claim("fork")).append({
      ...showing("fork", "shared"),
      events: showing("", "shared").events.slice(1),
    });
    await seed(journal, "kid", { parentId: "a" });
    await seed(journal, "grandchild", { parentId: "kid" });
    await journal.post("a", { type: "cancel" });
    await other.delete("a");
    const found = await Promise.all(["a", "kid", "grandchild", "fork"].map((id) => journal.find(id)));
    expect(found.map((run) => run?.id)).toEqual([undefined, undefined, undefined, "fork"]);
    expect([await journal.blob("shared"), await journal.blob("own")]).toEqual(["1", undefined]);

    await seed(journal, "a");
    const deliver = vi.fn();
    (await journal.claim("a")).onLetter(deliver);
    expect([await journal.read("a"), deliver.mock.calls]).toEqual([[start], []]);
  });

  test("is refused while a child is owned", async () => {
    const { journal, other } = await setUp();
    await seed(journal, "a");
    await journal.create("kid", opening("kid", { parentId: "a" }));
    await expect(other.delete("a")).rejects.toMatchObject(coded("run-owned"));
    expect(await other.read("a")).toEqual([start]);
  });
}

function memories(setUp: SetUp) {
  test("are ranked by their rarer words, in any script", async () => {
    const { journal, other } = await setUp();
    const texts = ["The order is late", "The zebra is late", "The order is paid", "Café in Đà Nẵng", "我喜欢绿茶"];
    for (const [index, text] of texts.entries()) await journal.memories.put(memory(`m${index}`, text, { at: index }));
    const search = async (query: string, limit = 9) =>
      (await other.memories.search("ann", query, limit)).map((found) => found.id);
    expect(await search("zebra order")).toEqual(["m1", "m2", "m0"]);
    expect(await search("is the ORDER late?", 1)).toEqual(["m0"]);
    expect([await search("cafe da nang"), await search("绿茶")]).toEqual([["m3"], ["m4"]]);
    for (const query of ["", '" * NEAR( -', "unicorn", "x".repeat(9000)]) expect(await search(query)).toEqual([]);
  });

  test("are listed, corrected and deleted", async () => {
    const { memories } = (await setUp()).journal;
    const older = memory("a", "Likes tea", { kind: "preference", runId: "r", at: 1 });
    const newer = memory(AWKWARD, AWKWARD, { at: 2 });
    await memories.put(newer);
    await memories.put(older);
    expect(await memories.list("ann")).toEqual([newer, older]);
    expect(await memories.list("ann", { kind: "preference" })).toEqual([older]);
    expect(await memories.list("ann", { limit: 1 })).toEqual([newer]);
    await memories.put({ ...older, text: "Likes coffee" });
    expect((await memories.get("ann", "a"))?.text).toBe("Likes coffee");
    expect(await memories.search("ann", "tea", 9)).toEqual([]);
    expect([await memories.delete("ann", "a"), await memories.delete("ann", "a")]).toEqual([true, false]);
    expect(await memories.search("ann", "coffee", 9)).toEqual([]);
  });

  test("never cross users, however alike their names", async () => {
    const { memories } = (await setUp()).journal;
    const users = ["ann", "Ann", "ann ", "ann\0", "ann\ud800", "ann\ufffd", "%", ""];
    for (const user of users) await memories.put(memory("a", "The secret", { user }));
    for (const user of users) {
      const own = [memory("a", "The secret", { user })];
      expect([await memories.search(user, "secret", 9), await memories.list(user)]).toEqual([own, own]);
      expect(await memories.delete(user, "a")).toBe(true);
      expect(await memories.get(user, "a")).toBeUndefined();
    }
  });
}
