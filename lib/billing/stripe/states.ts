// Turns Stripe's objects into the states that billhook keeps, and ranks them by their lifecycle.
import type { z } from "zod";
import { compareText, own } from "../common/collections.ts";
import type {
  Contact,
  DisputeState,
  InvoiceState,
  LineItem,
  PayerState,
  RefundState,
  SessionState,
  SubscriptionState,
} from "../facts/facts.ts";
import { EARLY_WARNING } from "../payments/payment.ts";
import { hasEnded } from "../subscriptions/subscription.ts";
import type * as shapes from "./shapes.ts";

/** A Stripe event or object that lacks what billhook needs. The message names fields and holds no values. */
export class UnreadableError extends Error {
  override name = "UnreadableError";
}

const contact = (name: string | null, email: string | null): Contact | null =>
  name || email ? { name: name || null, email: email || null } : null;

function payerOf(object: { customer: string | null; customer_account: string | null }): string {
  const payerId = object.customer ?? object.customer_account;
  if (!payerId) throw new UnreadableError("data.object.customer: expected a Stripe customer id");
  return payerId;
}

export function lineItem({ price, quantity }: z.infer<typeof shapes.lineItem>): LineItem {
  const productKey = own(price.metadata, "productKey") ?? null;
  return {
    price: { id: price.id, lookupKey: price.lookup_key, product: price.product, productKey },
    quantity: quantity ?? 1,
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
    metadata: object.metadata,
  };
}

export const subscriptionRank = (state: SubscriptionState): number => Number(hasEnded(state.status));

function sessionStatus(object: z.infer<typeof shapes.session>, eventType: string): SessionState["status"] {
  // A failed debit looks like a pending one; only the event's type tells them apart.
  if (eventType.endsWith(".async_payment_failed") || eventType.endsWith(".expired")) return "failed";
  if (object.status === "expired") return "failed";
  if (eventType.endsWith(".async_payment_succeeded")) return "paid";
  const isSettled = object.payment_status === "paid" || object.payment_status === "no_payment_required";
  return isSettled && object.status !== "open" ? "paid" : "pending";
}

export function session(object: z.infer<typeof shapes.session>, eventType: string): SessionState {
  return {
    payerId: object.customer ?? object.customer_account,
    created: object.created,
    isPurchase: object.mode === "payment",
    status: sessionStatus(object, eventType),
    subscriptionId: object.subscription,
    paymentId: object.payment_intent,
    paymentLink: object.payment_link,
    subtotal: object.amount_subtotal ?? object.amount_total ?? 0,
    amount: object.amount_total ?? 0,
    currency: object.currency ?? "",
    clientReferenceId: object.client_reference_id,
    contact: object.customer_details && contact(object.customer_details.name, object.customer_details.email),
    metadata: object.metadata,
  };
}

export const sessionRank = ({ status }: SessionState): number => ["pending", "failed", "paid"].indexOf(status);

export function invoice(object: z.infer<typeof shapes.invoice>, eventType: string): InvoiceState {
  return {
    payerId: payerOf(object),
    created: object.created,
    subscriptionId: object.parent?.subscription_details?.subscription ?? object.subscription,
    // A deleted draft still says "draft". Of the protocol's statuses, "void" is the one that means it is gone.
    status: eventType === "invoice.deleted" ? "void" : object.status,
    amountDue: object.amount_due,
    amountPaid: object.amount_paid,
    attemptCount: object.attempt_count ?? 0,
    currency: object.currency,
    periodStart: object.period_start,
    periodEnd: object.period_end,
    hostedInvoiceUrl: object.hosted_invoice_url,
    pdfUrl: object.invoice_pdf,
    contact: contact(object.customer_name, object.customer_email),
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

export function refund({ created, amount, status }: z.infer<typeof shapes.refund>): RefundState {
  return { created, amount, failed: status === "failed" || status === "canceled" };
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
