import { userInfo } from "node:os";
import { asText, clip, isObject } from "../core/json.ts";
import type { Decision, Pending } from "../core/record/events.ts";
import { formatOrigin } from "../text/format.ts";
import { revealHidden } from "../text/visible.ts";
import { askChoice, askLine, dropTypeAhead } from "./ask.ts";
import { editInput } from "./edit-input.ts";
import { wrap } from "./layout.ts";
import { columnsOf, oneLine, paint, plain, tell } from "./terminal.ts";
import { exactCall } from "./trace/rows.ts";

/** Who decides, steers or cancels from this process. */
export function whoAmI(): string {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER ?? "unknown"; // A container's user may have no name.
  }
}

/** The model's thought comes first and is truncated, so that the exact call is next to the question. */
export function pendingLines(pending: Pending, colour = paint, columns = columnsOf(process.stderr)): string[] {
  const framed = (lines: string[]) => ["", ...lines.map((line) => `${colour("yellow", "┃")} ${line}`.trimEnd())];
  if (pending.why === "question") {
    const question = asText(isObject(pending.input) ? pending.input.question : pending.input);
    return framed([colour(["yellow", "bold"], "The agent asks"), ...wrap(plain(revealHidden(question)), columns - 3)]);
  }
  const title =
    pending.why === "approval"
      ? "Approval needed"
      : "Outcome unknown: this call was started, and no result was recorded";
  const thought =
    pending.thought?.trim() &&
    `The model's thought, unverified: “${clip(revealHidden(oneLine(pending.thought)), 400)}”`;
  const prose = (text: string) => wrap(text, columns - 3);
  const [tool = "", ...input] = exactCall(pending);
  const lines = [
    colour(["yellow", "bold"], title),
    ...(thought ? prose(thought).map((line) => colour(["dim", "italic"], line)) : []),
    ...(pending.flags ?? [])
      .flatMap((flag) => prose(`Warning: ${revealHidden(oneLine(flag))}`))
      .map((line) => colour("yellow", line)),
    "",
    colour(["cyan", "bold"], tool),
    ...input,
    ...(pending.origins?.length ? ["", colour("dim", "Where each value came from:")] : []),
    ...(pending.origins ?? []).flatMap((origin) =>
      prose(revealHidden(oneLine(formatOrigin(origin)))).map((line) =>
        colour(origin.from === "nowhere" ? "yellow" : "dim", line),
      ),
    ),
  ];
  return framed(lines);
}

/** Asks the person at the terminal. `undefined` means that the call stays pending. */
export async function askDecision(pending: Pending, isEdited = false): Promise<Decision | undefined> {
  const { callId, input, why } = pending;
  const by = whoAmI();
  tell(pendingLines(pending).join("\n"));
  if (why === "question") {
    await dropTypeAhead();
    const text = await askLine(`${paint("bold", "Your answer")} (Enter: later): `);
    return text ? { callId, type: "answer", text, by } : undefined;
  }
  const choice =
    why === "approval"
      ? await askChoice("Run it?", ["yes", "no", "edit", "later"])
      : await askChoice("Find out whether it took effect. Then:", ["again", "record", "skip", "later"]);
  if (choice === "yes" || choice === "again") return { callId, type: "approve", ...(isEdited && { input }), by };
  if (choice === "edit") {
    const edited = await editInput(input);
    if (edited === undefined) return askDecision(pending, isEdited);
    return askDecision({ ...pending, input: edited, thought: undefined, origins: undefined }, true);
  }
  if (choice === "record") {
    const observation = await askLine("What happened? The model will be told: ");
    return observation ? { callId, type: "record", observation, by } : undefined;
  }
  if (choice !== "no" && choice !== "skip") return undefined;
  const reason = await askLine("A reason for the model (optional): ");
  return reason === undefined ? undefined : { callId, type: "deny", ...(reason && { reason }), by };
}
