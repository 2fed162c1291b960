// Where each value in a call's input came from. A link leads to that place, and the value is marked there.
import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";
import { clip, isObject, type Json } from "../../src/core/json.ts";
import type { Origin } from "../../src/core/record/events.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { href } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { Note } from "../ui/note.tsx";
import { Input } from "../ui/text.tsx";

/** The address's query, which holds what such a link is after. */
export const Sought = createContext(new URLSearchParams());

/** The value to mark in a source of this kind, if a link is after one. */
export function useSought(from: Origin["from"], tool?: string): string | undefined {
  const query = useContext(Sought);
  return (query.get("from") === from && (!tool || query.get("tool") === tool) && query.get("value")) || undefined;
}

interface TracedProps {
  run: { id: string; isChild: boolean };
  /** `proposed` is the model's own input, where a person may have edited it. The origins are of that one. */
  call: { tool: string; input: Json; proposed?: Json; origins?: Origin[] };
  whole?: boolean;
  /** Says once more, below the input, which values came from nowhere. */
  warns?: boolean;
}

export function TracedInput({ run, call, whole, warns }: TracedProps): JSX.Element {
  const { tool, input, proposed = input, origins = [] } = call;
  const valueAt = (of: Json, field: string) => JSON.stringify(isObject(of) ? of[field] : of);
  const isEdited = (field: string) => valueAt(input, field) !== valueAt(proposed, field);
  // A field's own name may hold a dot, so the longest name that fits is the one.
  const fields = isObject(proposed) ? Object.keys(proposed).sort((a, b) => b.length - a.length) : [];
  const fieldOf = ({ path }: Origin) =>
    fields.find((name) => path.startsWith(name) && /^$|^[.[]/.test(path.slice(name.length))) ?? "";
  const standing = origins.filter((origin) => !isEdited(fieldOf(origin)));
  const invented = standing
    .filter(({ from }) => from === "nowhere")
    .map(({ path }) => revealHidden(path) || "The input");
  const about = (field: string) => (
    <span class="origins">
      {isEdited(field) && <span class="tag">edited by a person</span>}
      {standing
        .filter((origin) => fieldOf(origin) === field)
        .map((origin) => (
          <OriginTag key={origin.path} run={run} tool={tool} origin={origin} within={origin.path.slice(field.length)} />
        ))}
    </span>
  );
  return (
    <>
      <Input input={input} whole={whole} about={about} />
      {warns && invented.length > 0 && (
        <Note
          icon="warn"
          tone="warn"
          title={`From nowhere: ${invented.join(", ")}`}
          text="Only the model has said this. Check it before you approve."
        />
      )}
    </>
  );
}

function OriginTag(props: { run: TracedProps["run"]; tool: string; origin: Origin; within: string }): JSX.Element {
  const { run, tool, origin, within } = props;
  const { from, step, value } = origin;
  const words: Record<Origin["from"], string> = {
    // A child's task may have been written by its parent's model.
    user: run.isChild ? "from the task that its parent gave" : "from the user",
    instructions: "from the instructions",
    schema: "from the tool's schema",
    observation: `from the result of step ${step}`,
    computed: "could be computed from known numbers",
    reworded: "reworded from known words",
    nowhere: "from nowhere",
  };
  const label = `${within && `${revealHidden(`${within} ${clip(value, 30)}`)}: `}${words[from] ?? from}`;
  if (from === "nowhere") {
    return (
      <span class="tag warn">
        <Icon name="warn" /> {label}
      </span>
    );
  }
  if (from === "computed" || from === "reworded") return <span class="tag">{label}</span>;
  const query = new URLSearchParams({ from, value: value.replace(/…$/, ""), ...(from === "schema" && { tool }) });
  return (
    <a class="tag live" href={href(["runs", run.id, ...(step ? ["steps", step] : ["prompt"])], query)}>
      <Icon name="link" /> {label}
    </a>
  );
}
