// Everything that needs a person, gathered from the few places that list it.
import { type ConcernKind, REMEDIES } from "../billing/concerns.ts";
import { type Health, healthOf } from "./delivery/health.ts";
import { receivers } from "./delivery/receivers.ts";
import { RefusedError } from "./errors.ts";
import { dismissEvent } from "./operations/events.ts";
import type { Context } from "./ports.ts";
import type { Delivery } from "./table/deliveries.ts";
import { failedList } from "./table/deliveries.ts";
import { shardsOf } from "./table/keys.ts";
import { type Outcome, outcomeList } from "./table/ledger.ts";
import { concernKey, concernList, type OpenConcern } from "./table/pointers.ts";
import { getOne, indexedItemPage, itemPage } from "./table/reading.ts";
import { readSingleton } from "./table/singletons.ts";

export type AttentionKind = ConcernKind | "failed_event" | "failing_receiver";

const CONCERN_KINDS = Object.keys(REMEDIES) as ConcernKind[];

export const ATTENTION_KINDS: AttentionKind[] = ["failing_receiver", "failed_event", ...CONCERN_KINDS];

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

export async function listFailedEvents({ store }: Context, limit: number): Promise<Attention> {
  const request = { pks: shardsOf(outcomeList("failed")), descending: true, limit };
  const { rows, next } = await indexedItemPage<Outcome>(store, request);
  const items = rows.map(({ data: { entryId, error, at } }): AttentionItem => {
    const remedy = `Fix the cause, then run "billhook replay ${entryId}".`;
    return { kind: "failed_event", subjectId: entryId, customerId: null, detail: error, since: at, remedy };
  });
  return found("failed_event", items, next);
}

async function failingReceiver({ store }: Context, id: string): Promise<AttentionItem[]> {
  const [health, { rows }] = await Promise.all([
    getOne<Health>(store, healthOf(id).key),
    indexedItemPage<Delivery>(store, { pks: [failedList(id)], limit: 1 }),
  ]);
  const oldestFailure = rows[0]?.data.attempts.at(-1);
  const since = health?.data.failingSince ?? oldestFailure?.at;
  if (since === undefined) return [];
  const detail = health?.data.lastError ?? oldestFailure?.error ?? null;
  const remedy = oldestFailure
    ? `Once the receiver works again, run "billhook replay ${id}".`
    : `Its deliveries are still being retried. Fix the receiver, and check it with "billhook receivers test ${id}".`;
  return [{ kind: "failing_receiver", subjectId: id, customerId: null, detail, since, remedy }];
}

async function failingReceivers(context: Context): Promise<Attention> {
  const live = (await readSingleton(context.store, receivers)).filter(({ status }) => status !== "removed");
  const items = await Promise.all(live.map(({ id }) => failingReceiver(context, id)));
  return { items: items.flat(), truncated: [] };
}

/** Up to `limit` items of each kind. */
export async function listAttention(context: Context, limit: number): Promise<Attention> {
  const parts = await Promise.all([
    failingReceivers(context),
    listFailedEvents(context, limit),
    ...CONCERN_KINDS.map((kind) => concerns(context, kind, limit)),
  ]);
  return { items: parts.flatMap(({ items }) => items), truncated: parts.flatMap(({ truncated }) => truncated) };
}

/** A concern stays away until it changes. A failed event is given up, and stands as ignored. */
export async function dismiss(context: Context, kind: AttentionKind, subjectId: string): Promise<void> {
  if (kind === "failing_receiver") {
    const remedy = "Replay or discard its failed deliveries, send it a test event, or remove it";
    throw new RefusedError("invalid", `A receiver is listed for as long as it fails. ${remedy}`);
  }
  if (kind === "failed_event") {
    if (await dismissEvent(context, subjectId)) return;
  } else {
    const key = concernKey(kind, subjectId);
    if (await getOne(context.store, key)) return context.store.write([{ op: "delete", key }]);
  }
  throw new RefusedError("not_found", "There is no such item. It may have resolved itself");
}
