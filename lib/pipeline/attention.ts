// Everything that needs a person, gathered from the few places that list it.
import { type ConcernKind, REMEDIES } from "../billing/concerns.ts";
import { type Health, healthOf } from "./delivery/health.ts";
import { receivers } from "./delivery/receivers.ts";
import type { Context } from "./ports.ts";
import type { Delivery } from "./table/deliveries.ts";
import { failedList } from "./table/deliveries.ts";
import { shardsOf } from "./table/keys.ts";
import { type Outcome, outcomeList } from "./table/ledger.ts";
import { concernList, type OpenConcern } from "./table/pointers.ts";
import { getOne, indexedItemPage, itemPage } from "./table/reading.ts";
import { readSingleton } from "./table/singletons.ts";

export type AttentionKind = ConcernKind | "failed_event" | "failing_receiver";

export interface AttentionItem extends Omit<OpenConcern, "kind"> {
  kind: AttentionKind;
  remedy: string;
}

export interface Attention {
  items: AttentionItem[];
  /** The kinds that have more items than were listed. */
  truncated: AttentionKind[];
}

type Found = [kind: AttentionKind, items: AttentionItem[], hasMore: boolean];

async function concerns({ store }: Context, kind: ConcernKind, limit: number): Promise<Found> {
  const { rows, next } = await itemPage<OpenConcern>(store, { pks: [concernList(kind)], limit });
  return [kind, rows.map(({ data }) => ({ ...data, remedy: REMEDIES[kind] })), next !== undefined];
}

async function failedEvents({ store }: Context, limit: number): Promise<Found> {
  const request = { pks: shardsOf(outcomeList("failed")), descending: true, limit };
  const { rows, next } = await indexedItemPage<Outcome>(store, request);
  const items = rows.map(({ data: { entryId, error, at } }): AttentionItem => {
    const remedy = `Fix the cause, then run "billhook replay ${entryId}".`;
    return { kind: "failed_event", subjectId: entryId, customerId: null, detail: error, since: at, remedy };
  });
  return ["failed_event", items, next !== undefined];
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
  const remedy = `Once the receiver works again, run "billhook replay ${id}".`;
  return [{ kind: "failing_receiver", subjectId: id, customerId: null, detail, since, remedy }];
}

async function failingReceivers(context: Context): Promise<Found> {
  const live = (await readSingleton(context.store, receivers)).filter(({ status }) => status !== "removed");
  const items = await Promise.all(live.map(({ id }) => failingReceiver(context, id)));
  return ["failing_receiver", items.flat(), false];
}

/** Up to `limit` items of each kind. */
export async function listAttention(context: Context, limit: number): Promise<Attention> {
  const found = await Promise.all([
    failingReceivers(context),
    failedEvents(context, limit),
    ...(Object.keys(REMEDIES) as ConcernKind[]).map((kind) => concerns(context, kind, limit)),
  ]);
  return {
    items: found.flatMap(([, items]) => items),
    truncated: found.filter(([, , hasMore]) => hasMore).map(([kind]) => kind),
  };
}
