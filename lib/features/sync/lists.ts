// The lists of Stripe's API that jobs read.
import type Stripe from "stripe";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { StripeObjectType } from "../../billing/stripe/event-types.ts";
import type { Clock } from "../../engine/ports.ts";
import type { ListName } from "./jobs.ts";
import type { Permission } from "./requirements.ts";

export interface StripeObject {
  id: string;
  created: number;
}

type Paging = { limit: number; starting_after?: string };

export interface StripeList {
  objectType: StripeObjectType;
  permission: Permission;
  /** A page's imports commit in one transaction of at most 100 writes. */
  pageSize: number;
  fetch(stripe: Stripe, paging: Paging): Promise<Stripe.Response<Stripe.ApiList<StripeObject>>>;
}

const list = (
  objectType: StripeObjectType,
  permission: Permission,
  fetch: StripeList["fetch"],
  pageSize = 96,
): StripeList => ({ objectType, permission, pageSize, fetch });

export const LISTS: Record<ListName, StripeList> = {
  customers: list("customer", "Customers", (stripe, paging) => stripe.customers.list(paging)),
  refunds: list("refund", "Charges and Refunds", (stripe, paging) => stripe.refunds.list(paging)),
  disputes: list("dispute", "Disputes", (stripe, paging) => stripe.disputes.list(paging)),
  "fraud warnings": list("radar.early_fraud_warning", "Charges and Refunds", (stripe, paging) =>
    stripe.radar.earlyFraudWarnings.list(paging),
  ),
  // A session can take a second write, for its line items.
  "checkout sessions": list(
    "checkout.session",
    "Checkout Sessions",
    (stripe, paging) => stripe.checkout.sessions.list({ ...paging, status: "complete", expand: ["data.line_items"] }),
    48,
  ),
  subscriptions: list("subscription", "Subscriptions", (stripe, paging) =>
    stripe.subscriptions.list({ ...paging, status: "all" }),
  ),
  invoices: list("invoice", "Invoices", (stripe, paging) => stripe.invoices.list(paging)),
  "invoice payments": list("invoice_payment", "Invoices", (stripe, paging) =>
    stripe.invoicePayments.list({ ...paging, status: "paid" }),
  ),
};

export const pagingFrom = (after: string | undefined, limit: number): Paging => ({
  limit,
  ...(after && { starting_after: after }),
});

/** A change can become visible a moment after the second that its event names. */
const MARGIN_SECONDS = 1;

/**
 * Makes a request, and gives Stripe's time from before it. That is the answer's date less the time that it took, so it
 * does not matter how far our own clock is from Stripe's.
 */
export async function timed<Answer>(
  clock: Clock,
  request: () => Promise<Stripe.Response<Answer>>,
): Promise<[Answer, readAt: number]> {
  const askedAt = clock.now();
  const answer = await request();
  const answeredAt = Date.parse(answer.lastResponse.headers.date ?? "");
  if (Number.isNaN(answeredAt)) throw new Error("Stripe's answer has no Date header, so its age is unknown");
  return [answer, Math.floor((answeredAt - (clock.now() - askedAt)) / SECOND_MS) - MARGIN_SECONDS];
}
