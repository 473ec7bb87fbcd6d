// Reads what a queue message names: the receiver, its health, and each delivery.
import { fingerprint } from "../../billing/common/digest.ts";
import type { Health } from "../../billing/delivery/health.ts";
import { type Outcome, outcomeKey } from "../../engine/ledger.ts";
import type { DeliveryMessage } from "../../engine/ports.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { GetOptions, Item, ReadStore } from "../../engine/store/store.ts";
import { type Delivery, deliveryKey } from "./deliveries.ts";
import { newDelivery } from "./dispatch.ts";
import { healthFrom, healthOf } from "./health.ts";
import { type Receiver, receivers } from "./receivers.ts";

/** A delivery and its version, which is 0 while it has no record. */
export type Stored = Pick<Item<Delivery>, "data" | "version">;

export interface Work {
  receiver: Receiver | undefined;
  health: Health;
  deliveries: Stored[];
}

/** All that the attempts need besides the deliveries' records. */
interface Background extends Omit<Work, "deliveries"> {
  /** Each delivery as it is before its first attempt, by its event's id. */
  fresh: Map<string, Delivery>;
}

async function readBackground(store: ReadStore, message: DeliveryMessage, options: GetOptions): Promise<Background> {
  const { receiverId, deliveries } = message;
  const entryIds = [...new Set(deliveries.map(({ entryId }) => entryId))];
  const keys = [receivers.key, healthOf(receiverId).key, ...entryIds.map(outcomeKey)];
  const [registry, health, ...items] = await store.get(keys, options);
  const all = (registry?.data ?? []) as Receiver[];
  const outcomes = items.flatMap((item) => (item?.data as Outcome | undefined) ?? []);
  const fresh = outcomes.flatMap((outcome) => outcome.emitted.map((one) => newDelivery(receiverId, outcome, one)));
  return {
    receiver: all.find(({ id, status }) => id === receiverId && status !== "removed"),
    health: healthFrom(health?.data),
    fresh: new Map(fresh.map((delivery) => [delivery.eventId, delivery])),
  };
}

/** Whether a read shows all that the projector knew: the same active receiver, and every event. */
function hasCaughtUp({ receiver, fresh }: Background, { receiverFingerprint, deliveries }: DeliveryMessage): boolean {
  if (receiver?.status !== "active" || fingerprint(receiver) !== receiverFingerprint) return false;
  return deliveries.every(({ eventId }) => fresh.has(eventId));
}

/** At half the price where it can be. Health may then be a moment old, as it is anyway by the end of the attempts. */
async function currentBackground(store: ReadStore, message: DeliveryMessage): Promise<Background> {
  if (message.receiverFingerprint) {
    const background = await readBackground(store, message, { consistent: false });
    if (hasCaughtUp(background, message)) return background;
  }
  return readBackground(store, message, { consistent: true });
}

/** The records are always read consistently, since they are what makes a repeated message harmless. */
export async function readWork(store: ReadStore, message: DeliveryMessage): Promise<Work> {
  const eventIds = [...new Set(message.deliveries.map(({ eventId }) => eventId))];
  const recordKeys = eventIds.map((eventId) => deliveryKey(message.receiverId, eventId));
  const [{ receiver, health, fresh }, records] = await Promise.all([
    currentBackground(store, message),
    getAll<Delivery>(store, recordKeys),
  ]);
  const deliveries = eventIds.flatMap((eventId, n): Stored | Stored[] => {
    const data = fresh.get(eventId);
    return records[n] ?? (data ? { data, version: 0 } : []);
  });
  return { receiver, health, deliveries };
}
