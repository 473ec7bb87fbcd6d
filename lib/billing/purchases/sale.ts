// A sale is what one Checkout Session, paid invoice or PaymentIntent says of a purchase.
import type { Findings } from "../attention/concerns.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { isManaged } from "../common/managed.ts";
import { SECOND_MS, STRIPE_RETRIES_MS } from "../common/time.ts";
import { type LineItem, type SaleState, wasRead } from "../facts/facts.ts";
import { type History, latest, type Observation, observe } from "../facts/history.ts";
import { isMatched, isOneTime, type Order, productOfLine, statedKey, statedProduct } from "./order.ts";

export interface SaleFacts {
  history: History<SaleState>;
  /** Stripe's time of the earliest sign of payment, where an event outranks a read of the API. */
  paidAt: number | null;
  /** It was paid, but only a backfill says so: it predates billhook. */
  backfilled: boolean;
  failed: boolean;
}

export const earliestPaidAt = (times: readonly number[]): number | null =>
  times.toSorted((a, b) => Number(wasRead(a)) - Number(wasRead(b)) || a - b)[0] ?? null;

export function mergeSale(
  known: SaleFacts | null,
  observation: Observation<SaleState>,
  isBackfill: boolean,
): SaleFacts {
  const { at, state } = observation;
  const isPaid = state.status === "paid";
  const wasPaidLive = known !== null && known.paidAt !== null && !known.backfilled;
  return {
    history: observe(known?.history ?? null, observation),
    paidAt: earliestPaidAt([known?.paidAt ?? [], isPaid ? at : []].flat()),
    backfilled: isPaid ? isBackfill && !wasPaidLive : (known?.backfilled ?? false),
    failed: (known?.failed ?? false) || state.status === "failed",
  };
}

/** A session never goes back to pending, though a read of a failed one looks that way. */
export function paymentStatus({ history, paidAt, failed }: SaleFacts): SaleState["status"] {
  const { status } = latest(history);
  if (status !== "pending") return status;
  return paidAt !== null ? "paid" : failed ? "failed" : "pending";
}

/** Epoch milliseconds at which billhook first ran, and first read purchases from invoices and PaymentIntents. */
export interface ReadingSince {
  installedAt: number;
  readsPaymentsSince: number;
}

/** Whether an invoice or PaymentIntent was paid before the deployment could read it. The app may have granted it. */
export function predatesDeployment(
  { installedAt, readsPaymentsSince }: ReadingSince,
  { at, state }: Observation<SaleState>,
  isPaymentEvent: boolean,
): boolean {
  const paidAt = state.paidAt ?? (isPaymentEvent ? at : state.created);
  // A new deployment has no earlier release that could have passed over a payment whose event is only late.
  const leewayMs = isPaymentEvent && readsPaymentsSince <= installedAt ? STRIPE_RETRIES_MS : 0;
  return paidAt < Math.floor((readsPaymentsSince - leewayMs) / SECOND_MS);
}

const sellsOnce = ({ products }: Catalogue): boolean => products.some(isOneTime);

const isExtraLine = ({ subscriptionId }: SaleState, line: LineItem): boolean =>
  !(subscriptionId && line.isSubscriptionItem);

/** Whether a paid invoice could be a purchase, now or under a later config. A plain renewal cannot. */
export function mayBePurchase(catalogue: Catalogue, invoice: SaleState): boolean {
  // billhook's own invoices bill overage.
  if (isManaged(invoice)) return false;
  // Stripe marks an invoice as paid when a credit note cancels it.
  if (invoice.amountWaived && invoice.amountWaived >= invoice.amount) return false;
  if (statedKey(invoice) !== undefined || (invoice.hasMoreLines && sellsOnce(catalogue))) return true;
  return (invoice.lines ?? []).some((line) => isExtraLine(invoice, line) || isOneTime(productOfLine(catalogue, line)));
}

const unmatchedLines = (sale: SaleState, { lines }: Order): LineItem[] =>
  lines.flatMap((line) => (line.productKey === null && isExtraLine(sale, line) ? line : []));

const unknownPrices = (catalogue: Catalogue, sale: SaleState, order: Order): string[] =>
  unmatchedLines(sale, order).flatMap((line) => (productOfLine(catalogue, line) ? [] : line.price.id));

/** Whether asking Stripe for its line items could change what it bought. */
export function needsLineItems(catalogue: Catalogue, sale: SaleState, order: Order): boolean {
  if (sale.source === "payment_intent") return false;
  if (!sale.source) return order.doubtful || !isMatched(order);
  return sellsOnce(catalogue) && (sale.hasMoreLines === true || unknownPrices(catalogue, sale, order).length > 0);
}

/** Money that bought nothing, or perhaps the wrong thing. */
export function orderFindings(catalogue: Catalogue, sale: SaleState, order: Order, hasAllLines: boolean): Findings {
  const unknown = unknownPrices(catalogue, sale, order).join(", ");
  const named = [
    isMatched(order) ? undefined : statedProduct(catalogue, sale),
    // A subscription's invoice can have a setup fee, under its plan's Stripe product.
    ...(sale.subscriptionId ? [] : unmatchedLines(sale, order).map((line) => productOfLine(catalogue, line))),
  ].find((product) => product && !isOneTime(product));
  const boughtNothing = !isMatched(order) && !named;
  const common = { not_one_time: named?.key ?? false, amount_mismatch: order.doubtful };
  if (!sale.source) return { ...common, unknown_product: unknown || boughtNothing };
  const unseen = sale.hasMoreLines && !hasAllLines ? "Stripe listed only some of its lines" : false;
  return {
    ...common,
    unknown_product: boughtNothing && statedKey(sale) !== undefined,
    unmatched_invoice_line: sellsOnce(catalogue) && (unknown || unseen),
  };
}
