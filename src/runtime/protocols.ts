import type { ProtocolName } from "../core/contracts/model.ts";
import type { Protocol } from "../core/contracts/protocol.ts";
import type { Sandbox } from "../core/contracts/sandbox.ts";
import { withAids } from "../small-models/index.ts";

export const PROTOCOL_NAMES: readonly ProtocolName[] = ["text", "structured", "native", "thinking", "act", "code"];

/** A run loads only the protocol that it speaks. */
export async function loadProtocol(name: ProtocolName): Promise<Protocol> {
  return withAids(await load(name));
}

export async function openSandbox(): Promise<Sandbox> {
  return new (await import("../protocols/code/sandbox.ts")).QuickJsSandbox();
}

async function load(name: ProtocolName): Promise<Protocol> {
  if (name === "text") return (await import("../protocols/text/index.ts")).textProtocol;
  if (name === "structured") return (await import("../protocols/structured/index.ts")).structuredProtocol;
  if (name === "code") return (await import("../protocols/code/index.ts")).codeProtocol;
  return (await import("../protocols/tool-calls/index.ts")).toolCallProtocol;
}
