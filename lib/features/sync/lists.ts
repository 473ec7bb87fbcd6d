// The lists of Stripe's API that jobs read.
import type Stripe from "stripe";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { StripeObjectType } from "../../billing/stripe/event-types.ts";
import type { ListName } from "./jobs.ts";
import type { Permission } from "./permissions.ts";

export interface StripeObject {
  id: string;
  created: number;
}

export interface StripePaging {
  limit: number;
  starting_after?: string;
}

export interface StripeList {
  objectType: StripeObjectType;
  permission: Permission;
  /** Keys made for the first release cannot read it, so a job that is refused goes on without it. */
  isOptional?: true;
  /** The default is `PAGE_SIZE`. */
  pageSize?: number;
  fetch(stripe: Stripe, paging: StripePaging): Promise<Stripe.Response<Stripe.ApiList<StripeObject>>>;
}

/** A page's imports commit in one transaction of at most 100 writes. */
export const PAGE_SIZE = 96;

/** A page of large objects is slow to come. A job tries again by itself, with a smaller page. */
export const LIST_OPTIONS: Stripe.RequestOptions = { timeout: 40 * SECOND_MS, maxNetworkRetries: 0 };

export const LISTS: Record<ListName, StripeList> = {
  customers: {
    objectType: "customer",
    permission: "Customers Read",
    fetch: (stripe, paging) => stripe.customers.list(paging, LIST_OPTIONS),
  },
  refunds: {
    objectType: "refund",
    permission: "Charges and Refunds Read",
    fetch: (stripe, paging) => stripe.refunds.list(paging, LIST_OPTIONS),
  },
  disputes: {
    objectType: "dispute",
    permission: "Payment Disputes Read",
    fetch: (stripe, paging) => stripe.disputes.list(paging, LIST_OPTIONS),
  },
  "fraud warnings": {
    objectType: "radar.early_fraud_warning",
    permission: "Charges and Refunds Read",
    fetch: (stripe, paging) => stripe.radar.earlyFraudWarnings.list(paging, LIST_OPTIONS),
  },
  "credit notes": {
    objectType: "credit_note",
    permission: "Credit Notes Read",
    isOptional: true,
    fetch: (stripe, paging) => stripe.creditNotes.list(paging, LIST_OPTIONS),
  },
  "checkout sessions": {
    objectType: "checkout.session",
    permission: "Checkout Sessions Read",
    // A session can take a second write, for its line items.
    pageSize: PAGE_SIZE / 2,
    fetch: (stripe, paging) =>
      stripe.checkout.sessions.list({ ...paging, status: "complete", expand: ["data.line_items"] }, LIST_OPTIONS),
  },
  subscriptions: {
    objectType: "subscription",
    permission: "Subscriptions Read",
    fetch: (stripe, paging) => stripe.subscriptions.list({ ...paging, status: "all" }, LIST_OPTIONS),
  },
  invoices: {
    objectType: "invoice",
    permission: "Invoices Read",
    fetch: (stripe, paging) => stripe.invoices.list(paging, LIST_OPTIONS),
  },
  "invoice payments": {
    objectType: "invoice_payment",
    permission: "Invoices Read",
    fetch: (stripe, paging) => stripe.invoicePayments.list({ ...paging, status: "paid" }, LIST_OPTIONS),
  },
  "payment intents": {
    objectType: "payment_intent",
    permission: "Payment Intents Read",
    isOptional: true,
    fetch: (stripe, paging) => stripe.paymentIntents.list(paging, LIST_OPTIONS),
  },
};
