// Words, links and times.

import type { ComponentChildren, VNode } from "preact";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../billing/common/time.ts";
import { spaced } from "../../../features/operations/wording.ts";
import { clock, useCell } from "../state/cell.ts";
import type { Tone } from "../state/outcomes.ts";
import { refresh } from "../state/resources.ts";
import { addressOf, type Query } from "../state/route.ts";

export interface Parent {
  children?: ComponentChildren;
}

const TONES: Record<Exclude<Tone, "plain">, string> = {
  good: "completed delivered active trialing paid healthy on",
  warn: "received pending retrying paused recovered past_due incomplete open partially_refunded",
  bad: "failed failing given_up unpaid uncollectible unknown live suspended disputed charged_back",
};

const UNITS = [
  ["day", DAY_MS],
  ["hour", HOUR_MS],
  ["minute", MINUTE_MS],
] as const;

const CLOCK_TIME = new Intl.DateTimeFormat("en-US", {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
});

const RELATIVE_TIME = new Intl.RelativeTimeFormat("en");

export function Badge({ word }: { word: string }): VNode {
  const tone = Object.entries(TONES).find(([, words]) => words.split(" ").includes(word))?.[0] ?? "plain";
  return <span class={`badge ${tone}`}>{spaced(word)}</span>;
}

export const Muted = ({ children }: Parent): VNode => <span class="muted">{children}</span>;

export function Link(props: Parent & { view: string; query?: Query; isCurrent?: boolean }): VNode {
  const href = addressOf(props.view, props.query);
  // The browser does nothing for a link to the page that is shown.
  const onClick = (): unknown => href === location.hash && refresh();
  return (
    <a href={href} aria-current={props.isCurrent} onClick={onClick}>
      {props.children}
    </a>
  );
}

export const CustomerLink = ({ id }: { id: string | null }): VNode | null =>
  id === null ? null : (
    <Link view="customer" query={{ id }}>
      <bdi>{id}</bdi>
    </Link>
  );

export const IdLink = ({ view, id }: { view: "event" | "delivery"; id: string }): VNode => (
  <Link view={view} query={{ id }}>
    <code>{id}</code>
  </Link>
);

export const Time = ({ at }: { at: string }): VNode => (
  <time dateTime={at} title={at}>
    {CLOCK_TIME.format(new Date(at))}
  </time>
);

export function RelativeTime({ at }: { at: string | number }): VNode {
  useCell(clock);
  const date = new Date(at);
  const ms = date.getTime() - Date.now();
  const [unit, size] = UNITS.find(([, length]) => Math.abs(ms) >= length) ?? ["second", SECOND_MS];
  const count = Math.trunc(ms / size);
  return (
    <time dateTime={date.toISOString()} title={CLOCK_TIME.format(date)}>
      {count ? RELATIVE_TIME.format(count, unit) : "just now"}
    </time>
  );
}

export const Json = ({ value }: { value: unknown }): VNode => <pre>{JSON.stringify(value, null, 2)}</pre>;
