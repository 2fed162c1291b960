import type { ToolLike } from "../core/contracts/tool.ts";
import { counted } from "../text/format.ts";
import { interruptible } from "./interrupt.ts";
import { wrongCall } from "./options.ts";
import { withProgress } from "./screen.ts";
import { oneLine, paint, tell } from "./terminal.ts";

type Tools = Record<string, ToolLike<unknown>>;

export interface ToolChoice {
  /** The only tools to take: built-in ones, or an agent file's own. */
  tools?: string[];
  docs?: string[];
  mcp?: string;
  /** The private hosts that `fetch_url` may read, or "all". */
  allowPrivate?: string[];
}

interface OpenTools {
  tools?: Tools;
  close?(): Promise<void>;
}

const UNREADABLE_SHOWN = 5;

/** The tools that the flags ask for, in place of or beside an agent's `own`. No `tools` means no change. */
export async function openTools(choice: ToolChoice, own: Tools = {}): Promise<OpenTools> {
  if (!choice.tools && !choice.docs && !choice.mcp) return {};
  const documents = choice.docs ? await documentTools(choice.docs) : {};
  const named = choice.tools ? await namedTools(choice.tools, { ...own, ...documents }, choice.allowPrivate) : own;
  const tools = joined(named, documents);
  return choice.mcp ? withServers(tools, choice.mcp) : { tools };
}

async function withServers(tools: Tools, file: string): Promise<OpenTools> {
  const { mcpTools } = await import("../tools/mcp/index.ts");
  const servers = await interruptible((signal) => mcpTools(file, { signal }));
  try {
    return { tools: joined(tools, servers.tools as Tools), close: servers.close };
  } catch (error) {
    await servers.close();
    throw error;
  }
}

async function namedTools(names: string[], available: Tools, hosts: string[] = []): Promise<Tools> {
  const { askUser, calculate, fetchUrl, webSearch, wikipedia } = await import("../tools/index.ts");
  const builtIn: Record<string, () => Tools> = {
    calculate: () => ({ calculate }),
    wikipedia: () => ({ ...wikipedia() }),
    search: () => ({ ...wikipedia() }),
    lookup: () => ({ ...wikipedia() }),
    fetch_url: () => ({ fetch_url: fetchUrl({ allowPrivate: hosts.includes("all") || hosts }) }),
    web_search: () => ({ web_search: webSearch() }),
    ask_user: () => ({ ask_user: askUser }),
    none: () => ({}),
  };
  const sets = names.map((name) => {
    if (Object.hasOwn(available, name)) return { [name]: available[name] };
    if (Object.hasOwn(builtIn, name)) return builtIn[name]?.();
    const known = [...new Set([...Object.keys(available), ...Object.keys(builtIn)])].join(", ");
    throw wrongCall(`There is no tool "${name}". --tools takes: ${known}.`);
  });
  return Object.assign({}, ...sets);
}

async function documentTools(paths: string[]): Promise<Tools> {
  const { documents, indexDocuments } = await import("../tools/index.ts");
  const { unreadable } = await interruptible((signal) =>
    withProgress((show) =>
      indexDocuments(paths, {
        signal,
        onProgress: (done, total) => total > 1 && show({ label: "Indexing", done, total }),
      }),
    ),
  );
  for (const { path, reason } of unreadable.slice(0, UNREADABLE_SHOWN)) {
    tell(`${paint("yellow", "Left out:")} ${oneLine(path)}. ${oneLine(reason)}`);
  }
  const more = unreadable.length - UNREADABLE_SHOWN;
  if (more > 0) tell(`${paint("yellow", "Left out:")} ${counted(more, "more file")}.`);
  return { ...documents(paths, { onUnreadable: () => {} }) };
}

function joined(tools: Tools, more: Tools): Tools {
  const twice = Object.keys(more).find((name) => Object.hasOwn(tools, name) && tools[name] !== more[name]);
  if (twice) throw wrongCall(`Two tools are named "${twice}". Leave one of them out of --tools, --docs or --mcp.`);
  return { ...tools, ...more };
}

/** They only read. The tiny model cannot choose among tools: given a search, it searches for sums. */
export async function defaultTools(model: string | undefined): Promise<string[]> {
  const isTiny = model?.startsWith("local:") && model === (await import("../models/local/catalog.ts")).TINY.spec;
  return isTiny ? ["calculate"] : ["calculate", "wikipedia", "fetch_url"];
}
