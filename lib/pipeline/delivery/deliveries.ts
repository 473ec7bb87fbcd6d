// The record of one event's way to one receiver. The first attempt writes it; until then the outcome stands for it.
import type { Round } from "../../billing/delivery/retries.ts";
import { LANES, laneOf } from "../../billing/events/stamping.ts";
import type { EventType } from "../../billing/wire/wire.ts";
import type { Emitted } from "../../engine/ledger.ts";
import type { AttemptResult, DeliveryStatus } from "../../engine/ports.ts";
import { expiryFrom, sortable, timeOfSortKey } from "../../engine/store/keys.ts";
import type { Item, Key, Put } from "../../engine/store/store.ts";

export interface AttemptRecord extends AttemptResult {
  at: number;
  durationMs: number;
  round: number;
}

export interface Delivery extends Round {
  receiverId: string;
  entryId: string;
  eventId: string;
  type: EventType;
  customerId: string | null;
  status: DeliveryStatus;
  /** Counts replays, and the attempts of healing. */
  round: number;
  attempts: AttemptRecord[];
  /** For mail, the address of its latest attempt. */
  recipient?: string;
  /** A copy of the event for as long as it may be needed, which can be longer than its outcome is kept. */
  emitted?: Emitted;
}

export const isOpen = ({ status }: Delivery): boolean => status === "pending" || status === "retrying";

export const timeOfEventId = (eventId: string): number => timeOfSortKey(eventId.slice("evt_".length));

export const deliveryId = (receiverId: string, eventId: string): string =>
  `dlv_${receiverId.slice(4)}_${eventId.slice(4)}`;

export function parseDeliveryId(id: string): { receiverId: string; eventId: string } | null {
  const [, receiver, event] = /^dlv_([0-9a-f]{24})_([0-9a-z]{23}\d)$/.exec(id) ?? [];
  return receiver && event ? { receiverId: `whe_${receiver}`, eventId: `evt_${event}` } : null;
}

const partition = (receiverId: string, lane: number): string => `delivery#${receiverId}#${lane}`;

/** All of a receiver's deliveries, sorted by event id and so by time. */
export const deliveryPartitions = (receiverId: string): string[] =>
  Array.from({ length: LANES }, (_, lane) => partition(receiverId, lane));

export const deliveryKey = (receiverId: string, eventId: string): Key => ({
  pk: partition(receiverId, laneOf(eventId)),
  sk: eventId,
});

/** In the index: a receiver's open deliveries by due time, and its failed ones by event id. */
export const openList = (receiverId: string): string => `open#${receiverId}`;
export const failedList = (receiverId: string): string => `failed#${receiverId}`;

export function putDelivery(delivery: Delivery, ifVersion: number): Put & { item: Item<Delivery> } {
  const { receiverId, eventId, status, dueAt } = delivery;
  const stored = { version: ifVersion + 1, ...deliveryKey(receiverId, eventId) };
  if (status === "delivered" || status === "skipped") {
    const { emitted: _, ...data } = delivery;
    return { op: "put", ifVersion, item: { data, ...stored, expiresAt: expiryFrom(dueAt) } };
  }
  const index =
    status === "failed"
      ? { pk: failedList(receiverId), sk: eventId }
      : { pk: openList(receiverId), sk: `${sortable(dueAt)}#${eventId}` };
  return { op: "put", ifVersion, item: { data: delivery, ...stored, index } };
}
