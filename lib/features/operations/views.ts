// What the operators' routes answer. Times are ISO 8601. The CLI and the console read these same types.

import type { Contract } from "../../billing/wire/selling.ts";
import type { CustomerGrant, UsageBalance } from "../../billing/wire/usage.ts";
import type * as wire from "../../billing/wire/wire.ts";
import type { DeliveryView } from "../receivers/views.ts";
import type { AttentionKind } from "./attention.ts";

export const EVENT_STATUSES = ["received", "completed", "ignored", "failed"] as const;
export const SOURCE_KINDS = [
  "subscription",
  "default",
  "purchase",
  "opening_credits",
  "spent_elsewhere",
  "setting",
  "grant",
  "contract",
] as const;
export const ACCURACIES = ["exact", "estimated", "capped"] as const;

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

export interface EventDetail extends EventTrail {
  /** The event as Stripe sent it, less the personal data of an erased customer. Null for a task. */
  payload: unknown;
  /** The tasks that it left for later, and theirs, in order. */
  followUps: EventTrail[];
}

export interface AttentionItemView {
  kind: AttentionKind;
  subjectId: string;
  customerId: string | null;
  detail: string | null;
  since: string;
  remedy: string;
}

export interface AttentionView {
  items: AttentionItemView[];
  /** The kinds that have more items than were listed. */
  truncated: AttentionKind[];
}

/** The attention list has a receiver once, and a customer's report has each of their deliveries that it has not taken. */
export interface CustomerAttentionItem extends Omit<AttentionItemView, "kind"> {
  kind: AttentionKind | "undelivered";
}

/** Money that went back. `purchaseId` and `invoiceId` are billhook's ids of what it concerns. */
export interface RefundView {
  /** Null for the part of a charge's refunded total that no known refund explains. */
  stripeRefundId: string | null;
  purchaseId: string | null;
  invoiceId: string | null;
  amount: number;
  currency: string;
  failed: boolean;
  createdAt: string;
}

export interface DisputeView extends wire.DisputeSnapshot {
  /** When Stripe last told of it. */
  updatedAt: string;
}

export interface EntitlementSource {
  kind: (typeof SOURCE_KINDS)[number];
  productKey: string | null;
  /** Stripe's id of the subscription or the purchase. Null for the sum of purchases older than those listed. */
  stripeId: string | null;
  /** billhook's id of the purchase or the grant. Null for the sum of those older than those listed. */
  id: string | null;
  /** Null for a feature, and for what is unlimited. */
  amount: number | null;
  expiresAt: string | null;
}

export interface EntitlementView {
  key: string;
  type: "feature" | "limit" | "meter";
  /** Whether the feature is on, the limit, or the meter's balance. */
  value: boolean | number;
  /** Only a meter has it. */
  consumed: number | null;
  /** What was given. For a meter, `balance.parts` says what is left of it. */
  sources: EntitlementSource[];
  balance: UsageBalance | null;
}

export interface CustomerReport {
  customer: wire.Customer;
  /** False when neither Stripe nor the app has named this customer. */
  known: boolean;
  /** False when billhook holds nothing at all under this id, not even usage. */
  stored: boolean;
  erased: boolean;
  entitlements: EntitlementView[];
  /** What needs attention. */
  concerns: CustomerAttentionItem[];
  subscriptions: wire.SubscriptionSnapshot[];
  purchases: wire.PurchaseSnapshot[];
  invoices: wire.InvoiceSnapshot[];
  grants: CustomerGrant[];
  contract: Contract | null;
  /** Those of the purchases and invoices that are listed. */
  refunds: RefundView[];
  disputes: DisputeView[];
  /** The lists that go on past what is shown. */
  truncated: string[];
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
