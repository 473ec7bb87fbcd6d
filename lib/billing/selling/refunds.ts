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
  /** The part of its total that bought something once, which is refunded as a purchase. */
  purchased?: number;
}

export interface RefundableInvoice {
  /** What has gone back already for the subscription, by refund, credit note or chargeback. */
  returned: number;
  /** What each of its payments can still give back. */
  payments: readonly RefundPart[];
}

/** Rounds down, but not what floating point has left a hair short of a whole number. */
const roundDown = (amount: number): number => Math.floor(amount + 1e-6);

const shareAhead = (start: number, end: number, at: number): number =>
  end <= Math.max(start, at) ? 0 : (end - Math.max(start, at)) / (end - start);

export interface PurchaseRefund {
  amount: number;
  /** Stripe's refund has to say so, since less than all of the money would otherwise leave the time running. */
  endsPurchase: boolean;
}

type Paid = Pick<PurchaseSnapshot, "amount" | "amountRefunded" | "amountDisputed">;

export const fullRefund = ({ amount, amountRefunded, amountDisputed }: Paid): PurchaseRefund => ({
  amount: Math.max(0, amount - amountRefunded - amountDisputed),
  endsPurchase: false,
});

/** For what is left: of its most used credits, else of its time, else all. Times are milliseconds. */
export function proratedRefund(
  paid: Paid,
  { paidAt, grants }: HeldPurchase,
  credits: readonly { granted: number; unspent: number }[],
  now: number,
): PurchaseRefund {
  const returned = paid.amountRefunded + paid.amountDisputed;
  if (credits.length) {
    // Credits shrink with the money that goes back, so their share is of the money that is left.
    const share = Math.min(...credits.map(({ granted, unspent }) => (granted ? unspent / granted : 0)));
    return { amount: roundDown(fullRefund(paid).amount * share), endsPurchase: false };
  }
  const wasEnded = returned > 0 && grants.length === 0;
  const shares = grants.flatMap(({ expiresAt }) => (expiresAt ? [shareAhead(paidAt, expiresAt, now)] : []));
  const share = wasEnded ? 0 : Math.min(1, ...shares);
  return { amount: Math.max(0, roundDown(paid.amount * share) - returned), endsPurchase: shares.length > 0 };
}

/** What an invoice billed for the time after `at`. It is negative for one that credited a downgrade. */
function unusedOf(invoice: PaidInvoice, at: number): number {
  const unused = invoice.lines.map(({ amount, start, end }) => amount * shareAhead(start, end, at));
  return withTaxAndDiscounts(invoice, sum(unused));
}

/** Stripe's times, of a subscription's last period. */
export interface LastPeriod {
  periodStart: number;
  periodEnd: number;
  endedAt: number;
}

/** An invoice's total, without its purchase, and what it charged or credited for an earlier period. */
function billedFor(invoice: PaidInvoice, { periodStart, periodEnd }: LastPeriod): number {
  const earlier = invoice.lines.filter(
    ({ amount, start, end }) => start < end && (end <= periodStart || (amount < 0 && end !== periodEnd)),
  );
  const { total, purchased = 0 } = invoice;
  return total - purchased - withTaxAndDiscounts(invoice, sum(earlier.map(({ amount }) => amount)));
}

/** What each invoice took from the customer's balance beyond the subscription's own credits. Nobody paid that here. */
function giftsTo(paid: readonly PaidInvoice[]): Map<PaidInvoice, number> {
  const gifts = new Map<PaidInvoice, number>();
  let credit = 0;
  for (const invoice of paid.toReversed()) {
    const fromBalance = Math.max(0, invoice.total - invoice.amountPaid);
    gifts.set(invoice, Math.max(0, fromBalance - credit));
    credit = Math.max(0, credit - fromBalance) + Math.max(0, -invoice.total);
  }
  return gifts;
}

/** Those whose time a plan change has credited, so that their payments went towards later invoices. */
function creditedInvoices<Invoice extends PaidInvoice>(paid: readonly Invoice[]): Invoice[] {
  const credits = paid.flatMap(({ lines }) => lines).filter(({ amount }) => amount < 0);
  const ends = new Set(credits.map(({ end }) => end));
  return paid.filter(({ lines }) => lines.some(({ amount, end }) => amount > 0 && ends.has(end)));
}

/** What a refund is worth, and which of a subscription's paid invoices it draws on. Both lists are newest first. */
export function refundBasis<Invoice extends PaidInvoice>(
  paid: readonly Invoice[],
  mode: RefundMode,
  period: LastPeriod,
): { owed: number; invoices: Invoice[] } {
  const billed = paid.filter((invoice) =>
    mode === "full"
      ? invoice.lines.some(({ end }) => end === period.periodEnd)
      : unusedOf(invoice, period.endedAt) !== 0,
  );
  const gifts = giftsTo(paid);
  const worthOf = (invoice: Invoice): number => {
    const gift = gifts.get(invoice) ?? 0;
    if (mode === "full") return billedFor(invoice, period) - gift;
    const unused = unusedOf(invoice, period.endedAt);
    return gift ? Math.min(unused, invoice.total - gift) : unused;
  };
  const owed = roundDown(sum(billed.map(worthOf)));
  const isCovered = owed <= sum(billed.map(({ amountPaid }) => amountPaid));
  const sources = new Set(isCovered ? billed : [...billed, ...creditedInvoices(paid)]);
  return { owed, invoices: paid.filter((invoice) => sources.has(invoice)) };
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
export function subscriptionRefund(invoices: readonly RefundableInvoice[], owed: number): RefundPart[] {
  const returned = sum(invoices.map((invoice) => invoice.returned));
  return drawFrom(
    invoices.flatMap(({ payments }) => payments),
    owed - returned,
  );
}

const WORST_FIRST = ["failed", "canceled", "pending"] as const;

/** A refund of several payments has succeeded only when each has. */
export const overallStatus = (statuses: readonly Refund["status"][]): Refund["status"] =>
  WORST_FIRST.find((status) => statuses.includes(status)) ?? "succeeded";
