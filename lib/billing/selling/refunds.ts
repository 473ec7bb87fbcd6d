// How much a refund gives back, and from which payments.

import type { HeldPurchase } from "../access/holdings.ts";
import { sum } from "../common/collections.ts";
import type { Refund, RefundMode } from "../wire/selling.ts";
import type { PurchaseSnapshot } from "../wire/wire.ts";
import { type BilledInvoice, withTaxAndDiscounts } from "./changes.ts";

export interface RefundPart {
  /** Stripe's id of a PaymentIntent, or of a charge that has none. */
  paymentId: string;
  stripeInvoiceId: string | null;
  amount: number;
}

export interface PaidInvoice extends BilledInvoice {
  id: string;
  amountPaid: number;
}

export interface RefundableInvoice extends PaidInvoice {
  /** What has gone back already, by refund, credit note or chargeback. */
  returned: number;
  /** The part of that which was for a purchase on the same invoice. */
  returnedForPurchase: number;
  /** What each of its payments can still give back. */
  payments: readonly RefundPart[];
}

/** Rounds down, but not what floating point has left a hair short of a whole number. */
const roundDown = (amount: number): number => Math.floor(amount + 1e-6);

const shareAhead = (start: number, end: number, at: number): number =>
  end <= Math.max(start, at) ? 0 : (end - Math.max(start, at)) / (end - start);

/** The share of a purchase that is left: of its most used credits, else of its time, else all. Times are milliseconds. */
export function unspentShare(
  { paidAt, grants }: HeldPurchase,
  credits: readonly { granted: number; unspent: number }[],
  now: number,
): number {
  if (credits.length) return Math.min(...credits.map(({ granted, unspent }) => (granted ? unspent / granted : 0)));
  return Math.min(1, ...grants.map(({ expiresAt }) => (expiresAt ? shareAhead(paidAt, expiresAt, now) : 1)));
}

export function purchaseRefund({ amount, amountRefunded, amountDisputed }: PurchaseSnapshot, share: number): number {
  return Math.max(0, roundDown((amount - amountRefunded - amountDisputed) * share));
}

/** What an invoice billed for the time after `at`. It is negative for one that credited a downgrade. */
function unusedOf(invoice: PaidInvoice, at: number): number {
  const unused = invoice.lines.map(({ amount, start, end }) => amount * shareAhead(start, end, at));
  return withTaxAndDiscounts(invoice, sum(unused));
}

/** Of a subscription's paid invoices, newest first, those that a refund draws on. Times are Stripe's. */
export function invoicesToRefund<Invoice extends PaidInvoice>(
  paid: readonly Invoice[],
  mode: RefundMode,
  { endedAt, periodEnd }: { endedAt: number; periodEnd: number },
): Invoice[] {
  if (mode === "prorated") return paid.filter((invoice) => unusedOf(invoice, endedAt) !== 0);
  const latest = paid.find(({ amountPaid }) => amountPaid > 0);
  return paid.filter((invoice) => invoice === latest || invoice.lines.some(({ end }) => end === periodEnd));
}

/** Takes an amount from payments, each in turn, as far as they reach. */
export function drawFrom(payments: readonly RefundPart[], wanted: number): RefundPart[] {
  const parts: RefundPart[] = [];
  let left = wanted;
  for (const payment of payments) {
    const amount = Math.min(left, payment.amount);
    if (amount <= 0) continue;
    parts.push({ ...payment, amount });
    left -= amount;
  }
  return parts;
}

/** The newest payments give first. What went back before counts, so asking again gives nothing more. */
export function subscriptionRefund(
  invoices: readonly RefundableInvoice[],
  mode: RefundMode,
  endedAt: number,
): RefundPart[] {
  // A negative total went to the customer's balance, so they have had it back.
  const owed = invoices.map((invoice) =>
    mode === "prorated" ? unusedOf(invoice, endedAt) : Math.min(invoice.total, invoice.amountPaid),
  );
  const returned = sum(
    invoices.map((invoice) => invoice.returned - (mode === "prorated" ? invoice.returnedForPurchase : 0)),
  );
  return drawFrom(
    invoices.flatMap(({ payments }) => payments),
    roundDown(sum(owed)) - returned,
  );
}

const WORST_FIRST = ["failed", "canceled", "pending"] as const;

/** A refund of several payments has succeeded only when each has. */
export const overallStatus = (statuses: readonly Refund["status"][]): Refund["status"] =>
  WORST_FIRST.find((status) => statuses.includes(status)) ?? "succeeded";
