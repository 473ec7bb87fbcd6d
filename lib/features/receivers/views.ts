// What the routes of receivers and deliveries answer. Times are ISO 8601.
import type * as wire from "../../billing/wire/wire.ts";
import type { ReceiverKind } from "../../engine/ports.ts";
import type { Count } from "../../engine/store/bounded.ts";

export const DELIVERY_STATUSES = ["pending", "retrying", "delivered", "failed", "skipped"] as const;

/** `recovered` works again, and still has failed deliveries. `given_up` was paused by billhook. */
export const RECEIVER_STATES = ["healthy", "failing", "recovered", "paused", "given_up"] as const;

/** The events with which the present state is sent. */
export const SNAPSHOT_TYPES = [
  "customer.updated",
  "subscription.updated",
  "purchase.updated",
  "invoice.updated",
  "dispute.updated",
  "entitlements.updated",
] as const satisfies wire.EventType[];

export interface AttemptView {
  at: string;
  statusCode: number | null;
  durationMs: number;
  error: string | null;
  response: string | null;
  round: number;
}

export interface DeliveryView {
  id: string;
  endpointId: string;
  url: string | null;
  /** For mail that has had an attempt, the address that it went to. */
  recipient: string | null;
  /** It waits because its receiver is paused. */
  paused: boolean;
  /** The Stripe event or the task that led to it. Null for a test event. */
  entryId: string | null;
  eventId: string;
  type: wire.EventType;
  customerId: string | null;
  status: (typeof DELIVERY_STATUSES)[number];
  /** Counts replays, and the attempts of healing. */
  round: number;
  createdAt: string;
  nextAttemptAt: string | null;
  attempts: AttemptView[];
}

export interface ReceiverView {
  id: string;
  kind: ReceiverKind;
  /** A URL, a destination's kind and key, or the address that mail comes from. */
  url: string;
  status: "active" | "paused";
  state: (typeof RECEIVER_STATES)[number];
  events: wire.EventFilter;
  description: string | null;
  /** The config or the construct names it. */
  declared: boolean;
  rotating: boolean;
  createdAt: string;
  failingSince: string | null;
  lastError: string | null;
  /** Deliveries that wait for an attempt, those of them whose time has come, and those that failed for good. */
  open: Count;
  due: Count;
  failed: Count;
}

/** The sending of every customer's state to a receiver. */
export interface StateSending {
  startedAt: string;
  /** How many customers it has reached. */
  customers: number;
  /** When it reached the last. Their deliveries may still be on their way. */
  finishedAt: string | null;
}

/** The deliveries that a replay or a discard applies to. `last` is the one that it reaches last. */
export interface Selection extends Count {
  last: DeliveryView | null;
}
