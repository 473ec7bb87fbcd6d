// Gives the changes of one commit their order, times and ids.
import { digest } from "../common/digest.ts";
import { isoFromMs } from "../common/time.ts";
import type { Change, DomainEvent, EventSource, EventType } from "../wire/wire.ts";

/** A customer's events share a lane, so that they travel together and in order. It is the last digit of their ids. */
export const LANES = 8;

export const laneOf = (eventId: string): number => Number(eventId.at(-1));

export const laneOfCustomer = (customerId: string): number => Number.parseInt(digest(customerId, 2), 16) % LANES;

/** Event ids sort by time. This is the least id at `ms`. */
export const eventIdAt = (ms: number): string => `evt_${Math.max(0, ms).toString(36).padStart(9, "0")}`;

const ORDER: Partial<Record<EventType, number>> = {
  "customer.updated": -1,
  "entitlements.updated": 1,
  "notice.created": 2,
};

export const emissionOrder = (a: Change, b: Change): number => (ORDER[a.type] ?? 0) - (ORDER[b.type] ?? 0);

export function customerOf(change: Change): string | null {
  switch (change.type) {
    case "customer.updated":
      return change.data.customer.id;
    case "subscription.updated":
      return change.data.subscription.customerId;
    case "purchase.completed":
    case "purchase.updated":
      return change.data.purchase.customerId;
    case "invoice.updated":
      return change.data.invoice.customerId;
    case "dispute.updated":
      return change.data.dispute.customerId;
    case "notice.created":
      return change.data.notice.customerId;
    case "entitlements.updated":
    case "usage.updated":
    case "usage.threshold_reached":
    case "usage.period_closed":
      return change.data.customerId;
  }
}

/** The customers whom a change concerns: a subscription that has moved also names its former owner. */
export function customersNamedBy(change: Change): string[] {
  const former = change.type === "subscription.updated" ? change.data.previous?.customerId : null;
  return [...new Set([customerOf(change), former])].filter((id) => typeof id === "string");
}

/** `now`, nudged past the last time used by each of the customer and the object, to an even millisecond. */
export function nextTime(now: number, lastTimes: readonly number[]): number {
  const earliest = Math.max(now, ...lastTimes.map((last) => last + 1));
  return earliest + (earliest % 2);
}

/** The last millisecond before `now` that belongs to one meter. They take turns at the odd ones, so none is shared. */
export function lastTimeOfMeter(now: number, meterIndex: number, meterCount: number): number {
  const own = 2 * meterIndex + 1;
  return now - 1 - ((now - 1 - own) % (2 * meterCount));
}

/** `origin` is unique to the change, which makes the id so. */
export function stamp(change: Change, at: number, source: EventSource, origin: string): DomainEvent {
  const lane = laneOfCustomer(customerOf(change) ?? origin);
  return { id: `${eventIdAt(at)}${digest(origin, 14)}${lane}`, ...change, createdAt: isoFromMs(at), source };
}
