import { Agent } from "@earendil-works/pi-agent-core";
import { streamSimple } from "@earendil-works/pi-ai/api/openai-completions";
import { piSubject } from "./pi-shared.mjs";

export default (baseUrl) => piSubject(Agent, baseUrl, { streamFn: streamSimple });
