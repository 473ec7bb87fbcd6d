// Cards, and what stands in them.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Resource } from "../state/resources.ts";
import { route } from "../state/route.ts";
import { type Parent, RelativeTime } from "./text.tsx";

export const Card = (props: Parent & { title: ComponentChildren; aside?: ComponentChildren }): VNode => (
  <section class="card">
    <header>
      <h2>{props.title}</h2>
      {props.aside}
    </header>
    {props.children}
  </section>
);

export const Empty = ({ children }: Parent): VNode => <p class="empty">{children}</p>;

/** Shows a resource, or why it cannot. What it could not refresh is marked as old. */
export function Loaded<Data>(props: { from: Resource<Data>; children: (data: Data) => ComponentChildren }): VNode {
  const { data, error, loadedAt } = props.from;
  return (
    <>
      {error && (
        <p class="failure" role="alert">
          {error.replace(/\.$/, "")}.
          {loadedAt !== undefined && (
            <>
              {" "}
              What is shown is from <RelativeTime at={loadedAt} />.
            </>
          )}
        </p>
      )}
      {data === undefined ? !error && <p class="empty loading">Loading…</p> : props.children(data)}
    </>
  );
}

/** By visit, so that Back finds them open. */
const opened = new Set<string>();

export function Disclosure({ id, summary, children }: Parent & { id: string; summary: ComponentChildren }): VNode {
  const key = `${route.value.visit} ${id}`;
  const [isOpen, setOpen] = useState(opened.has(key));
  function onToggle({ currentTarget }: { currentTarget: HTMLDetailsElement }): void {
    if (currentTarget.open) opened.add(key);
    else opened.delete(key);
    setOpen(currentTarget.open);
  }
  return (
    <details open={isOpen} onToggle={onToggle}>
      <summary>{summary}</summary>
      {children}
    </details>
  );
}

/** Names and their values. One with no value is left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }): VNode => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value)
      .map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);
