// What the operators' routes answer. Times are ISO 8601. The CLI and the console read these same types.
import type * as wire from "../../billing/wire/wire.ts";
import type { KeyKind } from "../keys/api-keys.ts";
import type { AttentionKind } from "./attention.ts";
import type { ReceiverKind } from "../../engine/ports.ts";

export const EVENT_STATUSES = ["received", "completed", "ignored", "failed"] as const;
export const DELIVERY_STATUSES = ["pending", "retrying", "delivered", "failed", "skipped"] as const;
export const SOURCE_KINDS = [
  "subscription",
  "default",
  "purchase",
  "opening_credits",
  "spent_elsewhere",
  "setting",
] as const;
export const ACCURACIES = ["exact", "estimated", "capped"] as const;

/** With `capped`, there are more than `count`. */
export interface Count {
  count: number;
  capped: boolean;
}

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
  /** It waits because its receiver is paused. */
  paused: boolean;
  eventId: string;
  type: wire.EventType;
  customerId: string | null;
  status: (typeof DELIVERY_STATUSES)[number];
  /** Counts replays. */
  round: number;
  createdAt: string;
  nextAttemptAt: string | null;
  attempts: AttemptView[];
}

/** A ledger entry: a Stripe event, or a task of billhook's own. */
export interface EventView {
  id: string;
  type: string;
  status: (typeof EVENT_STATUSES)[number];
  error: string | null;
  receivedAt: string;
  projectedAt: string | null;
  customerIds: string[];
  /** The types of the domain events that it caused. */
  emitted: wire.EventType[];
}

export interface DomainEventView {
  id: string;
  type: wire.EventType;
  createdAt: string;
  /** The Stripe event that it is put down to. */
  stripeEventId: string | null;
  /** What it says, in a few words. */
  summary: string;
  data: unknown;
  deliveries: DeliveryView[];
}

export interface EventTrail extends EventView {
  domainEvents: DomainEventView[];
}

export interface ReceiverView {
  id: string;
  kind: ReceiverKind;
  /** A URL, an ARN, or the address that mail comes from. */
  url: string;
  status: "active" | "paused";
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

/** The failed deliveries that a replay or a discard applies to. `last` is the one that it reaches last. */
export interface Selection extends Count {
  last: DeliveryView | null;
}

export interface KeyView {
  id: string;
  kind: KeyKind;
  name: string;
  /** The key's last four characters. */
  hint: string;
  createdAt: string;
}

export interface ConcernView {
  kind: AttentionKind;
  subjectId: string;
  detail: string | null;
  remedy: string;
}

export interface AttentionView {
  items: (ConcernView & { customerId: string | null; since: string })[];
  /** The kinds that have more items than were listed. */
  truncated: AttentionKind[];
}

export interface EntitlementSource {
  kind: (typeof SOURCE_KINDS)[number];
  productKey: string | null;
  /** The subscription or Checkout Session. Null for the sum of purchases older than those listed. */
  stripeId: string | null;
  /** Null for a feature. */
  amount: number | null;
}

export interface EntitlementView {
  key: string;
  type: "feature" | "limit" | "meter";
  /** Whether the feature is on, the limit, or the meter's balance. */
  value: boolean | number;
  /** Only a meter has it. */
  consumed: number | null;
  sources: EntitlementSource[];
}

export interface CustomerReport {
  customer: wire.Customer;
  /** False when neither Stripe nor the app has named this customer. */
  known: boolean;
  erased: boolean;
  entitlements: EntitlementView[];
  concerns: ConcernView[];
  subscriptions: wire.SubscriptionSnapshot[];
  purchases: wire.PurchaseSnapshot[];
  invoices: wire.InvoiceSnapshot[];
  /** The lists that go on past what is shown. */
  truncated: string[];
}

export interface ErasureView {
  finished: boolean;
  entriesChecked: number;
}

export interface Series {
  /** One for each bucket, oldest first. */
  counts: number[];
  /** `estimated` comes from a sample. With `capped`, some bucket holds more than it says. */
  accuracy: (typeof ACCURACIES)[number];
}

export interface Traffic {
  from: string;
  bucketMs: number;
  received: Series;
  /** Both count what still stands as failed, by the time of its event. */
  failedEvents: Series;
  failedDeliveries: Series;
}

export interface RelayedEntry {
  id: string;
  receivedAt: string;
  /** Null until it is projected. */
  events: unknown[] | null;
}
