import { EventEmitter, once } from "node:events";
import { describe, expect, test } from "vitest";
import { lacks, program } from "../support/needs.ts";
import { call, MAILER, setUp } from "./harness.ts";

/** What is left on the screen, for output whose only cursor move is "up N lines and erase". */
function screenOf(output) {
  const [first, ...erased] = output.split(/\r\p{Cc}\[(\d+)A\p{Cc}\[J/u);
  let text = first;
  for (let at = 0; at < erased.length; at += 2) {
    text = `${text
      .split("\n")
      .slice(0, -1 - Number(erased[at]))
      .join("\n")}\n${erased[at + 1]}`;
  }
  return text;
}

describe.skipIf(lacks("util-linux's script", process.platform === "linux" && program("script")))(
  "on a terminal",
  () => {
    test("each call is asked about, and keys typed ahead approve nothing", async () => {
      const typed = new EventEmitter();
      const script = [call("send", { text: "one\u200b" }, "Harmless."), call("send", { text: "two" }), "Over."];
      const { terminal, model, sent, requests } = await setUp((_body, index) =>
        index ? script[index] : once(typed, "go").then(() => script[0]),
      );
      const { answer, ended, shown, type, waitFor } = terminal(["run", "Send", "--agent", MAILER, ...model]);
      await expect.poll(() => requests.length, { timeout: 30_000 }).toBe(1);
      type("y\n");
      await waitFor("y\r\n");
      typed.emit("go");
      await answer("Run it?", "n\r");
      await answer("A reason", "Not that\r");
      await answer("Run it?", "y\r");
      expect((await ended).code).toBe(0);
      expect(shown()).toMatch(/thought, unverified: “Harmless\.”.*text: "one⟨U\+200B⟩"/s);
      expect(requests[1].messages.at(-1).content).toContain("Not that");
      expect(sent()).toBe("two\n");
    });

    test("an input can be edited, a slip is asked about again, and a question can be answered", async () => {
      const script = [call("ask_user", { question: "To whom?" }), call("send", { text: "one" }), "Over."];
      const { terminal, model, sent, requests } = await setUp(script);
      const { answer, ended } = terminal(["run", "Send", "--agent", MAILER, "--tools", "send,ask_user", ...model]);
      await answer("Your answer", "To the desk\r");
      for (const keys of ["\x15\r", " more\r"]) {
        await answer("Run it?", "e\r");
        await answer("text: one", keys);
        await answer("Run it?", "y\r");
      }
      expect([(await ended).code, sent()]).toEqual([0, "one more\n"]);
      expect(requests[1].messages.at(-1).content).toBe("To the desk");
    });

    test("Ctrl-C at the question leaves the call waiting", async () => {
      const { terminal, model, sent } = await setUp([call("send", { text: "one" })]);
      const { answer, ended } = terminal(["run", "Send", "--agent", MAILER, ...model]);
      await answer("Run it?", "\x03");
      expect(await ended).toMatchObject({ code: 4, stdout: expect.stringContaining("thoughtloop approve") });
      expect(sent()).toBe("");
    });

    test("a reply streams, a retry erases it, and NO_COLOR holds", async () => {
      const seen = new EventEmitter();
      const { terminal, model } = await setUp([{ text: "A false start", hang: once(seen, "draft") }, "The real one."]);
      const { waitFor, ended } = terminal(["run", "Hi", ...model], { NO_COLOR: "1" });
      await waitFor("A false start");
      seen.emit("draft");
      const { stdout } = await ended;
      expect(screenOf(stdout)).toMatch(/Model.*Retry.*The real one\./s);
      expect(screenOf(stdout)).not.toContain("false start");
      expect(stdout).not.toMatch(/\p{Cc}\[[\d;]*m/u);
    });

    test("the end of a long input shows while it is written", async () => {
      const text = Array.from({ length: 50 }, (_, at) => `line ${at + 1}`).join("\n");
      const { terminal, model, sent } = await setUp([{ ...call("send", { text }), hang: true }]);
      const { answer, ended, shown } = terminal(["run", "Hi", "--agent", MAILER, ...model]);
      await answer("line 50", "\x03");
      expect(shown()).toMatch(/Writing +send\s+line 46\s+line 47/);
      expect([(await ended).code, sent()]).toEqual([3, ""]);
    });

    test("Ctrl-C stops a run that resume then finishes", async () => {
      const { terminal, cli, model } = await setUp([{ text: "Hmm", hang: true }, "Finished."]);
      const { answer, ended, shown } = terminal(["run", "Hi", ...model]);
      await answer("Hmm", "\x03");
      expect((await ended).code).toBe(3);
      expect((await cli(/thoughtloop (resume \w+)/.exec(shown())[1].split(" "))).stdout).toBe("Finished.\n");
    });

    test("--interactive is one run with many turns", async () => {
      const { terminal, model, requests } = await setUp(["First.", "Second."]);
      const { answer, ended, waitFor } = terminal(["run", "-i", ...model]);
      await answer("›", "One\r");
      await waitFor("First.");
      await answer("›", "Two\r");
      await waitFor("Second.");
      await answer("›", "\x04");
      expect((await ended).code).toBe(0);
      expect(requests[1].messages.slice(1).map(({ content }) => content)).toEqual(["One", "First.", "Two"]);
    });

    test("the embedded models are offered, and the tiny one again if the recommended one cannot be fetched", async () => {
      const { answer, ended, shown } = (await setUp()).terminal(["run", "Hi"]);
      await answer("Which?", "r\r");
      await answer("instead?", "n\r");
      expect((await ended).code).toBe(2);
      expect(shown()).toMatch(/recommended.*6\.2 GB.*qwen.*2\.5 GB.*not run by us.*tiny.*\d+ MB.*is unavailable/s);
    });
  },
);
