// The way from a Stripe event to its domain events, and on to each attempt at delivering them.
import { customerOf } from "../../billing/events/stamping.ts";
import { type Emitted, type Outcome, outcomeKey } from "../../engine/ledger.ts";
import { readSingleton } from "../../engine/singletons.ts";
import type { Paging } from "../../engine/store/bounded.ts";
import { getAll, getOne, type Page } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { type Delivery, deliveryKey } from "../../pipeline/delivery/deliveries.ts";
import { isOwedEvent, newDelivery } from "../../pipeline/delivery/dispatch.ts";
import { type Receiver, receivers } from "../../pipeline/delivery/receivers.ts";
import { customers } from "../../pipeline/records/records.ts";
import { viewOfDelivery } from "../receivers/deliveries.ts";
import { readEvent, viewOfOutcome } from "./events.ts";
import { summaryOf } from "./summary.ts";
import type { DomainEventView, EventTrail } from "./views.ts";

async function trailOf(store: Store, all: Receiver[], outcome: Outcome, shown: Emitted[]): Promise<EventTrail> {
  // A receiver may have been removed since, or have changed its types, and still have its record.
  const candidates = all.filter(({ status, updatedAt }) => status !== "removed" || updatedAt >= outcome.at);
  const keys = shown.flatMap(({ event }) => candidates.map(({ id }) => deliveryKey(id, event.id)));
  const records = await getAll<Delivery>(store, keys);
  const domainEvents = shown.map((emitted, n): DomainEventView => {
    const { id, type, createdAt, source, data } = emitted.event;
    const deliveries = candidates.flatMap(
      (receiver, at) =>
        records[n * candidates.length + at]?.data ??
        (isOwedEvent(receiver, emitted, outcome.at) ? newDelivery(receiver.id, outcome, emitted) : []),
    );
    return {
      id,
      type,
      createdAt,
      stripeEventId: source.eventId ?? null,
      summary: summaryOf(emitted.event),
      data,
      deliveries: deliveries.map((delivery) => viewOfDelivery(delivery, all)),
    };
  });
  return { ...viewOfOutcome(outcome), domainEvents };
}

export async function readTrail(store: Store, entryId: string): Promise<EventTrail> {
  const outcome = (await getOne<Outcome>(store, outcomeKey(entryId)))?.data;
  if (!outcome) return { ...(await readEvent(store, entryId)), domainEvents: [] };
  return trailOf(store, await readSingleton(store, receivers), outcome, outcome.emitted);
}

/** Format 1 put usage on the timeline too. A page passes over this many such entries, and may then be short. */
const MAX_PASSED_OVER = 200;

/** Newest first, as far back as the ledger is kept. The cursor is the entry to go on with. */
export async function readTimeline(store: Store, customerId: string, paging: Paging): Promise<Page<EventTrail>> {
  const isShown = ({ event }: Emitted): boolean => customerOf(event) === customerId && event.type !== "usage.updated";
  const outcomes: Outcome[] = [];
  let next = paging.after ?? (await readRecord(store, customers, customerId)).lastEntryId;
  for (let read = 0; next !== null && outcomes.length < paging.limit && read < paging.limit + MAX_PASSED_OVER; read++) {
    const outcome: Outcome | undefined = (await getOne<Outcome>(store, outcomeKey(next)))?.data;
    const link = outcome?.previous.find(([id]) => id === customerId);
    if (link && outcome?.emitted.some(isShown)) outcomes.push(outcome);
    next = link?.[1] ?? null;
  }
  const all = await readSingleton(store, receivers);
  const trails = outcomes.map((outcome) => trailOf(store, all, outcome, outcome.emitted.filter(isShown)));
  return { rows: await Promise.all(trails), next: next ?? undefined };
}
