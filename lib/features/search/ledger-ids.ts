// Finds events, deliveries and receivers by their ids.
import { customerOf } from "../../billing/events/stamping.ts";
import { EVENT_LOG, entryIdOf, entryKey, type Outcome, outcomeKey, TASK_LOG } from "../../engine/ledger.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { shardsOf, sortable } from "../../engine/store/keys.ts";
import { getAll, getOne, indexPage } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import {
  type Delivery,
  deliveryId,
  deliveryKey,
  parseDeliveryId,
  timeOfEventId,
} from "../../pipeline/delivery/deliveries.ts";
import { receivers } from "../../pipeline/delivery/receivers.ts";
import type { Match } from "./views.ts";

const DOMAIN_EVENT_ID = /^evt_[0-9a-z]{23}\d$/;
const ENTRIES_SEARCHED = 200;

async function findEntry(store: ReadStore, id: string): Promise<Match | null> {
  const outcome = await getOne<Outcome>(store, outcomeKey(id));
  if (!outcome && !(await getOne(store, entryKey(id)))) return null;
  return { kind: "event", id, customerId: outcome?.data.previous[0]?.[0] ?? null };
}

/** With no delivery to point the way, it is among the entries that came just before the time in its id. */
async function findUndelivered(store: ReadStore, id: string): Promise<Match | null> {
  const pks = [EVENT_LOG, TASK_LOG].flatMap(shardsOf);
  const to = sortable(timeOfEventId(id) + 1);
  const { rows } = await indexPage(store, { pks, to, descending: true, limit: ENTRIES_SEARCHED });
  const keys = rows.map(({ key }) => outcomeKey(entryIdOf(key)));
  for (const item of await getAll<Outcome>(store, keys)) {
    const sent = item?.data.emitted.find(({ event }) => event.id === id);
    if (item && sent) return { kind: "event", id: item.data.entryId, customerId: customerOf(sent.event) };
  }
  return null;
}

async function findDomainEvent(store: ReadStore, id: string): Promise<Match | null> {
  if (!DOMAIN_EVENT_ID.test(id)) return null;
  const keys = (await readSingleton(store, receivers)).map((receiver) => deliveryKey(receiver.id, id));
  const delivery = (await getAll<Delivery>(store, keys)).find(Boolean)?.data;
  if (!delivery) return findUndelivered(store, id);
  // A test event has no entry, and a failed delivery outlives its entry.
  if (!(await findEntry(store, delivery.entryId))) return findDelivery(store, deliveryId(delivery.receiverId, id));
  return { kind: "event", id: delivery.entryId, customerId: delivery.customerId };
}

async function findDelivery(store: ReadStore, id: string): Promise<Match | null> {
  const parsed = parseDeliveryId(id);
  if (!parsed) return null;
  const item = await getOne<Delivery>(store, deliveryKey(parsed.receiverId, parsed.eventId));
  if (item) return { kind: "delivery", id, customerId: item.data.customerId };
  // It has no record before its first attempt, and shows under its event.
  return (await findReceiver(store, parsed.receiverId)) && findUndelivered(store, parsed.eventId);
}

async function findReceiver(store: ReadStore, id: string): Promise<Match | null> {
  const isKnown = (await readSingleton(store, receivers)).some((receiver) => receiver.id === id);
  return isKnown ? { kind: "receiver", id, customerId: null } : null;
}

export async function findInLedger(store: ReadStore, id: string): Promise<Match | null> {
  if (id.startsWith("whe_")) return findReceiver(store, id);
  if (id.startsWith("dlv_")) return findDelivery(store, id);
  return (await findEntry(store, id)) ?? findDomainEvent(store, id);
}
