import { asText, isObject, type Json } from "../../src/core/json.ts";
import type { EventOf } from "../../src/core/record/events.ts";
import { counted } from "../../src/text/format.ts";
import { runHref } from "../route.ts";
import type { NoteProps } from "../ui/note.tsx";
import { Input } from "../ui/text.tsx";

/** The marks of the built-in patterns in words. Any other shows its data. */
export function describeMark({ name, data }: Pick<EventOf<"mark">, "name" | "data">): NoteProps {
  const { round, score, lesson, verdict, runId, tally } = (isObject(data) ? data : {}) as Record<
    string,
    Json | undefined
  >;
  const by = round === undefined ? undefined : `round ${round}`;
  if (name === "critique" && typeof lesson === "string")
    return { icon: "flag", tone: "live", title: `Critique: ${score} of 10`, by, text: lesson };
  if (name === "check" && verdict === true) return { icon: "done", tone: "good", title: "Check passed", by };
  if (name === "check" && typeof verdict === "string")
    return { icon: "failed", tone: "bad", title: "Check failed", by, text: verdict };
  if (name === "score" && typeof runId === "string") {
    return { icon: "flag", title: <a href={runHref(runId)}>{`Score ${asText(score)} for ${runId}`}</a> };
  }
  if (name === "vote" && Array.isArray(tally)) {
    const lines = tally.filter(isObject).map((entry) => describeVotes(entry as Record<string, Json>));
    return { icon: "flag", tone: "live", title: "Vote", text: lines.join("\n") };
  }
  return { icon: "flag", title: name.replace(/^./, (first) => first.toUpperCase()), children: <Input input={data} /> };
}

const describeVotes = ({ answer, votes }: Record<string, Json>): string =>
  `${counted(Number(votes), "vote")} for: ${asText(answer)}`;
