// Takes a bill's invoice from wherever an earlier try left it to finalized. `billing/selling/retries.ts` says why once.

import type Stripe from "stripe";
import type { Identity } from "../../../billing/catalogue/catalogue.ts";
import { MANAGED } from "../../../billing/common/managed.ts";
import { DAY_MS, SECOND_MS } from "../../../billing/common/time.ts";
import type { Clock } from "../../../engine/ports.ts";
import { timed } from "../../../engine/stripe-time.ts";
import { conflict } from "../common/refusals.ts";
import { idOf } from "../common/stripe-calls.ts";
import type { Bill } from "./bills.ts";

export type AddressedBill = Bill & { stripeCustomerId: string };

/** Our clock may be this far from Stripe's. */
const SKEW_MS = DAY_MS;

/** A draft that Stripe made after answering 500 may stand beside the real one. It has no line, and charges nothing. */
async function findInvoice(
  stripe: Stripe,
  { stripeCustomerId, period }: AddressedBill,
): Promise<Stripe.Invoice | undefined> {
  const found: Stripe.Invoice[] = [];
  for await (const invoice of stripe.invoices.list({ customer: stripeCustomerId, limit: 100 })) {
    // By the period and not by the bill, which a restored table makes anew.
    if (invoice.created * SECOND_MS < Date.parse(period.periodStart) - SKEW_MS && !invoice.test_clock) break;
    if (invoice.metadata?.billhook_overage === period.id) found.push(invoice);
  }
  return (
    found.find(({ status }) => status !== "draft") ?? found.findLast(({ lines }) => lines.data.length) ?? found.at(-1)
  );
}

/** It is paid and taxed as its subscription is. With none, the Stripe customer's own settings apply. */
async function settingsOf(stripe: Stripe, subscriptionId: string | null): Promise<Stripe.InvoiceCreateParams> {
  if (!subscriptionId) return {};
  const subscription = await stripe.subscriptions.retrieve(subscriptionId);
  if (subscription.managed_payments?.enabled) {
    throw conflict("Stripe is the merchant of its subscription, under Managed Payments");
  }
  const { collection_method, days_until_due, default_payment_method, default_source, default_tax_rates } = subscription;
  return {
    collection_method,
    ...(collection_method === "send_invoice" && { days_until_due: days_until_due ?? 0 }),
    ...(default_payment_method && { default_payment_method: idOf(default_payment_method) }),
    ...(default_source && { default_source: idOf(default_source) }),
    ...(default_tax_rates?.length && { default_tax_rates: default_tax_rates.map(idOf) }),
    ...(subscription.automatic_tax?.enabled && { automatic_tax: { enabled: true } }),
  };
}

function lineOf(
  { stripeCustomerId, key, period, amount, currency }: AddressedBill,
  invoice: string,
): Stripe.InvoiceItemCreateParams {
  const seconds = (time: string): number => Math.floor(Date.parse(time) / SECOND_MS);
  return {
    customer: stripeCustomerId,
    invoice,
    amount,
    currency,
    description: `${key}: ${period.overage.toLocaleString("en-US")} over the allowance`,
    period: { start: seconds(period.periodStart), end: seconds(period.periodEnd) },
  };
}

export interface Issued {
  invoice: Stripe.Invoice;
  /** Null for one that an earlier try finalized, whose events tell of it. */
  readAt: number | null;
}

export async function issueInvoice(
  stripe: Stripe,
  clock: Clock,
  identity: Identity,
  bill: AddressedBill,
  window: number,
): Promise<Issued> {
  const once = (step: string): Stripe.RequestOptions => ({
    idempotencyKey: `billhook-${bill.period.id}-${window}-${step}`,
  });
  const found = await findInvoice(stripe, bill);
  if (found && found.status !== "draft") return { invoice: found, readAt: null };
  const metadata = {
    ...MANAGED,
    billhook_overage: bill.period.id,
    [identity.metadataKeys[0] as string]: bill.customerId,
  };
  const draft =
    found ??
    (await stripe.invoices.create(
      {
        customer: bill.stripeCustomerId,
        currency: bill.currency,
        auto_advance: false,
        pending_invoice_items_behavior: "exclude",
        metadata,
        ...(await settingsOf(stripe, bill.period.stripeSubscriptionId)),
      },
      once("draft"),
    ));
  if (!draft.lines.data.length) await stripe.invoiceItems.create(lineOf(bill, draft.id), once(`line-${draft.id}`));
  const [invoice, readAt] = await timed(clock, () =>
    stripe.invoices.finalizeInvoice(draft.id, { auto_advance: true }, once(`finalize-${draft.id}`)),
  );
  return { invoice, readAt };
}
