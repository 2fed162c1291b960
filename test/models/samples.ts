// One turn of each wire format that reasons, speaks and calls a tool, and one that answers.
import { delta, fragment } from "./server.ts";

const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((piece) => ({ type: "content_block_delta", index, delta: piece })),
  { type: "content_block_stop", index },
];

export const message = (stop_reason: string, ...blocks: object[][]) => [
  {
    type: "message_start",
    message: { usage: { input_tokens: 5, cache_read_input_tokens: 90, cache_creation_input_tokens: 7 } },
  },
  { type: "ping" },
  ...blocks.flat(),
  { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 30, cache_read_input_tokens: null } },
  { type: "message_stop" },
];

export const WORDS = "潮\u2028🌊 first.";
const thinking = { type: "thinking", thinking: "" };

export const ANTHROPIC_CALL = message(
  "tool_use",
  block(
    0,
    thinking,
    { type: "thinking_delta", thinking: "Look it up." },
    { type: "signature_delta", signature: "one" },
  ),
  block(1, { type: "text", text: "" }, { type: "text_delta", text: WORDS }),
  block(2, { type: "redacted_thinking", data: "hidden" }),
  block(3, thinking, { type: "signature_delta", signature: "two" }),
  block(
    4,
    { type: "tool_use", id: "toolu_1", name: "tide", input: {} },
    ...['{"port":', '"Hull"}'].map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ),
);
export const ANTHROPIC_ANSWER = message("end_turn", block(0, { type: "text", text: "Noon." }));

export const response = (output: object[], rest: object = { status: "completed" }) => [
  ...output.map((item) => ({ type: "response.output_item.added", item: { ...item, encrypted_content: "partial" } })),
  ...output.map((item) => ({ type: "response.output_item.done", item })),
  { type: "response.completed", response: { output, usage: { input_tokens: 9, output_tokens: 4 }, ...rest } },
];
const spoken = (text: string, phase?: string) => ({
  type: "message",
  id: "msg_1",
  phase,
  content: [{ type: "output_text", text }],
});

export const REASONING_ITEM = {
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: "Look it up." }],
  encrypted_content: "sealed",
};
export const RESPONSES_CALL = [
  { type: "response.output_text.delta", delta: WORDS },
  ...response([
    REASONING_ITEM,
    spoken(WORDS, "commentary"),
    { type: "function_call", id: "fc_1", call_id: "call_1", name: "tide", arguments: '{"port":"Hull"}' },
  ]),
];
export const RESPONSES_ANSWER = response([spoken("Noon.")]);

export const CHAT_CALL = [
  delta({ reasoning_content: "Look it up." }),
  delta({ content: WORDS }),
  fragment(0, "call_1", "tide", '{"port":'),
  fragment(0, undefined, undefined, '"Hull"}'),
  delta({}, "tool_calls"),
];
