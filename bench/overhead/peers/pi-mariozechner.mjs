import { Agent } from "@mariozechner/pi-agent-core";
import { piSubject } from "./pi-shared.mjs";

export default (baseUrl) => piSubject(Agent, baseUrl);
