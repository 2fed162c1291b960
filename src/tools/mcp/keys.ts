// Other clients' files have keys of their own. Each is honoured, warned of, or refused if it may switch tools off.

import { warn } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { matchesName } from "../../text/wildcard.ts";

/** Names, which may have a `*`. A name must be in every list of `only`, and not in `never`. */
export interface Selection {
  only: string[][];
  never: string[];
}

type Entry = Record<string, unknown>;

const ONLY_TOOLS = /^(?:(?:include|enable|allow)(?:d|ed)?[_-]?)?tools$/i;
const NEVER_TOOLS = /^(?:disabled?|excluded?|blocked|denied|disallowed)[_-]?tools$/i;
const ONLY_SERVERS = /^(?:allowed|allowMCPServers)$/;
const NEVER_SERVERS = /^(?:excluded|excludeMCPServers|disabledMcp(?:json)?Servers)$/;
const MAY_SWITCH_OFF =
  /^(?=.*tool)(?=.*(?:able|clude|allow|block|den[iy]|filter|hid|list))|^tools?(?:Configuration|Policy)$/i;
const HONOURED = [
  ...["command", "args", "env", "envFile", "cwd", "url", "serverUrl", "httpUrl", "headers", "type", "transport"],
  ...["transportType", "disabled", "enabled", "isActive", "trust", "risk", "timeoutMs"],
];
const NOTE = /^(?:[_$/]|(?:name|title|description|comment|version|icon|gallery)$)/;
const INSTEAD: [key: RegExp, ours: string][] = [
  [/timeout/i, 'Use "timeoutMs".'],
  [/approve|always_?allow/i, 'Use "risk" or "trust".'],
  [/auth|token/i, 'Put credentials in "headers" or "env".'],
];

/** The tools that a server's entry leaves on. */
export function selectedTools(server: string, entry: Entry): Selection {
  for (const key of keysInUse(entry)) {
    if (HONOURED.includes(key) || NOTE.test(key) || ONLY_TOOLS.test(key) || NEVER_TOOLS.test(key)) continue;
    reportUnsupported(key, `of the server "${server}"`);
  }
  return selection(entry, ONLY_TOOLS, NEVER_TOOLS);
}

/** The servers that a file leaves on. It may be an editor's settings, so keys on other subjects are not ours to judge. */
export function selectedServers(file: Entry): Selection {
  const settings = { ...file, ...(isObject(file.mcp) ? file.mcp : {}) };
  for (const key of keysInUse(settings)) {
    const isRead = /^mcp(Servers)?$/.test(key) || ONLY_SERVERS.test(key) || NEVER_SERVERS.test(key);
    if (!isRead && /^[^.]*(?:tool|mcp|permission)[^.]*$/i.test(key)) reportUnsupported(key, "outside a server's entry");
  }
  return selection(settings, ONLY_SERVERS, NEVER_SERVERS);
}

export function isSelected(name: string, { only, never }: Selection): boolean {
  const isIn = (list: string[]) => list.some((pattern) => matchesName(name, pattern));
  return only.every(isIn) && !isIn(never);
}

/** Clients write empty lists and objects for what their user has not set. */
function keysInUse(entry: Entry): string[] {
  return Object.keys(entry).filter((key) => typeof entry[key] !== "object" || Object.keys(entry[key] ?? {}).length > 0);
}

function reportUnsupported(key: string, where: string): void {
  const instead = INSTEAD.find(([pattern]) => pattern.test(key))?.[1];
  if (!instead && MAY_SWITCH_OFF.test(key)) {
    throw new Error(
      `"${key}" ${where} is not supported. List a server's tools in its "includeTools" or "excludeTools"`,
    );
  }
  warn(`the MCP setting "${key}" ${where} has no effect here. ${instead ?? "Remove it, or check its spelling."}`);
}

function selection(entry: Entry, only: RegExp, never: RegExp): Selection {
  const lists = (wanted: RegExp): string[][] =>
    Object.entries(entry).flatMap(([key, list]) => {
      if (!wanted.test(key) || list === null) return [];
      if (Array.isArray(list) && list.every((name) => typeof name === "string")) return [list];
      throw new Error(`"${key}" must be a list of names, as in ["search"]`);
    });
  return { only: lists(only), never: lists(never).flat() };
}
