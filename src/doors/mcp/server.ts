// An agent as the one tool of an MCP server. The host's model gives the task; only the host's user can decide on a call.
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  fromJsonSchema,
  type InputRequiredResult,
  McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { asText, type JsonObject } from "../../core/json.ts";
import type { LiveEvent, Pending } from "../../core/record/events.ts";
import type { Result } from "../../core/record/result.ts";
import { ownManifest } from "../../package/own-package.ts";
import { type Agent, setupOf } from "../../runtime/agent.ts";
import { exactCall, questionOf, shortCall, warningsOf } from "../conversation/asking.ts";
import { decisionsIn, elicitation } from "./elicitation.ts";

export interface McpConfig {
  agent: Agent;
  context?: unknown;
  description?: string;
  /** Notes stored with each run. */
  meta: JsonObject;
  /** Formats a `thoughtloop` command that reaches the same journal from any terminal. */
  command(...words: string[]): string;
  /** Gets each run's work, so that it can be waited for before the journal closes. */
  track(work: Promise<unknown>): void;
}

const DAY_MS = 24 * 3600_000;
/** A host may time a call out after a minute without progress. */
const HEARTBEAT_MS = 10_000;

const INPUT = fromJsonSchema<{ task: string }>({
  type: "object",
  properties: { task: { type: "string", description: "The whole task. The agent knows nothing else of your work." } },
  required: ["task"],
});

export function mcpServer(config: McpConfig): McpServer {
  const { agent, meta } = config;
  const server = new McpServer(
    { name: agent.name, version: ownManifest().version },
    { inputRequired: { maxRounds: 1000, roundTimeoutMs: DAY_MS } },
  );
  /** The pauses that the user is being asked about, by a key that only the host has. */
  const asked = new Map<string, { id: string; pending: Pending[] }>();

  async function call(
    { task }: { task: string },
    context: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const { signal, envelope, inputResponses, requestState } = context.mcpReq;
    const key = requestState<string>();
    const pause = key === undefined ? undefined : asked.get(key);
    if (key !== undefined && !asked.delete(key))
      return failure("That question is no longer open. Nothing was decided.");
    const by = `user of ${server.server.getClientVersion()?.name ?? "an MCP host"}`;
    const decisions = pause ? decisionsIn(pause.pending, inputResponses, by) : [];

    const progress = progressOf(context);
    const options = { signal, context: config.context, onEvent: progress.onEvent };
    const work = pause ? agent.resume(pause.id, { ...options, decisions }) : agent.run(task, { ...options, meta });
    config.track(work);
    const result = await work.finally(progress.stop);

    const declared = (envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const { elicitation: modes } = declared ?? server.server.getClientCapabilities() ?? {};
    const hasForms = modes !== undefined && (modes.form !== undefined || modes.url === undefined);
    const wasDismissed = pause !== undefined && decisions.length < pause.pending.length;
    if (result.status !== "paused" || !hasForms || wasDismissed) return resultOf(config, result);
    const next = crypto.randomUUID();
    asked.set(next, { id: result.id, pending: result.pending });
    return elicitation(agent.name, result.pending, next);
  }

  const description = config.description ?? describe(agent);
  server.registerTool(agent.name.replace(/[^\w.-]+/g, "_").slice(0, 64), { description, inputSchema: INPUT }, call);
  return server;
}

function describe(agent: Agent): string {
  const { name } = agent;
  const tools = [...setupOf(agent).tools.keys()];
  return `Give the agent "${name}" a task, and get its answer.${tools.length > 0 ? ` Its tools: ${tools.join(", ")}.` : ""}`;
}

/** MCP requires progress to increase, also across the rounds of one call, so all calls share this counter. */
let reports = 0;

function progressOf({ mcpReq }: ServerContext): { onEvent(event: LiveEvent): void; stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  let message = "Working";
  const send = (): void => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++reports, message };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {}); // The host has gone.
  };
  const heartbeat = setInterval(send, HEARTBEAT_MS);
  return {
    onEvent(event) {
      if (event.type === "step") message = `Step ${event.n}: ${event.calls?.map(shortCall).join(", ") ?? "answering"}`;
      else if (event.type === "progress" && event.label !== message) message = event.label;
      else return;
      send();
    },
    stop: () => clearInterval(heartbeat),
  };
}

const failure = (text: string): CallToolResult => ({ content: [{ type: "text", text }], isError: true });

function resultOf(config: McpConfig, result: Result): CallToolResult {
  const { id, status, sources } = result;
  if (result.status === "done") {
    const cited = sources.map(({ title, url }) => `- ${title ? `${title}: ` : ""}${url}`);
    const warnings = (result.warnings ?? []).map((text) => `Warning: ${text}`);
    const texts = [asText(result.answer), ...warnings, ...(cited.length > 0 ? [`Sources:\n${cited.join("\n")}`] : [])];
    const structuredContent = {
      id,
      status,
      answer: result.answer,
      verified: result.verified,
      warnings: result.warnings,
      sources,
    };
    return { content: texts.map((text) => ({ type: "text", text })), structuredContent };
  }
  const report = result.status === "paused" ? howToDecide(config, id, result.pending) : result.report;
  return { ...failure(`Run ${id} has no answer. ${report}`), structuredContent: { id, status, report } };
}

function howToDecide({ command }: McpConfig, id: string, pending: readonly Pending[]): string {
  const ways = pending.map((call) => {
    const deny = `To refuse: ${command("deny", id, call.callId)}`;
    if (call.why === "question")
      return `${questionOf(call)}\nTo answer: ${command("answer", id, call.callId, "--text", "TEXT")}\n${deny}`;
    return `${[exactCall(call), ...warningsOf(call)].join("\n")}\nTo approve: ${command("approve", id, call.callId)}\n${deny}`;
  });
  const rule = "Show this to the user, who decides in a terminal. Do not decide for them, and do not call again.";
  return [`It is paused until a person decides. ${rule}`, ...ways].join("\n\n");
}
