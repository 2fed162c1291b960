import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AnthropicReader } from "../../src/models/anthropic/reply.ts";
import { ChatReader } from "../../src/models/chat/reply.ts";
import { ResponsesReader } from "../../src/models/responses/reply.ts";
import { Draft } from "../../src/models/wire/draft.ts";
import { deadlines, Receiver } from "../../src/models/wire/receiver.ts";
import { ANTHROPIC_CALL, CHAT_CALL, RESPONSES_CALL, WORDS } from "./samples.ts";
import { delta, frames } from "./server.ts";

type Format = typeof ChatReader | typeof AnthropicReader | typeof ResponsesReader;

function read(Reader: Format, chunks: Iterable<Buffer>) {
  let shown = "";
  const draft = new Draft((channel, text) => {
    if (channel === "text") shown += text;
  });
  const reader = new Reader(draft);
  const receiver = new Receiver(reader, () => {});
  receiver.head(200, {});
  for (const chunk of chunks) if (receiver.data(chunk)) break;
  receiver.close();
  return draft.stop && { ...draft.reply(reader.close()), shown };
}

describe.each<[string, Format, unknown[]]>([
  ["chat", ChatReader, CHAT_CALL],
  ["anthropic", AnthropicReader, ANTHROPIC_CALL],
  ["responses", ResponsesReader, RESPONSES_CALL],
])("%s", (_, Reader, events) => {
  const bytes = Buffer.from(frames(events));
  const expected = read(Reader, [bytes]);

  test("any split, line ending and spacing reads the same", () => {
    expect(expected).toMatchObject({
      text: WORDS,
      shown: WORDS,
      reasoning: "Look it up.",
      calls: [{ arguments: '{"port":"Hull"}' }],
    });
    const style = fc.tuple(
      fc.constantFrom("\n", "\r", "\r\n"),
      fc.constantFrom("", " "),
      fc.constantFrom("", ": alive\n", "event: x\n"),
    );
    const styles = fc.array(style, { minLength: events.length, maxLength: events.length });
    const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
    const property = fc.property(styles, sizes, fc.constantFrom("", "\ufeff", "\n"), (styled, lengths, lead) => {
      const lines = styled.map(
        ([end, space, before], at) => `${before}data:${space}${JSON.stringify(events[at])}${end}${end}`,
      );
      const all = Buffer.from(lead + lines.join(""));
      const chunks = [];
      for (let at = 0; at < all.length; at += chunks.at(-1)?.length ?? 0) {
        chunks.push(all.subarray(at, at + (lengths[chunks.length % lengths.length] as number)));
      }
      expect(read(Reader, chunks)).toEqual(expected);
    });
    fc.assert(property, { seed: 4, numRuns: 150 });
    expect(
      read(
        Reader,
        [...bytes].map((byte) => Buffer.of(byte)),
      ),
    ).toEqual(expected);
  });

  test("cut at any byte before its last event is whole, it gives no reply", () => {
    const replies = Array.from({ length: bytes.length - 2 }, (_, end) => read(Reader, [bytes.subarray(0, end)]));
    expect(replies.filter(Boolean)).toEqual([]);
  });
});

describe("what has no end is cut off", () => {
  function* forever(first: string, piece: string) {
    yield Buffer.from(first);
    for (const chunk = Buffer.from(piece.repeat(Math.ceil(1e6 / piece.length))); ; ) yield chunk;
  }
  test.each([
    ["text", "", frames([delta({ content: "word ".repeat(200) })]), /4 million characters/],
    [
      "calls",
      "",
      frames([delta({ tool_calls: [{ function: { name: "a" } }, { function: { name: "b" } }] })]),
      /4 million/,
    ],
    ["one line", "data: ", "x", /4 MB in one event/],
    ["a body", '{"choices":"', "x", /16 MB/],
    ["comments", "", `: ${"x".repeat(5000)}\n`, /128 MB/],
  ])("%s", (_, first, piece, limit) => {
    expect(() => read(ChatReader, forever(first, piece))).toThrow(limit);
  });

  test("a trickle, after two hours", () => {
    const draft = new Draft(undefined);
    const tick = deadlines(draft, 240_000);
    const minutes = (count: number) => {
      for (let minute = 0; minute < count; minute++) {
        draft.count(1);
        tick();
      }
    };
    minutes(120);
    expect(() => minutes(1)).toThrow(/2 hours/);
  });
});
