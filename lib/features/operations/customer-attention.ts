// What needs attention for one customer. It reads the items of the attention list itself, so the two cannot disagree.

import { REMEDIES } from "../../billing/attention/concerns.ts";
import type { Context } from "../../engine/ports.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { concernKey, type OpenConcern } from "../../pipeline/records/pointers.ts";
import type { WithAttention } from "../../pipeline/records/records.ts";
import { undeliveredOf } from "../receivers/undelivered.ts";
import type { DeliveryView } from "../receivers/views.ts";
import { type AttentionItem, listOwnedAttention, viewOfItem } from "./attention.ts";
import type { CustomerAttentionItem } from "./views.ts";

const ITEMS_SEARCHED = 100;

type Subject = WithAttention & { stripeId: string };

/** However long the list is, these are found. One that was dismissed has no item. */
async function raisedBy(store: Store, customerId: string, subjects: Subject[]): Promise<AttentionItem[]> {
  const keys = subjects.flatMap(({ stripeId, concerns }) => concerns.map(({ kind }) => concernKey(kind, stripeId)));
  const items = await getAll<OpenConcern>(store, [...keys, concernKey("access_changed_by_upgrade", customerId)]);
  return items.flatMap((item) => (item ? { ...item.data, remedy: REMEDIES[item.data.kind] } : []));
}

function undeliveredItem({
  id,
  customerId,
  type,
  url,
  paused,
  attempts,
  createdAt,
}: DeliveryView): CustomerAttentionItem {
  const cause = paused ? "the receiver is paused" : attempts.at(-1)?.error;
  return {
    kind: "undelivered",
    subjectId: id,
    customerId,
    detail: `${type} to ${url}: ${cause}`,
    since: createdAt,
    remedy: `Its receiver has not taken it, and may be out of date. Once that works, run "billhook replay ${id}".`,
  };
}

export async function attentionOf(
  context: Context,
  customerId: string,
  subjects: Subject[],
): Promise<CustomerAttentionItem[]> {
  const [listed, raised, undelivered] = await Promise.all([
    listOwnedAttention(context, ITEMS_SEARCHED),
    raisedBy(context.store, customerId, subjects),
    undeliveredOf(context.store, customerId),
  ]);
  const theirs = [...listed.items.filter((item) => item.customerId === customerId), ...raised].map(viewOfItem);
  const items = [...new Map(theirs.map((item) => [`${item.kind} ${item.subjectId}`, item])).values()];
  const unlisted = undelivered.filter(({ id }) => !items.some(({ subjectId }) => subjectId === id));
  return [...items, ...unlisted.map(undeliveredItem)];
}
