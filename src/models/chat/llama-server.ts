// llama-server parses the calls of only some models, and cannot restrict them. So where that matters, a request
// carries our own grammar for the model's call format, and the call is read from the text.

import type { Model, ModelCall, ModelInfo } from "../../core/contracts/model.ts";
import { withCallsAsText } from "../calls/conversation.ts";
import { type CallFormat, declarationOf, learnFormat, makesCalls } from "../calls/format.ts";
import { asSeen, type Write, writeReply } from "../calls/reply.ts";
import type { Endpoint } from "../endpoint.ts";
import { Client } from "../wire/client.ts";
import type { WireFormat, WireRequest } from "../wire/format.ts";
import { probe } from "../wire/probe.ts";
import { describeLlamaCpp } from "./probes.ts";

/** What is known of a server, and the client that suits it. */
export interface Connection {
  info: ModelInfo;
  client: Pick<Model, "generate">;
}

/** The tools are listed by the template, and the server's own grammar and parser stay out of the way. */
const CALLS_AS_TEXT = { tool_choice: "none", chat_template_kwargs: { enable_thinking: false } };

/** Undefined if the server does not answer. `plain` is the ordinary client, which sends no grammar. */
export async function connectLlamaServer(
  endpoint: Endpoint,
  wire: WireFormat,
  plain: Pick<Model, "generate">,
  call: ModelCall,
): Promise<Connection | undefined> {
  const info = await describeLlamaCpp(endpoint, call);
  if (!info) return undefined;
  const format = await formatOf(endpoint, call);
  if (!makesCalls(format, info.parameters)) return { info, client: plain };

  const constrained = new Client(endpoint, {
    ...wire,
    fields: (request) => ({
      ...wire.fields(request),
      ...CALLS_AS_TEXT,
      grammar: request.grammar,
      ...(request.limit && { max_tokens: Math.min(request.limit, endpoint.options.maxOutputTokens ?? Infinity) }),
    }),
  });
  const generate: Model["generate"] = (request, call) => {
    if (!request.tools?.length || (format.rendersCalls && !request.constraint)) return plain.generate(request, call);
    const { system, messages, tools } = withCallsAsText(asSeen(request), format);
    const write: Write = ({ grammar, begun, stop = request.stop, limit }, call) => {
      // The server continues an assistant message that ends the conversation.
      const opened = begun ? [...messages, { role: "assistant" as const, text: begun }] : messages;
      const sent: WireRequest = { ...request, system, messages: opened, tools, stop, grammar, limit };
      return constrained.generate(sent, call);
    };
    return writeReply(request, format, write, call);
  };
  return { info: { ...info, protocol: "native" }, client: { generate } };
}

async function formatOf(endpoint: Endpoint, call: ModelCall): Promise<CallFormat | undefined> {
  const ask = <Answer>(path: string, body: object) =>
    probe<Answer>(endpoint, path, call, { body: { model: endpoint.id, ...body } });
  const format = await learnFormat(async (messages, tools) => {
    const body = { messages, tools: tools.map(declarationOf), ...CALLS_AS_TEXT };
    const prompt = (await ask<{ prompt?: unknown }>("../apply-template", body))?.prompt;
    return typeof prompt === "string" ? prompt : undefined;
  });
  if (!format) return undefined;
  // The server leaves control tokens out of a reply's text, so markup that has one could not be read there.
  const content = format.open + format.between + format.close;
  const tokenize = async (parse_special: boolean) =>
    JSON.stringify(await ask("../tokenize", { content, parse_special }));
  return (await tokenize(true)) === (await tokenize(false)) ? format : undefined;
}
