import type { ModelCall } from "../../core/contracts/model.ts";
import { probeJson } from "../../net/index.ts";
import { type Endpoint, urlOf } from "../endpoint.ts";
import { idleOf } from "../options.ts";

const PROBE_MS = 5000;

interface ProbeOptions {
  body?: object;
  query?: Record<string, string>;
  patienceMs?: number;
  onStatus?(status: number): void;
}

/** Asks a server about itself. Whatever goes wrong gives undefined: the first real request will say what it was. */
export function probe<Answer>(
  endpoint: Endpoint,
  path: string,
  { signal }: ModelCall,
  { body, query = {}, patienceMs = PROBE_MS, onStatus }: ProbeOptions = {},
): Promise<Answer | undefined> {
  const idleMs = Math.min(patienceMs, idleOf(endpoint.options));
  const url = urlOf(endpoint, path);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  const request = { url, headers: endpoint.headers, signal, idleMs };
  return probeJson({ ...request, body: body && [Buffer.from(JSON.stringify(body))] }, onStatus) as Promise<
    Answer | undefined
  >;
}
