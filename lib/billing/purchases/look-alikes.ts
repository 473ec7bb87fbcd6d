// An invoice and the payment that paid it do not name each other, and the event that ties them can come last. So of
// two that look like one payment, the second to arrive waits for that event, and nothing is granted twice meanwhile.

import { isDeepStrictEqual } from "node:util";
import { compareText } from "../common/collections.ts";
import { DAY_MS, SECOND_MS, STRIPE_RETRIES_MS } from "../common/time.ts";
import type { InvoiceState } from "../facts/facts.ts";
import { latest } from "../facts/history.ts";
import { amountBilled } from "../payments/invoice.ts";
import { matchedLines } from "./order.ts";
import { decisiveSale, leadingSale, type PurchaseFacts, paidAtOf } from "./purchase.ts";

/** A purchase by an invoice whose payment is not known, or by a payment that may yet turn out to have an invoice. */
export interface UntiedSale {
  id: string;
  isInvoice: boolean;
  productKeys: string[];
  amount: number;
  currency: string;
  /** Stripe's time. */
  paidAt: number;
  /** True of most sessions. An invoice for one is a rare thing made by hand, so neither waits for the other. */
  makesNoInvoice?: true;
  /** Epoch milliseconds. It arrived after one that looks like it, and is no purchase until then. */
  waitsUntil?: number;
}

/** How far apart two may have been paid for one to wait for the other. */
const WAITS_WITHIN_MS = DAY_MS;
/** And for the invoice to be listed as a possible duplicate. */
const ALIKE_WITHIN_MS = 30 * DAY_MS;
/** Of invoices and of payments, for each payer, so that its record does not grow with its history. */
const KEPT = 10;

type Ties = Pick<PurchaseFacts, "sales" | "sessionId" | "invoiceId"> & { paymentIds: readonly string[] };

/** Null for one that is not paid, bought nothing, or cannot be the same payment as another. */
export function untiedSaleOf(
  { sales, sessionId, invoiceId, paymentIds }: Ties,
  invoice: InvoiceState | null,
): UntiedSale | null {
  const { id, facts } = leadingSale(sales);
  const { source, awaitsInvoice, currency, amount: total } = latest(facts.history);
  const isInvoice = source === "invoice";
  const isUntied = isInvoice ? !paymentIds.length && !sessionId : !invoiceId;
  const amount = isInvoice && invoice ? amountBilled(invoice) : total;
  const productKeys = matchedLines(decisiveSale(sales)?.order ?? null).map(({ productKey }) => productKey);
  const paidAt = paidAtOf(sales);
  if (!isUntied || amount <= 0 || !productKeys.length || paidAt === null) return null;
  const makesNoInvoice = !source && !awaitsInvoice;
  return { id, isInvoice, productKeys, amount, currency, paidAt, ...(makesNoInvoice && { makesNoInvoice }) };
}

const msApart = (a: UntiedSale, b: UntiedSale): number => Math.abs(a.paidAt - b.paidAt) * SECOND_MS;

const looksLike = (a: UntiedSale, b: UntiedSale): boolean =>
  a.isInvoice !== b.isInvoice &&
  a.amount === b.amount &&
  a.currency === b.currency &&
  msApart(a, b) <= ALIKE_WITHIN_MS &&
  a.productKeys.some((key) => b.productKeys.includes(key));

const isWorthWaitingFor = (a: UntiedSale, b: UntiedSale): boolean =>
  !a.makesNoInvoice && !b.makesNoInvoice && msApart(a, b) <= WAITS_WITHIN_MS;

export interface Arrival {
  /** Every sale that is known to be of this payment. */
  saleIds: readonly string[];
  sale: UntiedSale | null;
  /** It has granted already, and so cannot be made to wait. */
  isPurchase: boolean;
}

export interface LookAlikeDecision {
  /** The payer's untied sales from now on. */
  untied: UntiedSale[];
  /** For an invoice, the id of a payment that it looks like. */
  lookAlike: string | null;
  /** Set while it has to wait. */
  waitsUntil: number | null;
  /** The ids of the others for which this changes the answer. */
  affected: string[];
}

const isWaiting = ({ waitsUntil = 0 }: UntiedSale, now: number): boolean => now < waitsUntil;

/** Those that wait are kept first, since nothing else would wake them early. */
function latestOf(sales: readonly UntiedSale[], now: number): UntiedSale[] {
  const waiting = (sale: UntiedSale): number => Number(isWaiting(sale, now));
  const sorted = sales.toSorted((a, b) => waiting(b) - waiting(a) || b.paidAt - a.paidAt || compareText(a.id, b.id));
  return [true, false].flatMap((side) => sorted.filter(({ isInvoice }) => isInvoice === side).slice(0, KEPT));
}

function withWait(sale: UntiedSale, before: UntiedSale[], others: UntiedSale[], now: number): UntiedSale {
  const isAwaited = (other: UntiedSale): boolean =>
    !isWaiting(other, now) && looksLike(sale, other) && isWorthWaitingFor(sale, other);
  if (!others.some(isAwaited)) return sale;
  const waitsUntil = before.find((was) => was.waitsUntil)?.waitsUntil;
  if (waitsUntil) return { ...sale, waitsUntil };
  const hasRoom = others.filter((other) => isWaiting(other, now)).length < KEPT;
  return hasRoom ? { ...sale, waitsUntil: now + STRIPE_RETRIES_MS } : sale;
}

export function decideLookAlike(
  known: readonly UntiedSale[],
  { saleIds, sale, isPurchase }: Arrival,
  now: number,
): LookAlikeDecision {
  const before = known.filter(({ id }) => saleIds.includes(id));
  const others = known.filter(({ id }) => !saleIds.includes(id));
  const entry = sale && !isPurchase ? withWait(sale, before, others, now) : sale;
  const untied = latestOf(entry ? [...others, entry] : others, now);
  const after = untied.filter(({ id }) => saleIds.includes(id));
  const changed = isDeepStrictEqual(before, after) ? [] : [...before, ...after];
  const isAffected = (other: UntiedSale): boolean =>
    (other.isInvoice || isWaiting(other, now)) && changed.some((each) => looksLike(each, other));
  return {
    untied,
    lookAlike: (sale?.isInvoice && others.find((other) => looksLike(sale, other))?.id) || null,
    waitsUntil: entry && isWaiting(entry, now) ? (entry.waitsUntil as number) : null,
    affected: others.filter(isAffected).map(({ id }) => id),
  };
}
