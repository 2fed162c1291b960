import type { Message, Model, ModelCall, ModelRequest, Reply } from "../../core/contracts/model.ts";
import { isModelError } from "../../core/errors.ts";
import { send } from "../../net/index.ts";
import { addressOf, type Endpoint, urlOf } from "../endpoint.ts";
import { idleOf } from "../options.ts";
import type { Quirk } from "../providers.ts";
import { DIALECTS } from "../schemas/dialects.ts";
import { Body } from "./body.ts";
import { Draft } from "./draft.ts";
import { type Server, ServerFault } from "./fault.ts";
import { fitting } from "./fitting.ts";
import type { WireFormat } from "./format.ts";
import { deadlines, Receiver } from "./receiver.ts";

/** Speaks one wire format to one endpoint, and remembers what the server refused. */
export class Client implements Pick<Model, "generate"> {
  readonly generate: Model["generate"];
  readonly #endpoint: Endpoint;
  readonly #format: WireFormat;
  readonly #url: URL;
  readonly #refused: Set<string>;
  #bodies = new WeakMap<readonly Message[], Body>();

  constructor(endpoint: Endpoint, format: WireFormat) {
    this.#endpoint = endpoint;
    this.#format = format;
    this.#url = urlOf(endpoint, format.path);
    this.#refused = new Set(
      format.optional.filter((name) => endpoint.provider.quirks?.includes(`no-${name}` as Quirk)),
    );
    this.generate = fitting((request, call) => this.#ask(request, call), DIALECTS[endpoint.provider.schemas ?? "full"]);
  }

  async #ask(request: ModelRequest, call: ModelCall): Promise<Reply> {
    const idleMs = idleOf(this.#endpoint.options);
    const bodies = this.#bodies;
    const body = this.#bodyOf(request);
    const headers = this.#format.headers?.(request) ?? this.#endpoint.headers;
    const draft = new Draft(call.onDelta);
    const reader = this.#format.reader(draft);
    const receiver = new Receiver(reader, deadlines(draft, idleMs));
    let fault: unknown;
    try {
      await send({ url: this.#url, headers, body, signal: call.signal, idleMs }, receiver);
      receiver.close();
      if (draft.stop) return draft.reply(reader.close());
    } catch (thrown) {
      call.signal.throwIfAborted();
      if (isModelError(thrown)) throw thrown;
      fault = thrown;
    }

    const errors = await import("./errors.ts");
    if (fault === undefined) throw errors.lostReply(this.#server());
    if (!(fault instanceof ServerFault)) throw errors.connectionError(fault, this.#server());
    const details = errors.errorDetailsOf(receiver.status, fault.body);
    const reply = errors.rejectedCall(details, this.#server());
    if (reply) return reply;
    const error = errors.rejectionError(details, receiver.headers, this.#server());
    // Another run may have learned the server's quirk while this request was under way.
    const isFixable = (error.code === "bad-request" || error.code === "not-found") && draft.size === 0;
    if (isFixable && (bodies !== this.#bodies || this.#learn(details.fullText, request)))
      return this.#ask(request, call);
    throw error;
  }

  #bodyOf(request: ModelRequest): Buffer[] {
    let body = this.#bodies.get(request.messages);
    if (body?.system !== request.system) {
      body = new Body(this.#format, request.system);
      this.#bodies.set(request.messages, body);
    }
    return body.pieces(request, this.#fieldsOf);
  }

  readonly #fieldsOf = (request: ModelRequest): Record<string, unknown> => {
    const fields = this.#format.fields(request);
    for (const name of this.#refused) fields[name] = undefined;
    return { ...fields, ...this.#endpoint.options.extraBody };
  };

  /** Whether the error showed how to send a request that this server accepts. */
  #learn(errorText: string, request: ModelRequest): boolean {
    if (!this.#format.learn?.(errorText)) {
      const sent = this.#fieldsOf(request);
      const named = this.#format.optional.filter(
        (name) =>
          sent[name] !== undefined &&
          !this.#refused.has(name) &&
          new RegExp(`\\b${name.replaceAll("_", "[_ ]")}\\b`, "i").test(errorText),
      );
      if (named.length === 0) return false;
      for (const name of named) this.#refused.add(name);
    }
    this.#bodies = new WeakMap();
    return true;
  }

  #server(): Server {
    const { name, id, provider, secrets } = this.#endpoint;
    return { name, id, address: addressOf(this.#endpoint), keyVariable: provider.keyVariables[0], secrets };
  }
}
