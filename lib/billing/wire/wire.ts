// What apps see: domain events and API answers. The SDK shares it, so it imports no code.
import type { UsageEventData } from "./usage.ts";

export const EVENT_TYPES = [
  "customer.updated",
  "subscription.updated",
  "purchase.completed",
  "purchase.updated",
  "entitlements.updated",
  "invoice.updated",
  "usage.updated",
  "usage.threshold_reached",
  "usage.period_closed",
  "dispute.updated",
  "notice.created",
] as const;

export type EventType = (typeof EVENT_TYPES)[number];
export type EventFilter = "*" | readonly EventType[];
export type Metadata = Record<string, string>;

export interface CustomerSnapshot {
  id: string;
  stripeCustomerId: string | null;
  stripeCustomerDeleted: boolean;
  name: string | null;
  email: string | null;
  /** A JSON object encoded as text, as the protocol has it. */
  metadata: string;
  createdAt: string;
  updatedAt: string;
}

/** A customer as the API gives it. One that nobody has mentioned has no times. */
export interface Customer extends Omit<CustomerSnapshot, "metadata" | "createdAt" | "updatedAt"> {
  metadata: Record<string, unknown>;
  createdAt: string | null;
  updatedAt: string | null;
}

export type SubscriptionStatus = "active" | "trialing" | "past_due" | "canceled" | "unpaid" | "incomplete";

export interface SubscriptionSnapshot {
  id: string;
  customerId: string;
  stripeSubscriptionId: string;
  planKey: string;
  status: SubscriptionStatus;
  stripeStatus: string;
  currentPeriodStart: string | null;
  currentPeriodEnd: string | null;
  cancelAtPeriodEnd: boolean;
  cancelsAt: string | null;
  metadata: Metadata;
}

export type PurchaseStatus = "pending" | "completed" | "failed" | "partially_refunded" | "refunded";

export interface PurchaseSnapshot {
  id: string;
  customerId: string;
  productKey: string;
  stripeCheckoutSessionId: string;
  stripePaymentIntentId: string | null;
  status: PurchaseStatus;
  amount: number;
  amountRefunded: number;
  currency: string;
  quantity: number;
  completedAt: string | null;
  metadata: Metadata;
  clientReferenceId: string | null;
}

export interface Grant {
  entitlementKey: string;
  grantType: "feature" | "meter_credit" | "limit_increment";
  amount: number;
}

export interface InvoiceSnapshot {
  id: string;
  customerId: string;
  stripeInvoiceId: string;
  subscriptionId: string | null;
  status: string;
  amountDue: number;
  amountPaid: number;
  attemptCount: number;
  currency: string;
  periodStart: string | null;
  periodEnd: string | null;
  hostedInvoiceUrl: string | null;
  pdfUrl: string | null;
}

export interface DisputeSnapshot {
  id: string;
  customerId: string | null;
  purchaseId: string | null;
  invoiceId: string | null;
  stripeDisputeId: string;
  /** Stripe's dispute status, or `early_warning`. */
  status: string;
  reason: string | null;
  /** Null only for an early warning whose payment is not known. */
  amount: number | null;
  currency: string | null;
  evidenceDueBy: string | null;
}

export type NoticeKind = "dunning" | "cancellation" | "receipt" | "trial_ending";

export interface Notice {
  id: string;
  kind: NoticeKind;
  customerId: string;
  subscriptionId: string | null;
  invoiceId: string | null;
}

export interface LimitBalance {
  limit: number;
  included: number;
  purchased: number;
  expansionAllowed: boolean;
  autoExpansionEnabled: boolean;
}

export type EntitlementsChange =
  | { customerId: string; reason: "purchase.completed"; purchaseId: string; productKey: string; grants: Grant[] }
  | { customerId: string; reason: "subscription.updated"; subscriptionId: string; productKey: string }
  | { customerId: string; reason: "access.changed" };

export interface EventData extends UsageEventData {
  "customer.updated": { customer: CustomerSnapshot };
  "subscription.updated": { subscription: SubscriptionSnapshot };
  "purchase.completed": { purchase: PurchaseSnapshot; grants: Grant[] };
  "purchase.updated": { purchase: PurchaseSnapshot };
  "entitlements.updated": EntitlementsChange;
  "invoice.updated": { invoice: InvoiceSnapshot };
  "dispute.updated": { dispute: DisputeSnapshot };
  "notice.created": { notice: Notice };
}

export interface EventSource {
  provider: "stripe" | "guapocado";
  eventId?: string;
  objectId?: string;
  objectType?: string;
}

/** A change, before it is given an id and a time. */
export type Change<Type extends EventType = EventType> = { [T in Type]: { type: T; data: EventData[T] } }[Type];

export type DomainEvent<Type extends EventType = EventType> = Change<Type> & {
  id: string;
  createdAt: string;
  source: EventSource;
};
