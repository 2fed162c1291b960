import type { JSX } from "preact";

/** Names and their texts. Those without a text are left out. */
export function Terms({ terms }: { terms: Record<string, string | undefined> }): JSX.Element {
  return (
    <dl class="terms">
      {Object.entries(terms).map(
        ([name, text]) =>
          text !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
