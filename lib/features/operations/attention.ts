// Everything that needs a person, gathered from the few places that list it.
import { type ConcernKind, REMEDIES } from "../../billing/attention/concerns.ts";
import { type Outcome, outcomeList } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { RefusedError } from "../../engine/store/errors.ts";
import { shardsOf } from "../../engine/store/keys.ts";
import { getOne, indexedItemPage, itemPage } from "../../engine/store/reading.ts";
import { type AttemptRecord, type Delivery, failedList, openList } from "../../pipeline/delivery/deliveries.ts";
import { type Health, healthOf } from "../../pipeline/delivery/health.ts";
import { filterOf, type Receiver, receivers } from "../../pipeline/delivery/receivers.ts";
import { lackedAddress } from "../../pipeline/delivery/unaddressed.ts";
import { concernKey, concernList, type OpenConcern } from "../../pipeline/records/pointers.ts";
import { repairDelivery } from "../receivers/repairs.ts";
import { takesTestEvent } from "../receivers/test-event.ts";
import { dismissEvent } from "./events.ts";

export type AttentionKind = ConcernKind | "failed_event" | "failing_receiver";

const CONCERN_KINDS = Object.keys(REMEDIES) as ConcernKind[];

/** Mail that lacked an address is listed as that. Past this many, the receiver is listed too, in case one is not. */
const UNADDRESSED_PASSED_OVER = 20;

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

async function oldestFailure({ store }: Context, { id, kind }: Receiver): Promise<AttemptRecord | undefined> {
  const limit = kind === "mail" ? UNADDRESSED_PASSED_OVER : 1;
  const { rows, next } = await indexedItemPage<Delivery>(store, { pks: [failedList(id)], limit });
  const failures = rows.map(({ data }) => data.attempts.at(-1));
  return failures.find((attempt) => !lackedAddress(attempt)) ?? (next === undefined ? undefined : failures[0]);
}

async function failingReceiver(context: Context, receiver: Receiver): Promise<AttentionItem[]> {
  const { store } = context;
  const { id } = receiver;
  const [health, failure] = await Promise.all([
    getOne<Health>(store, healthOf(id).key),
    oldestFailure(context, receiver),
  ]);
  const since = health?.data.failingSince ?? failure?.at;
  if (since === undefined) return [];
  const detail = health?.data.lastError ?? failure?.error ?? null;
  const item = (remedy: string): AttentionItem[] => [
    { kind: "failing_receiver", subjectId: id, customerId: null, detail, since, remedy },
  ];
  if (failure) return item(`Once the receiver works again, run "billhook replay ${id}".`);
  const retried = "Its deliveries are still being retried. Fix the receiver";
  if (takesTestEvent(receiver.kind, filterOf(receiver)))
    return item(`${retried}, and check it with "billhook receivers test ${id}".`);
  // No test can show that this one is well again, so it is listed only while a delivery waits.
  return (await store.queryIndex({ pk: openList(id), limit: 1 })).length ? item(`${retried}.`) : [];
}

async function failingReceivers(context: Context): Promise<Attention> {
  const live = (await readSingleton(context.store, receivers)).filter(({ status }) => status !== "removed");
  const items = await Promise.all(live.map((receiver) => failingReceiver(context, receiver)));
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

/** A concern stays away until it changes. A failed event is given up, and stands as ignored, and so is a failed mail. */
export async function dismiss(context: Context, kind: AttentionKind, subjectId: string): Promise<void> {
  if (kind === "failing_receiver") {
    const remedy = "Replay or discard its failed deliveries, send it a test event, or remove it";
    throw new RefusedError("invalid", `A receiver is listed for as long as it fails. ${remedy}`);
  }
  if (kind === "failed_event") {
    if (await dismissEvent(context, subjectId)) return;
  } else {
    const key = concernKey(kind, subjectId);
    if (await getOne(context.store, key)) {
      if (kind === "notice_without_address") await repairDelivery(context, "discard", subjectId);
      return context.store.write([{ op: "delete", key }]);
    }
  }
  throw new RefusedError("not_found", "There is no such item. It may have resolved itself");
}
