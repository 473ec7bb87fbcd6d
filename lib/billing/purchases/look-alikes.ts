// An invoice and the payment that paid it do not name each other, and the event that ties them can come last. So of
// two that look like one payment, the second to arrive waits for that event, and nothing is granted twice meanwhile.
import { compareText } from "../common/collections.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../common/time.ts";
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
  /** Epoch milliseconds. It arrived after one that looks like it, and is no purchase until then. */
  waitsUntil?: number;
}

/** Stripe retries an event for this long. */
const WAIT_MS = 3 * DAY_MS;
const PAID_APART_MS = 60 * MINUTE_MS;
/** For each payer, so that its record does not grow with its history. */
const KEPT = 20;

type Ties = Pick<PurchaseFacts, "sales" | "sessionId" | "invoiceId" | "paymentId">;

/** Null for one that is not paid, bought nothing, or cannot be the same payment as another. */
export function untiedSaleOf(
  { sales, sessionId, invoiceId, paymentId }: Ties,
  invoice: Parameters<typeof amountBilled>[0] | null,
): UntiedSale | null {
  const { id, facts } = leadingSale(sales);
  const { source, awaitsInvoice, currency, amount: total } = latest(facts.history);
  const isInvoice = source === "invoice";
  const isUntied = isInvoice ? !paymentId && !sessionId : !invoiceId && (source !== undefined || awaitsInvoice);
  const amount = isInvoice && invoice ? amountBilled(invoice) : total;
  const productKeys = matchedLines(decisiveSale(sales)?.order ?? null).map(({ productKey }) => productKey);
  const paidAt = paidAtOf(sales);
  if (!isUntied || amount <= 0 || !productKeys.length || paidAt === null) return null;
  return { id, isInvoice, productKeys, amount, currency, paidAt };
}

const looksLike = (a: UntiedSale, b: UntiedSale): boolean =>
  a.isInvoice !== b.isInvoice &&
  a.amount === b.amount &&
  a.currency === b.currency &&
  Math.abs(a.paidAt - b.paidAt) * SECOND_MS <= PAID_APART_MS &&
  a.productKeys.some((key) => b.productKeys.includes(key));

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
  /** The id of the earlier one that it looks like. */
  lookAlike: string | null;
  /** Set while it has to wait. */
  waitsUntil: number | null;
  /** The ids of those that were waiting for this one, and need not any more. */
  released: string[];
}

/** Those that came second are kept first, since nothing else would wake them. */
const firstToKeep = (a: UntiedSale, b: UntiedSale): number =>
  (b.waitsUntil ?? 0) - (a.waitsUntil ?? 0) || b.paidAt - a.paidAt || compareText(a.id, b.id);

export function decideLookAlike(
  known: readonly UntiedSale[],
  { saleIds, sale, isPurchase }: Arrival,
  now: number,
): LookAlikeDecision {
  const before = known.filter(({ id }) => saleIds.includes(id));
  const others = known.filter(({ id }) => !saleIds.includes(id));
  const waitedUntil = before.find(({ waitsUntil }) => waitsUntil)?.waitsUntil;
  const earlier = sale && others.find((other) => !other.waitsUntil && looksLike(sale, other));
  const hasRoom = others.filter(({ waitsUntil }) => waitsUntil).length < KEPT / 2;
  const waitsUntil = earlier && (waitedUntil ?? (!isPurchase && hasRoom ? now + WAIT_MS : null));
  const entry = sale && waitsUntil ? { ...sale, waitsUntil } : sale;
  const isReleased = (other: UntiedSale): boolean =>
    before.some((each) => looksLike(each, other)) && !(entry && looksLike(entry, other));
  return {
    untied: [...others, ...(entry ? [entry] : [])].sort(firstToKeep).slice(0, KEPT),
    lookAlike: earlier && waitsUntil ? earlier.id : null,
    waitsUntil: waitsUntil && now < waitsUntil && !isPurchase ? waitsUntil : null,
    released: others.filter((other) => other.waitsUntil && isReleased(other)).map(({ id }) => id),
  };
}
