// Everything that needs a person, gathered from the few places that list it.

import { type ConcernKind, REMEDIES } from "../../billing/attention/concerns.ts";
import { isoFromMs } from "../../billing/common/time.ts";
import { type Outcome, outcomeList } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { shardsOf } from "../../engine/store/keys.ts";
import { getOne, indexedItemPage, itemPage } from "../../engine/store/reading.ts";
import { concernKey, concernList, type OpenConcern } from "../../pipeline/records/pointers.ts";
import { RECEIVER_ATTENTION_KINDS, type ReceiverAttention, receiverAttention } from "../receivers/attention.ts";
import { repairDelivery } from "../receivers/repairs.ts";
import { ownerOfEntry, readEntry } from "../search/entries.ts";
import { dismissEvent } from "./events.ts";
import type { AttentionItemView } from "./views.ts";

export type AttentionKind = ConcernKind | "failed_event" | ReceiverAttention["kind"];

const CONCERN_KINDS = Object.keys(REMEDIES) as ConcernKind[];

export const ATTENTION_KINDS: AttentionKind[] = [...RECEIVER_ATTENTION_KINDS, "failed_event", ...CONCERN_KINDS];

export interface AttentionItem extends Omit<OpenConcern, "kind"> {
  kind: AttentionKind;
  remedy: string;
}

export interface Attention {
  items: AttentionItem[];
  /** The kinds that have more items than were listed. */
  truncated: AttentionKind[];
}

const found = (kind: AttentionKind, items: AttentionItem[], next: string | undefined): Attention => ({
  items,
  truncated: next === undefined ? [] : [kind],
});

async function concerns({ store }: Context, kind: ConcernKind, limit: number): Promise<Attention> {
  const { rows, next } = await itemPage<OpenConcern>(store, { pks: [concernList(kind)], limit });
  const items = rows.map(({ data }) => ({ ...data, remedy: REMEDIES[kind] }));
  return found(kind, items, next);
}

async function failedEvents(context: Context, limit: number): Promise<Attention> {
  const request = { pks: shardsOf(outcomeList("failed")), descending: true, limit };
  const { rows, next } = await indexedItemPage<Outcome>(context.store, request);
  const items = rows.map(async ({ data: { entryId, error, at } }): Promise<AttentionItem> => {
    const remedy = `Fix the cause, then run "billhook replay ${entryId}".`;
    const customerId = await ownerOfEntry(context, await readEntry(context.store, entryId));
    return { kind: "failed_event", subjectId: entryId, customerId, detail: error, since: at, remedy };
  });
  return found("failed_event", await Promise.all(items), next);
}

const joined = (parts: Attention[]): Attention => ({
  items: parts.flatMap(({ items }) => items),
  truncated: parts.flatMap(({ truncated }) => truncated),
});

/** The kinds whose items can be a customer's. */
export async function listOwnedAttention(context: Context, limit: number): Promise<Attention> {
  const raised = CONCERN_KINDS.map((kind) => concerns(context, kind, limit));
  return joined(await Promise.all([failedEvents(context, limit), ...raised]));
}

/** Up to `limit` items of each kind. */
export async function listAttention(context: Context, limit: number): Promise<Attention> {
  const [items, owned] = await Promise.all([receiverAttention(context), listOwnedAttention(context, limit)]);
  return joined([{ items, truncated: [] }, owned]);
}

export const viewOfItem = (item: AttentionItem): AttentionItemView => ({ ...item, since: isoFromMs(item.since) });

/**
 * An item stays away until it changes. A failed event is given up, and stands as ignored, and so is a failed mail.
 * It gives the customer whose item it was.
 */
export async function dismiss(context: Context, kind: AttentionKind, subjectId: string): Promise<string | null> {
  const { store } = context;
  if (kind === "failing_receiver") {
    const remedy = "Replay or discard its failed deliveries, send it a test event, or remove it";
    throw new RefusedError("invalid", `A receiver is listed for as long as it fails. ${remedy}`);
  }
  if (kind === "paused_receiver") {
    throw new RefusedError("invalid", "A receiver is listed for as long as it is paused. Resume it, or remove it");
  }
  const missing = new RefusedError("not_found", "There is no such item. It may have resolved itself");
  if (kind === "failed_event") {
    if (!(await dismissEvent(context, subjectId))) throw missing;
    return ownerOfEntry(context, await readEntry(store, subjectId));
  }
  const key = concernKey(kind, subjectId);
  const item = await getOne<OpenConcern>(store, key);
  if (!item) throw missing;
  if (kind === "notice_without_address") await repairDelivery(context, "discard", subjectId);
  await store.write([{ op: "delete", key }]);
  return item.data.customerId;
}
