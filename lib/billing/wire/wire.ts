// What apps see: domain events and API answers. The SDK shares it, so it imports no code.
import type { ScheduledChange } from "./selling.ts";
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
  /** False while there is no Stripe customer, or only a reference that a buyer can type says which it is. */
  stripeCustomerVerified: boolean;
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

/** Whose a Stripe object is, after `POST /v1/ownership`. */
export interface Ownership {
  stripeId: string;
  customerId: string | null;
  /** Whose it was before, or null if the call moved nothing. */
  previousCustomerId: string | null;
  /** False while the object has not arrived. The assignment applies when it does. */
  known: boolean;
}

export type SubscriptionStatus = "active" | "trialing" | "past_due" | "canceled" | "unpaid" | "incomplete";

/** Why a subscription whose status would grant does not. */
export const SUSPENSION_REASONS = ["chargeback", "payment_failed", "overdue", "ended", "paused"] as const;

export type SuspensionReason = (typeof SUSPENSION_REASONS)[number];

export interface SubscriptionItem {
  productKey: string;
  stripePriceId: string;
  quantity: number;
  /** Stripe's: `day`, `week`, `month` or `year`. */
  interval: string | null;
}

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
  items: SubscriptionItem[];
  trialEnd: string | null;
  pastDueSince: string | null;
  collectionPaused: boolean;
  suspended: SuspensionReason | null;
  /** That of the Checkout Session that created it. */
  checkoutMetadata: Metadata;
  /** A change of plan that waits for the end of the period. */
  scheduledChange: ScheduledChange | null;
}

export type PurchaseStatus = "pending" | "completed" | "failed" | "partially_refunded" | "refunded";

export interface PurchaseSnapshot {
  id: string;
  customerId: string;
  productKey: string;
  stripeCheckoutSessionId: string | null;
  stripeInvoiceId: string | null;
  stripePaymentIntentId: string | null;
  status: PurchaseStatus;
  amount: number;
  amountRefunded: number;
  /** Chargebacks that are open or lost. */
  amountDisputed: number;
  currency: string;
  quantity: number;
  completedAt: string | null;
  metadata: Metadata;
  clientReferenceId: string | null;
  /** Only in the last event of a purchase that turned out to be the same payment as this other one. */
  mergedInto?: string;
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
  /** Refunds, and credit notes issued after its payment. */
  amountRefunded: number;
  /** Chargebacks that are open or lost. */
  amountDisputed: number;
  attemptCount: number;
  currency: string;
  periodStart: string | null;
  periodEnd: string | null;
  hostedInvoiceUrl: string | null;
  pdfUrl: string | null;
  number: string | null;
  metadata: Metadata;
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
  "subscription.updated": {
    subscription: SubscriptionSnapshot;
    /** What it was before, or null if it is new. Events from format 1 lack it. */
    previous?: SubscriptionSnapshot | null;
  };
  "purchase.completed": { purchase: PurchaseSnapshot; grants: Grant[] };
  "purchase.updated": {
    purchase: PurchaseSnapshot;
    /** Present only in the event that moves it to another customer. */
    previousCustomerId?: string;
  };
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
