import type { ProtocolName } from "../core/contracts/model.ts";
import type { Protocol } from "../core/contracts/protocol.ts";
import { withAids } from "../small-models/index.ts";

export const PROTOCOL_NAMES: readonly ProtocolName[] = ["text", "structured", "native", "thinking", "act"];

/** A run loads only the protocol that it speaks. */
export async function loadProtocol(name: ProtocolName): Promise<Protocol> {
  return withAids(await load(name));
}

async function load(name: ProtocolName): Promise<Protocol> {
  if (name === "text") return (await import("../protocols/text/index.ts")).textProtocol;
  if (name === "structured") return (await import("../protocols/structured/index.ts")).structuredProtocol;
  return (await import("../protocols/tool-calls/index.ts")).toolCallProtocol;
}
