// A customer's events that a receiver has not taken. No list is kept for each customer, since that would cost a write
// for every failure. A customer's events share a lane, so the keys of the receivers' lists rule out most of the others.

import { compareText } from "../../billing/common/collections.ts";
import { laneOf, laneOfCustomer } from "../../billing/events/stamping.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { type Delivery, failedList, isOpen, openList } from "../../pipeline/delivery/deliveries.ts";
import { viewOfDelivery } from "./deliveries.ts";
import { liveReceivers } from "./receivers.ts";
import type { DeliveryView } from "./views.ts";

const KEYS_SEARCHED = 4000;
const MOST_SHOWN = 100;

async function searchList(store: ReadStore, pk: string, customerId: string): Promise<Delivery[]> {
  const lane = laneOfCustomer(customerId);
  const entries = await store.queryIndex({ pk, descending: true, limit: KEYS_SEARCHED });
  const keys = entries.map(({ key }) => key).filter(({ sk: eventId }) => laneOf(eventId) === lane);
  const inLane = (await getAll<Delivery>(store, keys)).flatMap((item) => (item?.index?.pk === pk ? [item.data] : []));
  return inLane.filter((each) => each.customerId === customerId);
}

/** Those that have failed, are being retried, or wait for a paused receiver. Newest first. */
export async function undeliveredOf(store: ReadStore, customerId: string): Promise<DeliveryView[]> {
  const all = await liveReceivers(store);
  const lists = all.flatMap(({ id }) => [failedList(id), openList(id)]);
  const searches = await Promise.all(lists.map((pk) => searchList(store, pk, customerId)));
  const paused = new Set(all.filter(({ status }) => status === "paused").map(({ id }) => id));
  const isHeldUp = (delivery: Delivery): boolean =>
    paused.has(delivery.receiverId) || !isOpen(delivery) || Boolean(delivery.attempts.at(-1)?.error);
  const heldUp = searches.flat().filter(isHeldUp);
  heldUp.sort((a, b) => compareText(b.eventId, a.eventId));
  return heldUp.slice(0, MOST_SHOWN).map((delivery) => viewOfDelivery(delivery, all));
}
