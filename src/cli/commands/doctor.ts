import { resolve } from "node:path";
import type { Command } from "commander";
import type { Progress } from "../../core/contracts/model.ts";
import { inContext, toolSpecs } from "../../core/step/setup.ts";
import type { Finding } from "../../doctor/index.ts";
import type { Agent } from "../../index.ts";
import { wrap } from "../layout.ts";
import {
  commaList,
  contextOption,
  defined,
  type ModelFlags,
  modelOptions,
  type ProtocolFlags,
  protocolOptions,
} from "../options.ts";
import { columnsOf, hideCredentials, oneLine, painter, print, printJson } from "../terminal.ts";

interface DoctorFlags extends ModelFlags, ProtocolFlags {
  agent?: string;
  tools?: string[];
  mcp?: string;
  context?: unknown;
  json?: boolean;
}

const COLOURS = { ok: "green", warning: "yellow", problem: "red" } as const;
const MARGIN = "problem  protocol  ".length;

export function define(command: Command): void {
  command
    .description("Check that a model, its server and your tools work together")
    .option("--agent <file>", "check this agent's model and tools; no tool is run")
    .option("--tools <a,b>", "check these built-in tools", commaList)
    .option("--mcp <file>", "check the tools of the MCP servers in this JSON file");
  protocolOptions(modelOptions(contextOption(command)))
    .option("--json", "print the findings as JSON on standard output")
    .addHelpText("after", "\nThe checks send about 20,000 tokens to the model. A problem gives exit code 1.")
    .action(doctor);
}

async function doctor({ agent: file, json, context, ...choices }: DoctorFlags): Promise<void> {
  const [{ withAgent }, { memoryJournal }] = await Promise.all([
    import("../with-agent.ts"),
    import("../../journals/memory.ts"),
  ]);
  const recipe = defined({ kind: "run", file: file && resolve(file), ...choices });
  const findings = await withAgent(recipe, memoryJournal(), (agent) =>
    findingsOn(agent, context, json ? () => {} : show),
  );
  const ok = !findings.some(({ level }) => level === "problem");
  if (json) printJson({ ok, findings });
  process.exitCode = ok ? 0 : 1;
}

async function findingsOn(agent: Agent, context: unknown, onFinding: (finding: Finding) => void): Promise<Finding[]> {
  const [{ examine }, { setupOf }, { openScreen }] = await Promise.all([
    import("../../doctor/index.ts"),
    import("../../runtime/agent.ts"),
    import("../screen.ts"),
  ]);
  const setup = await inContext(setupOf(agent), context);
  const { model, fallbacks, protocol } = setup;
  const tools = toolSpecs(setup);
  const subject = { model, fallbacks, protocol, tools: tools.length ? tools : undefined };
  const findings: Finding[] = [];
  const wait = () => openScreen((spinner) => [`${spinner} Checking`]);
  let screen = wait();
  try {
    const call = {
      signal: new AbortController().signal,
      onProgress: (progress: Progress) => screen.progress(progress),
    };
    for await (const finding of examine(subject, call)) {
      screen.close();
      findings.push(finding);
      onFinding(finding);
      screen = wait();
    }
  } finally {
    screen.close();
  }
  return findings;
}

function show({ level, topic, message }: Finding): void {
  const text = wrap(hideCredentials(oneLine(message)), Math.max(30, columnsOf(process.stdout) - MARGIN - 1));
  const label = painter(process.stdout)(COLOURS[level], level.padEnd(9)) + topic.padEnd(10);
  print(label + text.join(`\n${" ".repeat(MARGIN)}`));
}
