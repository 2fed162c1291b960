// What a check rests on, and what it could not show.
import type { JSX } from "preact";
import { asText, isObject } from "../../src/core/json.ts";
import type { Findings } from "../../src/core/record/events.ts";
import { Icon } from "../ui/icon.tsx";
import { Terms } from "../ui/terms.tsx";
import { Input } from "../ui/text.tsx";

const BASES: Record<string, string> = {
  tests: "each test, by name",
  counts: "counts of tests only",
  "exit-code": "the exit code only",
};

export function Warnings({ warnings = [] }: Findings): JSX.Element {
  return (
    <>
      {warnings.map((warning) => (
        <p key={warning} class="notice warn">
          <Icon name="warn" />
          <span>{warning}</span>
        </p>
      ))}
    </>
  );
}

/** That of `fix` in words. Any other is shown as its data. */
export function Evidence({ evidence, warnings }: Findings): JSX.Element {
  const { command, basis, passed, mended, added, stillFailing } = isObject(evidence) ? evidence : {};
  const words = (value: unknown) => (Array.isArray(value) ? value.map(asText).join("\n") : asText(value)) || undefined;
  const terms = {
    Ran: words(command),
    "Judged by": BASES[asText(basis)],
    Passed: words(passed),
    "Failed before, pass now": words(mended),
    "New tests": words(added),
    "Failed before too": words(stillFailing),
  };
  return (
    <>
      {terms["Judged by"] ? <Terms terms={terms} /> : evidence !== undefined && <Input input={evidence} />}
      <Warnings warnings={warnings} />
    </>
  );
}
