// A team is agents used as tools. The loop runs such a call as a child run: see `delegate` in core/step/observe.ts.

import { type Tool, tool } from "../core/contracts/tool.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import { MEMBER } from "../runtime/options.ts";

/**
 * Makes an agent a tool of another agent. `description` tells the caller's model what to use it for. The agent keeps
 * its own tools and history: it sees only the task that it is given, and returns only its answer and sources. Its own
 * `approve` is asked before the root's, and that wait counts towards the caller's `timeMs`.
 */
export function asTool<Answer, Context>(agent: Agent<Answer, Context>, description: string): Tool<Context> {
  const task = { type: "string", description: "The whole task. The agent sees nothing else." };
  const made = tool<{ task: string }, Context>({
    description,
    input: { type: "object", properties: { task }, required: ["task"] },
    // Handing over a task has no effect of its own. The member's calls are each judged by their own risk.
    risk: "read",
    run: (input, { signal, context }) => agent.run(input.task, { signal, context }),
  });
  return Object.freeze({ ...made, [MEMBER]: setupOf(agent) });
}
