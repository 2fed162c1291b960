// A conversation as tokens. Only the model's own template can make a control token: all other text stays text.

import type { ModelTool } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import { type Conversation, signatureOf, withCallsAsText } from "../calls/conversation.ts";
import { type CallFormat, declarationOf, HERMES, learnFormat, type TemplateMessage } from "../calls/format.ts";
import type { ChatTemplate, Vocabulary } from "./runtime-types.ts";
import { THINK } from "./thinking.ts";

/** For a model that has no template. llama.cpp assumes the same. */
const CHATML =
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}" +
  "{{ '<|im_start|>assistant\n' }}";

/** Stands in the template for a turn's text. */
const SLOT = /\ue000(\d+)\ue000/;
/** Stands for today's date. Its line is dropped, or a prefix kept on disk would go stale each midnight. */
const DATE = "\ue001";
const DATE_LINE = /^[^\n\ue000]{0,30}\ue001[^\n\ue000<]{0,30}\n|\ue001/gm;

export const templateSource = (source = CHATML): string => source.replaceAll("strftime_now", "omitted_date");

export class Chat {
  /** Absent for a model whose calls we cannot write a grammar for. */
  format: CallFormat | undefined;
  /** Whether the template has a thinking mode that can be turned on and off. */
  canThink = false;
  readonly #template: ChatTemplate;
  readonly #vocabulary: Vocabulary;

  static async of(template: ChatTemplate, vocabulary: Vocabulary): Promise<Chat> {
    const chat = new Chat(template, vocabulary);
    chat.format = await learnFormat(async (messages, tools) => chat.#render(messages, tools));
    const greeting = { system: "", messages: [{ role: "user" as const, text: "Hello" }] };
    chat.canThink = chat.format !== undefined && chat.#frame(greeting, false).trimEnd().endsWith(THINK.close);
    return chat;
  }

  private constructor(template: ChatTemplate, vocabulary: Vocabulary) {
    this.#template = template;
    this.#vocabulary = vocabulary;
  }

  /** `begun` is the start of the reply. */
  tokenize(conversation: Conversation & { thinks?: boolean }, begun = ""): number[] {
    const vocabulary = this.#vocabulary;
    const texts: string[] = [];
    const toSlot = (text: string): string => `\ue000${texts.push(text) - 1}\ue000`;
    const frame = this.#frame(
      withCallsAsText(conversation, this.format ?? HERMES, toSlot),
      conversation.thinks === true,
    );
    const runs: number[][] = [];
    // Text is tokenised in whole runs between control tokens, as it was in training.
    let text = "";
    for (const [i, piece] of frame.split(SLOT).entries()) {
      if (i % 2 === 1) {
        text += texts[Number(piece)];
        continue;
      }
      let rest = piece;
      for (const [token, name] of this.#controlTokensIn(piece)) {
        const at = rest.indexOf(name);
        if (at < 0) continue;
        runs.push(vocabulary.tokenize(text + rest.slice(0, at), false), [token]);
        [text, rest] = ["", rest.slice(at + name.length)];
      }
      text += rest;
    }
    const tokens = [...runs, vocabulary.tokenize(text + begun, false)].flat();
    const { bos, shouldPrependBosToken } = vocabulary.tokens;
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  #controlTokensIn(text: string): [token: number, name: string][] {
    const vocabulary = this.#vocabulary;
    const tokens = vocabulary.tokenize(text, true).filter((token) => vocabulary.isSpecialToken(token));
    return tokens.map((token) => [token, vocabulary.detokenize([token], true)]);
  }

  /** Some templates refuse a system turn and some drop it. There it opens the user's first turn. */
  #frame(conversation: Conversation, thinks: boolean): string {
    const tools = this.#asPlainText(conversation.tools ?? []);
    try {
      const frame = this.#render(turnsOf(conversation, "system"), tools, thinks);
      if (frame.includes(conversation.system)) return frame;
    } catch {}
    try {
      return this.#render(turnsOf(conversation, "user"), tools, thinks);
    } catch (cause) {
      const message = `The model's chat template cannot be used here: ${messageOf(cause)}. Run it through llamacpp: instead.`;
      throw new ModelError("model-unsupported", message, { cause });
    }
  }

  /** A template reads into its tools, so they cannot go in slots. What would be a control token is broken up. */
  #asPlainText(tools: readonly ModelTool[]): ModelTool[] {
    let json = JSON.stringify(tools).replace(/[\ue000\ue001]/g, "\ufffd");
    for (const [, name] of this.#controlTokensIn(json))
      json = json.replaceAll(name, () => `${name[0]} ${name.slice(1)}`);
    return JSON.parse(json);
  }

  #render(messages: TemplateMessage[], tools: readonly ModelTool[], thinks = false): string {
    const { bosString, eosString } = this.#vocabulary.tokens;
    const render = (listed: unknown[]): string =>
      this.#template
        .render({
          messages,
          ...(listed.length > 0 && { tools: listed }),
          add_generation_prompt: true,
          enable_thinking: thinks,
          bos_token: bosString ?? "",
          eos_token: eosString ?? "",
          omitted_date: () => DATE,
        })
        .replace(DATE_LINE, "")
        // Some templates open the reasoning themselves.
        .replace(/<think>\s*$/, (opened) => (thinks ? "" : opened));
    try {
      return render(tools.map(declarationOf));
    } catch {
      // Some templates print each tool as Python would, which this Jinja does only for text.
      return render(tools.map(signatureOf));
    }
  }
}

function turnsOf({ system, messages }: Conversation, systemRole: string): TemplateMessage[] {
  const turns: TemplateMessage[] = system ? [{ role: systemRole, content: system }] : [];
  for (const message of messages) {
    const { role } = message;
    const hasImages = role !== "assistant" && message.images?.length;
    const content = hasImages ? `${message.text}\n[This model cannot see images.]` : message.text;
    const last = turns.at(-1);
    if (role === "tool") turns.push({ role, content, tool_call_id: message.id, name: message.name });
    else if (last?.role === role) last.content += `\n\n${content}`;
    else turns.push({ role, content });
  }
  return turns;
}
