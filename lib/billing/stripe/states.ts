// Turns Stripe's objects into the states that billhook keeps, and ranks them by their lifecycle.

import type { z } from "zod";
import type { Price } from "../catalogue/catalogue.ts";
import { compareText, own } from "../common/collections.ts";
import type {
  Contact,
  DisputeState,
  InvoiceState,
  LineItem,
  PayerState,
  RefundState,
  SubscriptionState,
} from "../facts/facts.ts";
import { EARLY_WARNING } from "../payments/payment.ts";
import { hasEnded } from "../subscriptions/status.ts";
import type * as shapes from "./shapes.ts";

/** A Stripe event or object that lacks what billhook needs. The message names fields and holds no values. */
export class UnreadableError extends Error {
  override name = "UnreadableError";
}

export const contact = (name: string | null, email: string | null): Contact | null =>
  name || email ? { name: name || null, email: email || null } : null;

export function payerOf(object: { customer: string | null; customer_account: string | null }): string {
  const payerId = object.customer ?? object.customer_account;
  if (!payerId) throw new UnreadableError("data.object.customer: expected a Stripe customer id");
  return payerId;
}

export function price({ id, lookup_key, product, metadata }: z.infer<typeof shapes.price>): Price {
  return { id, lookupKey: lookup_key, product, productKey: own(metadata, "productKey") ?? null };
}

export function lineItem(item: z.infer<typeof shapes.lineItem>): LineItem {
  const { interval, interval_count: intervalCount, usage_type: usageType } = item.price.recurring ?? {};
  // A first tier's flat fee is billed even for a quantity of 0.
  const billsNothing = item.quantity === 0 && usageType !== "metered" && item.price.billing_scheme !== "tiered";
  return {
    price: price(item.price),
    quantity: item.quantity ?? 1,
    ...(billsNothing && { billsNothing }),
    ...(interval && { interval }),
    ...(intervalCount && intervalCount > 1 && { intervalCount }),
  };
}

export function subscription(object: z.infer<typeof shapes.subscription>): SubscriptionState {
  // Items can have different intervals. The subscription's period is the stretch that they share.
  const starts = object.items.data.flatMap((item) => item.current_period_start ?? []);
  const ends = object.items.data.flatMap((item) => item.current_period_end ?? []);
  return {
    payerId: payerOf(object),
    created: object.created,
    status: object.status,
    anchor: object.billing_cycle_anchor ?? object.created,
    periodStart: object.current_period_start ?? (starts.length ? Math.max(...starts) : null),
    periodEnd: object.current_period_end ?? (ends.length ? Math.min(...ends) : null),
    cancelAt: object.cancel_at,
    cancelAtPeriodEnd: object.cancel_at_period_end ?? false,
    items: object.items.data.map(lineItem).sort((a, b) => compareText(a.price.id, b.price.id)),
    ...(object.items.has_more && { hasMoreItems: true }),
    ...(object.trial_end && { trialEnd: object.trial_end }),
    ...(object.ended_at && { endedAt: object.ended_at }),
    ...(object.cancellation_details?.reason === "payment_failed" && { endedUnpaid: true }),
    ...(object.pause_collection && { collectionPaused: true }),
    ...(object.test_clock && { onTestClock: true }),
    ...(object.schedule && { scheduleId: object.schedule }),
    metadata: object.metadata,
  };
}

export const subscriptionRank = (state: SubscriptionState): number => Number(hasEnded(state.status));

export function invoice(object: z.infer<typeof shapes.invoice>, eventType: string): InvoiceState {
  const amountFromBalance =
    object.amount_due === 0 && (object.total ?? 0) - (object.pre_payment_credit_notes_amount ?? 0);
  return {
    payerId: payerOf(object),
    created: object.created,
    subscriptionId: object.parent?.subscription_details?.subscription ?? object.subscription,
    // A deleted draft still says "draft". Of the protocol's statuses, "void" is the one that means it is gone.
    status: eventType === "invoice.deleted" ? "void" : object.status,
    amountDue: object.amount_due,
    amountPaid: object.amount_paid,
    ...(amountFromBalance && { amountFromBalance }),
    ...(object.amount_overpaid && { amountOverpaid: object.amount_overpaid }),
    attemptCount: object.attempt_count ?? 0,
    currency: object.currency,
    periodStart: object.period_start,
    periodEnd: object.period_end,
    hostedInvoiceUrl: object.hosted_invoice_url,
    pdfUrl: object.invoice_pdf,
    contact: contact(object.customer_name, object.customer_email),
    ...(object.number && { number: object.number }),
    ...(object.billing_reason && { billingReason: object.billing_reason }),
    ...(object.status_transitions?.paid_at && { paidAt: object.status_transitions.paid_at }),
    ...(object.post_payment_credit_notes_amount && { amountCredited: object.post_payment_credit_notes_amount }),
    ...(Object.keys(object.metadata).length > 0 && { metadata: object.metadata }),
  };
}

const INVOICE_LIFECYCLE = ["draft", "open", "uncollectible", "void", "paid"];

export const invoiceRank = ({ status, attemptCount }: InvoiceState): number =>
  INVOICE_LIFECYCLE.indexOf(status) * 1000 + attemptCount;

export function payer(object: z.infer<typeof shapes.customer>, eventType: string): PayerState {
  return {
    created: object.created ?? 0,
    deleted: eventType === "customer.deleted" || object.deleted === true,
    contact: contact(object.name, object.email),
    metadata: object.metadata,
  };
}

export function refund({ created, amount, status, metadata }: z.infer<typeof shapes.refund>): RefundState {
  const refundOf = own(metadata, "refundOf");
  const isEarmarked = refundOf === "purchase" || refundOf === "subscription";
  return {
    created,
    amount,
    failed: status === "failed" || status === "canceled",
    ...(isEarmarked && { refundOf }),
    ...(own(metadata, "endsPurchase") === "true" && { endsPurchase: true }),
  };
}

export function dispute(object: z.infer<typeof shapes.dispute>): DisputeState {
  const { status, reason, amount, currency } = object;
  return { status, reason, amount, currency, evidenceDueBy: object.evidence_details?.due_by || null };
}

export function fraudWarning(object: z.infer<typeof shapes.fraudWarning>): DisputeState {
  return { status: EARLY_WARNING, reason: object.fraud_type, amount: null, currency: null, evidenceDueBy: null };
}

const DISPUTE_LIFECYCLE = [
  "warning_needs_response",
  "warning_under_review",
  "warning_closed",
  "needs_response",
  "under_review",
  "appeal_needs_response",
  "appeal_under_review",
  "prevented",
  "lost",
  "won",
];

export const disputeRank = ({ status }: DisputeState): number => DISPUTE_LIFECYCLE.indexOf(status);
