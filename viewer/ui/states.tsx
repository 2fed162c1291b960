import type { ComponentChildren, JSX } from "preact";
import { messageOf } from "../../src/core/errors.ts";
import type { Loaded } from "../data/use-load.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Problem({ error }: { error: unknown }): JSX.Element | null {
  if (error === undefined) return null;
  return (
    <p class="notice bad" role="alert">
      <Icon name="warn" />
      <span>{messageOf(error)}</span>
    </p>
  );
}

/** A value once it has come. If a refresh fails, the value stays, under the reason. */
export function Await<Value>(props: {
  loaded: Loaded<Value>;
  children: (value: Value) => ComponentChildren;
}): JSX.Element {
  const { value, error } = props.loaded;
  return (
    <>
      <Problem error={error} />
      {value !== undefined && props.children(value)}
      {value === undefined && error === undefined && (
        <p class="loading" role="status">
          <Icon name="spinner" /> Loading
        </p>
      )}
    </>
  );
}
