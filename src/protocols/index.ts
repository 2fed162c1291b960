import type { ProtocolName } from "../core/contracts/model.ts";
import type { Protocol } from "../core/contracts/protocol.ts";

export const PROTOCOL_NAMES: readonly ProtocolName[] = ["text", "structured", "native", "thinking", "act"];

const loaded = new Map<ProtocolName, Promise<Protocol>>();

/** A run loads only the protocol that it speaks. */
export function loadProtocol(name: ProtocolName): Promise<Protocol> {
  const protocol = loaded.get(name) ?? load(name);
  loaded.set(name, protocol);
  return protocol;
}

async function load(name: ProtocolName): Promise<Protocol> {
  if (name === "text") return (await import("./text/index.ts")).textProtocol;
  if (name === "structured") return (await import("./structured/index.ts")).structuredProtocol;
  return (await import("./tool-calls/index.ts")).toolCallProtocol;
}
