import { fromBase64 } from "@exodus/bytes/base64.js";
import type { Journal } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import type { Decision } from "../../core/record/events.ts";
import { cancel, steer } from "../../runs/control.ts";
import type { Attachment } from "../../runtime/attachments.ts";
import type { Forking } from "../../runtime/fork-events.ts";
import type { Reopening, Starting } from "../../runtime/run-events.ts";
import type { Launcher } from "./launcher.ts";
import { find } from "./read-routes.ts";
import type { Route } from "./route.ts";
import { ATTACHMENTS, BY, choice, HISTORY, integer, LIMITS, named, text, words } from "./schemas.ts";

const post = <Input>(
  path: string,
  name: string,
  rest: Omit<Route<Input>, "method" | "path" | "name" | "reply">,
): Route => ({
  method: "post",
  path,
  name,
  reply: named("Receipt"),
  ...rest,
});

/** Options as JSON can hold them. */
type Sent<Options> = Omit<Options, "attachments"> & { attachments?: (Omit<Attachment, "data"> & { data: string })[] };

function decoded<Input extends Sent<object>>({ attachments, ...rest }: Input) {
  const bytesOf = (data: string, index: number): Uint8Array => {
    try {
      return fromBase64(data.replace(/\s/g, ""));
    } catch {
      throw new ThoughtloopError(
        "invalid-attachment",
        `The data of attachment ${index + 1} must be base64 alone, without a "data:" prefix.`,
      );
    }
  };
  return { ...rest, attachments: attachments?.map((file, index) => ({ ...file, data: bytesOf(file.data, index) })) };
}

export function writeRoutes(journal: Journal, launcher: Launcher): Route[] {
  return [
    post<Sent<Starting & { task: string; id?: string }>>("/runs", "startRun", {
      summary: "Start a run.",
      input: {
        task: words("What the agent is to do."),
        id: words("Your own id, which makes a retry safe."),
        limits: LIMITS,
        attachments: ATTACHMENTS,
        history: HISTORY,
      },
      required: ["task"],
      handle: ({ input, c }) => launcher.start(c.req.raw, decoded(input)),
    }),
    post<Sent<Reopening>>("/runs/:id/resume", "resumeRun", {
      summary: "Continue a run, perhaps with a new turn or higher limits.",
      input: {
        message: words("A user's turn. It denies the approvals that are still pending."),
        attachments: ATTACHMENTS,
        limits: LIMITS,
      },
      handle: ({ id, input, c }) => launcher.resume(c.req.raw, id, decoded(input)),
    }),
    post<Sent<Forking & { id?: string }>>("/runs/:id/fork", "forkRun", {
      summary: "Start a new run that shares this one's first steps.",
      input: {
        afterStep: integer("The last step to share."),
        id: words("Your own id for the fork, which makes a retry safe."),
        message: words("Added after it."),
        attachments: ATTACHMENTS,
        limits: LIMITS,
      },
      required: ["afterStep"],
      handle: ({ id, input, c }) => launcher.fork(c.req.raw, id, decoded(input)),
    }),
    post<Decision & { asked?: number }>("/runs/:id/decisions", "decide", {
      summary: "Decide on a pending call. The run continues once none is left.",
      input: {
        callId: words("From the pending call."),
        type: choice("approve", "deny", "answer", "record"),
        input: { type: "object", description: "For approve: the whole input to run with, in place of the model's." },
        text: words("For answer."),
        reason: text("For deny. The model reads it."),
        observation: text("For record: what came of a call whose outcome is unknown."),
        asked: integer("From the pending call. With it, a late decision cannot answer a later question."),
        by: BY,
      },
      required: ["callId", "type"],
      handle: ({ id, input, c }) => launcher.decide(c.req.raw, id, input),
    }),
    post<{ text: string; by?: string }>("/runs/:id/steer", "steerRun", {
      summary: "Send a message that the model reads before its next step.",
      input: { text: words("What to tell the model."), by: BY },
      required: ["text"],
      async handle({ id, input }) {
        await steer(journal, id, input.text, input);
        const { owned, status } = await find(journal, id);
        return owned || ["queued", "waiting", "paused", "done"].includes(status) ? { id } : launcher.leftToUser(id);
      },
    }),
    post<{ by?: string }>("/runs/:id/cancel", "cancelRun", {
      summary: "Stop a run and its children.",
      input: { by: BY },
      handle: ({ id, input }) => cancel(journal, id, input).then(() => ({ id })),
    }),
    settling(journal, "keep", "Apply a run's changes to the project, all or none."),
    settling(journal, "discard", "Remove a run's working copy."),
  ];
}

function settling(journal: Journal, how: "keep" | "discard", summary: string): Route {
  return post<{ seen?: number }>(`/runs/:id/${how}`, `${how}Changes`, {
    summary,
    input: {
      seen: integer(
        "The seq of the last event that you saw. If the run has later events, the request fails with run-changed.",
      ),
    },
    async handle({ id, input }) {
      await (await import("./changes.ts")).settle(journal, id, how, input.seen);
      return { id };
    },
  });
}
