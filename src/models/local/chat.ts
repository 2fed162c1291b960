// A conversation as tokens. Only the model's own template can make a control token: all other text stays text.

import type { ModelRequest } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import type { ChatTemplate, Vocabulary } from "./runtime-types.ts";

type Conversation = Pick<ModelRequest, "system" | "messages">;

interface ChatTurn {
  role: string;
  content: string;
}

/** For a model that has no template. llama.cpp assumes the same. */
export const CHATML =
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}" +
  "{{ '<|im_start|>assistant\n' }}";

/** Stands in the template for a turn's text. */
const SLOT = /\ue000(\d+)\ue000/;

export function tokenizeChat(conversation: Conversation, template: ChatTemplate, vocabulary: Vocabulary): number[] {
  const { turns, frame } = layOut(conversation, template, vocabulary);
  const runs: number[][] = [];
  // Text is tokenised in whole runs between control tokens, as it was in training.
  let text = "";
  for (const [i, piece] of frame.split(SLOT).entries()) {
    if (i % 2 === 1) {
      text += turns[Number(piece)]?.content;
      continue;
    }
    let rest = piece;
    for (const token of vocabulary.tokenize(piece, true).filter((one) => vocabulary.isSpecialToken(one))) {
      const name = vocabulary.detokenize([token], true);
      const at = rest.indexOf(name);
      if (at < 0) continue;
      runs.push(vocabulary.tokenize(text + rest.slice(0, at), false), [token]);
      [text, rest] = ["", rest.slice(at + name.length)];
    }
    text += rest;
  }
  const tokens = [...runs, vocabulary.tokenize(text, false)].flat();
  const { bos, shouldPrependBosToken } = vocabulary.tokens;
  return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
}

/** Some templates refuse a system turn and some drop it. There it opens the user's first turn. */
function layOut(
  conversation: Conversation,
  template: ChatTemplate,
  { tokens }: Vocabulary,
): { turns: ChatTurn[]; frame: string } {
  const render = (systemRole: string): { turns: ChatTurn[]; frame: string } => {
    const turns = turnsOf(conversation, systemRole);
    const frame = template.render({
      messages: turns.map(({ role }, i) => ({ role, content: `\ue000${i}\ue000` })),
      add_generation_prompt: true,
      enable_thinking: false,
      bos_token: tokens.bosString ?? "",
      eos_token: tokens.eosString ?? "",
    });
    return { turns, frame };
  };
  try {
    const withSystem = render("system");
    if (withSystem.frame.includes("\ue0000\ue000")) return withSystem;
  } catch {}
  try {
    return render("user");
  } catch (cause) {
    const message = `The model's chat template cannot be used here: ${messageOf(cause)}. Run it through llamacpp: instead.`;
    throw new ModelError("model-unsupported", message, { cause });
  }
}

/** Roles alternate, as many templates demand. */
function turnsOf({ system, messages }: Conversation, systemRole: string): ChatTurn[] {
  const turns: ChatTurn[] = system ? [{ role: systemRole, content: system }] : [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const hasImages = message.role !== "assistant" && message.images?.length;
    const content = hasImages ? `${message.text}\n[This model cannot see images.]` : message.text;
    const last = turns.at(-1);
    if (last?.role === role) last.content += `\n\n${content}`;
    else turns.push({ role, content });
  }
  return turns;
}
