// Changing a run. A refusal often comes of the run's having moved on, which takes the form off the page, so it is shown apart.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { hasCode, messageOf } from "../../src/core/errors.ts";
import { post, runPath } from "../data/http.ts";
import { useSubmit } from "../data/use-load.ts";
import { runHref } from "../route.ts";
import { CopyButton } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Problem } from "../ui/states.tsx";
import { Text } from "../ui/text.tsx";

/** Posts to this run, brings the page up to date, and gives whether it worked. `words` are what the user typed. */
export type Act = (path: string, body?: object, words?: string) => Promise<boolean>;

interface Acting {
  act: Act;
  /** Why this server's agent did not take the run further after a decision. */
  refusal: string | undefined;
  notice: ComponentChildren;
}

export function useAct(id: string, refresh: () => Promise<void>): Acting {
  const [refusal, setRefusal] = useState<string>();
  const [failure, setFailure] = useState<{ error: unknown; words?: string }>();
  const act: Act = async (path, body, words) => {
    setFailure(undefined);
    try {
      const receipt = await post(runPath(id, path), body).finally(refresh);
      setRefusal(receipt.reason);
      // A decision on a child's call is recorded on its root, and that is the run that goes on.
      if (receipt.id !== id) location.assign(runHref(receipt.id));
      return true;
    } catch (error) {
      setFailure({ error, words });
      return false;
    }
  };
  return { act, refusal, notice: failure && <Failure {...failure} onClose={() => setFailure(undefined)} /> };
}

function Failure({ error, words, onClose }: { error: unknown; words?: string; onClose(): void }): JSX.Element {
  return (
    <div class="notice bad refused" role="alert">
      <Icon name="warn" />
      <div>
        <strong>
          {hasCode(error, "offline")
            ? "No reply came. See whether it went through before you try again."
            : "That did not go through."}
        </strong>{" "}
        {messageOf(error)}
        {words && (
          <div class="command">
            <div>
              <Text text={words} />
            </div>
            <CopyButton text={words} label="Copy what you typed" />
          </div>
        )}
      </div>
      <button type="button" class="quiet square" aria-label="Dismiss" onClick={onClose}>
        <Icon name="close" />
      </button>
    </div>
  );
}

export function ActButton(props: { label: string; class?: string; work(): Promise<unknown> }): JSX.Element {
  const { busy, error, submit } = useSubmit();
  return (
    <>
      <button type="button" class={props.class} disabled={busy} onClick={() => submit(props.work)}>
        {props.label}
      </button>
      <Problem error={error} />
    </>
  );
}
