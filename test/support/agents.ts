import { expect, vi } from "vitest";
import { type Journal, memoryJournal, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";

export const textInput = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

/** A tool that notes each `text` it is given in `ran`. */
export function noting(risk, more = {}) {
  const ran: string[] = [];
  const run = ({ text }) => {
    ran.push(text);
    return `saw ${text}`;
  };
  return { ran, tool: tool({ description: "Takes a text.", input: textInput, risk, run, ...more }) };
}

/** Scripted replies. */
export const call = (name, text) => ({ text: `I will use ${name}.`, calls: [{ name, input: { text } }] });
export const finish = (answer) => ({ calls: [{ name: "finish", input: { answer } }] });

export const taskOf = (request) => request.messages.find((message) => message.role === "user").text;
export const stepsIn = ({ messages, examples }) =>
  messages.slice(examples).filter(({ role }) => role === "assistant").length;
export const sent = (request) => JSON.stringify([request.system, request.messages]);

/** A scripted model that goes by the history alone, so that a request can be repeated. */
export const following = (replies, info?) => scriptedModel((request) => replies[stepsIn(request)] ?? "Done.", info);

/** Moves the date on, and no timer. `vi.useRealTimers()` puts it back. */
export const passTime = (ms) => void vi.setSystemTime(Date.now() + ms);

/** A journal that takes `writes` writes and then refuses all others, as if the process had died there. */
function dyingAfter(journal: Journal, writes: number): Journal {
  let left = writes;
  const alive = () => {
    if (left-- <= 0) throw new Error("the process died");
  };
  const guard = (lease) => ({
    onLetter: (deliver) => lease.onLetter(deliver),
    release: () => lease.release(),
    append: async (write) => alive() ?? lease.append(write),
  });
  const overrides = {
    create: async (id, write) => alive() ?? guard(await journal.create(id, write)),
    claim: async (id) => guard(await journal.claim(id)),
  };
  return new Proxy(journal, { get: (target, key) => overrides[key] ?? target[key]?.bind?.(target) ?? target[key] });
}

/**
 * Runs `task` once for each journal boundary, dying there and resuming. `world()` gives a fresh `{ agent, decide }`,
 * and `check(result, world, journal)` judges each ending. Returns the number of boundaries.
 */
export async function atEveryBoundary(task, world, check, open = memoryJournal) {
  for (let writes = 1; ; writes++) {
    const journal = open();
    const made = world();
    const settle = async (agent, first) => {
      let result = await first;
      while (result.status === "paused")
        result = await agent.resume("run", { decisions: result.pending.map(made.decide) });
      return result;
    };
    const mortal = made.agent.with({ journal: dyingAfter(journal, writes) });
    const death = await settle(mortal, mortal.run(task, { id: "run" })).then(
      () => undefined,
      (error) => error,
    );
    if (death) expect(death.message).toBe("the process died");
    const survivor = made.agent.with({ journal });
    await check(await settle(survivor, survivor.resume("run")), made, journal);
    await journal.close();
    if (!death) return writes;
  }
}
