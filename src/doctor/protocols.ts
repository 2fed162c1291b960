import { randomInt } from "node:crypto";
import type { Model, ProtocolName } from "../core/contracts/model.ts";
import { tool } from "../core/contracts/tool.ts";
import { asText, clip } from "../core/json.ts";
import type { Result } from "../core/record/result.ts";
import { createAgent } from "../runtime/agent.ts";
import { PROTOCOL_NAMES } from "../runtime/protocols.ts";
import { formatDuration } from "../text/format.ts";
import type { Finding } from "./finding.ts";

const LIMITS = { steps: 4, timeMs: 120_000 };

/** One real run for each protocol, whose answer cannot be guessed. Only a fault in the `chosen` one is a problem. */
export async function* checkProtocols(
  model: Model,
  chosen: ProtocolName,
  signal: AbortSignal,
): AsyncGenerator<Finding> {
  const working: ProtocolName[] = [];
  for (const protocol of PROTOCOL_NAMES) {
    const { works, outcome } = await tryProtocol(model, protocol, signal);
    if (works) working.push(protocol);
    yield { topic: "protocol", level: works ? "ok" : "warning", message: `${protocol} ${outcome}` };
  }
  if (working.includes(chosen)) {
    yield { topic: "protocol", level: "ok", message: `Runs use ${chosen}.` };
    return;
  }
  const fix = working[0] ? `Use --protocol ${working[0]}.` : "No other worked either: try a larger model.";
  yield { topic: "protocol", level: "problem", message: `Runs use ${chosen}, which did not work. ${fix}` };
}

async function tryProtocol(
  model: Model,
  protocol: ProtocolName,
  signal: AbortSignal,
): Promise<{ works: boolean; outcome: string }> {
  const units = String(randomInt(100, 1000));
  let called = false;
  const stock = tool({
    description: "Count the units of a product that are in stock.",
    input: { type: "object", properties: { product: { type: "string" } }, required: ["product"] },
    risk: "read",
    run() {
      called = true;
      return `${units} units`;
    },
  });
  const agent = createAgent({ model, protocol, tools: { stock }, limits: LIMITS });
  const result = await agent.run("How many units of rope are in stock?", { signal });
  signal.throwIfAborted();
  const fault = faultOf(result, called, units);
  if (fault) return { works: false, outcome: `did not work: ${fault}` };
  const malformed = result.steps.filter(({ problem }) => problem !== undefined).length;
  const effort = `${result.steps.length} steps${malformed ? `, ${malformed} of them malformed` : ""}`;
  return { works: true, outcome: `works (${effort}, ${formatDuration(result.ms)}).` };
}

function faultOf(result: Result, called: boolean, units: string): string | undefined {
  if (result.status === "failed") return result.error.message;
  if (result.status !== "done") return result.report.split("\n")[0];
  if (!called) return "it answered without calling the tool.";
  const answer = asText(result.answer);
  return answer.includes(units) ? undefined : `the tool said ${units}, and it answered "${clip(answer, 60)}".`;
}
