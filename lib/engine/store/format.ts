// A release refuses what is stamped with a later format than its own, so during a deploy it waits and misreads nothing.
import type { Item } from "./store.ts";

/** Stamped on queue messages, on a data directory, and on every item that an earlier release could misread. */
export const FORMAT_VERSION = 2;

const FIRST_FORMAT = 1;

/** A Stripe event's entry, or a part of a large one. Tasks are left out, since an earlier release lacks some kinds. */
const isStripeEvent = ({ pk, sk }: Item): boolean =>
  pk.startsWith("entry#") && !pk.startsWith("entry#task_") && sk !== "outcome";

/** The earliest format that may read an item. What all functions share stays readable while they are replaced. */
export function formatOf(item: Item): number {
  if (isStripeEvent(item) || item.pk === "setting#sweep") return FIRST_FORMAT;
  // No function projects without reading this record, so raising its format shuts earlier releases out.
  if (item.pk === "setting#deployment") return (item.data as { format?: number }).format ?? FIRST_FORMAT;
  return FORMAT_VERSION;
}
