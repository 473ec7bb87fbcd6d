// One payment is one purchase, whichever of its session, invoice and PaymentIntent tell of it.

import type { HeldGrant } from "../access/holdings.ts";
import { UNKNOWN_PRODUCT } from "../catalogue/catalogue.ts";
import { localId } from "../common/digest.ts";
import { hasChanged } from "../common/snapshots.ts";
import { isoFromSeconds, MINUTE_MS, SECOND_MS } from "../common/time.ts";
import type { Owner } from "../customers/ownership.ts";
import { type InvoiceState, type SaleState, wasRead } from "../facts/facts.ts";
import { latest } from "../facts/history.ts";
import { waiversOf } from "../payments/credit-notes.ts";
import { beyondOverpayment, type InvoiceFacts } from "../payments/invoice.ts";
import type { Returned } from "../payments/returned.ts";
import type { Change, Grant, PurchaseSnapshot, PurchaseStatus } from "../wire/wire.ts";
import { type Bill, type Goods, goodsOf, totalOf } from "./goods.ts";
import { boughtGrants, keptGrants } from "./kept.ts";
import { isMatched, type Order, statedQuantity } from "./order.ts";
import { earliestPaidAt, paymentStatus, type SaleFacts } from "./sale.ts";

export interface Sale {
  /** Stripe's id of the session, invoice or PaymentIntent. */
  id: string;
  facts: SaleFacts;
  /** Null while its line items are on their way. */
  order: Order | null;
}

/** Stripe's ids for one payment, as far as they are known to belong together. */
export interface PaymentIds {
  sessionId: string | null;
  invoiceId: string | null;
  paymentId: string | null;
}

export interface PurchaseFacts extends PaymentIds {
  /** The session's, the invoice's and then the PaymentIntent's, of those that have arrived. */
  sales: readonly Sale[];
  returned: Returned;
  owner: Owner;
  invoice: (InvoiceFacts & { paidAt?: number }) | null;
  /** What receivers know of it already. */
  known: { snapshot: PurchaseSnapshot | null; completionSent: boolean; completesBy?: number; clock: number };
}

export interface PurchaseDecision {
  snapshot: PurchaseSnapshot;
  /** What its owner has now. */
  held: HeldGrant[];
  completionSent: boolean;
  /** While its `purchase.completed` waits: when that is sent regardless. */
  completesBy?: number;
  changes: Change[];
}

const COMPLETION_WAIT_MS = 10 * MINUTE_MS;

const stateOf = ({ facts }: Sale): SaleState => latest(facts.history);

/** The sale that the purchase is stored with. A session always is one, and the others only if they bought something. */
export const leadingSale = <Each extends Sale>(sales: readonly Each[]): Each =>
  sales.find((sale) => !stateOf(sale).source || isMatched(sale.order)) ?? (sales.at(-1) as Each);

/** The sale that says best what was bought. Null while one that could say it waits for its line items. */
export function decisiveSale<Each extends Sale>(sales: readonly Each[]): Each | null {
  const matched = sales.filter(({ order }) => isMatched(order));
  // A PaymentIntent's amount says the least, so it settles no doubt of another's.
  const clear = matched.find((sale, n) => !sale.order?.doubtful && (n === 0 || stateOf(sale).source === "invoice"));
  if (clear || sales.some(({ order }) => order === null)) return clear ?? null;
  return matched[0] ?? leadingSale(sales);
}

/** Stripe's time of its payment, or null if it was never paid. */
export function paidAtOf(sales: readonly Sale[]): number | null {
  const paid = sales.filter(({ facts }) => facts.paidAt !== null);
  const earliest = earliestPaidAt(paid.map(({ facts }) => facts.paidAt as number));
  const [first] = paid.map(stateOf);
  if (earliest === null || !first) return null;
  const stated = paid.map((sale) => stateOf(sale).paidAt).find((time) => time !== undefined);
  return stated ?? (wasRead(earliest) ? first.created : earliest);
}

function statusOf(sales: readonly Sale[], amount: number, refunded: number): PurchaseStatus {
  const statuses = sales.map(({ facts }) => paymentStatus(facts));
  if (!statuses.includes("paid")) return statuses[0] as PurchaseStatus;
  if (refunded === 0) return "completed";
  return refunded < amount ? "partially_refunded" : "refunded";
}

/** The events for the first sight of a payment. They show the purchase as it was then, before any money went back. */
function completionChanges(present: PurchaseSnapshot, grants: Grant[]): Change[] {
  const { id: purchaseId, customerId, productKey } = present;
  const purchase: PurchaseSnapshot = { ...present, status: "completed", amountRefunded: 0, amountDisputed: 0 };
  const changes: Change[] = [{ type: "purchase.completed", data: { purchase, grants } }];
  if (hasChanged(purchase, present)) changes.push({ type: "purchase.updated", data: { purchase: present } });
  if (grants.length) {
    changes.push({
      type: "entitlements.updated",
      data: { customerId, reason: "purchase.completed", purchaseId, productKey, grants },
    });
  }
  return changes;
}

function snapshotOf(facts: PurchaseFacts, order: Order, goods: Goods[]): PurchaseSnapshot {
  const { sales, sessionId, invoiceId, paymentId, known } = facts;
  const leader = leadingSale(sales);
  const state = stateOf(leader);
  const amount = totalOf(goods, "amount");
  const refunded = totalOf(goods, "refunded");
  const [line] = order.lines;
  // A session and its invoice or PaymentIntent come to the same id, whichever of the two is first.
  const origin = state.invoiceId ?? state.paymentId ?? leader.id;
  return {
    id: known.snapshot?.id ?? localId("pur", origin),
    customerId: facts.owner.customerId,
    productKey: line?.productKey ?? UNKNOWN_PRODUCT,
    stripeCheckoutSessionId: leader.id === sessionId ? sessionId : null,
    stripeInvoiceId: invoiceId,
    stripePaymentIntentId: paymentId,
    status: statusOf(sales, amount, refunded),
    amount,
    amountRefunded: refunded,
    amountDisputed: totalOf(goods, "disputed"),
    currency: state.currency,
    quantity: line?.quantity ?? statedQuantity(state) ?? 1,
    completedAt: isoFromSeconds(paidAtOf(sales)),
    metadata: state.metadata,
    clientReferenceId: state.clientReferenceId,
  };
}

/** `purchase.completed` is sent once, so it waits a little for the object that will say whose it is, or what it bought. */
function awaitsMore({ sales, sessionId, owner, invoice }: PurchaseFacts, order: Order): boolean {
  const { source, invoiceId, payerId } = stateOf(leadingSale(sales));
  const mayBeInstalment = source === "payment_intent" && order.doubtful && payerId !== null && !invoice?.history;
  if (source) return owner.basis === "stripe" || sessionId !== null || mayBeInstalment;
  return invoiceId !== undefined && invoice?.paidAt === undefined && (order.doubtful || !isMatched(order));
}

const invoiceStateOf = ({ invoice }: PurchaseFacts): InvoiceState | null =>
  invoice?.history ? latest(invoice.history) : null;

/** A PaymentIntent for less than the price, which pays part of an invoice, buys nothing until that is paid. */
function isInstalment(facts: PurchaseFacts, order: Order): boolean {
  const { source, amount } = stateOf(leadingSale(facts.sales));
  const invoice = invoiceStateOf(facts);
  if (source !== "payment_intent" || !order.doubtful || !invoice) return false;
  return invoice.status !== "paid" && amount < invoice.amountDue;
}

function billOf(facts: PurchaseFacts, order: Order): Bill {
  const billed = facts.sales.find(({ id }) => id === facts.invoiceId);
  return {
    sale: stateOf(leadingSale(facts.sales)),
    order,
    invoice: billed?.order ? { sale: stateOf(billed), order: billed.order } : null,
    waivers: facts.invoice ? waiversOf(facts.invoice) : [],
    amountDue: invoiceStateOf(facts)?.amountDue ?? null,
  };
}

/** Null while it is no purchase: its line items are on their way, or an invoice or PaymentIntent bought nothing. */
export function decidePurchase(facts: PurchaseFacts, now: number): PurchaseDecision | null {
  const { sales, known } = facts;
  const order = decisiveSale(sales)?.order;
  if (!order || (stateOf(leadingSale(sales)).source && !isMatched(order))) return null;
  const invoice = invoiceStateOf(facts);
  const goods = goodsOf(billOf(facts, order), invoice ? beyondOverpayment(invoice, facts.returned) : facts.returned);
  const unpaid = isInstalment(facts, order) && ({ status: "pending", completedAt: null } as const);
  const snapshot = { ...snapshotOf(facts, order, goods), ...unpaid };
  const paidAt = paidAtOf(sales);
  const isBackfilled = sales.every((sale) => sale.facts.paidAt === null || sale.facts.backfilled);
  const payment = { paidAt: (paidAt ?? 0) * SECOND_MS, isBackfilled };
  const isPaid = snapshot.status !== "pending" && snapshot.status !== "failed";
  const isEnded = facts.returned.refunds?.some(({ endsPurchase }) => endsPurchase);
  const held = isPaid && !isEnded ? goods.flatMap((each) => keptGrants(each, payment)) : [];

  const previousCustomerId = known.clock > 0 ? known.snapshot?.customerId : undefined;
  const move = previousCustomerId && previousCustomerId !== snapshot.customerId && { previousCustomerId };
  const updated: Change = { type: "purchase.updated", data: { purchase: snapshot, ...move } };
  const updates = hasChanged(known.snapshot, snapshot) ? [updated] : [];
  if (!isPaid || isBackfilled || known.completionSent)
    return { snapshot, held, completionSent: known.completionSent, changes: updates };
  const completesBy = known.completesBy ?? now + COMPLETION_WAIT_MS;
  if (now < completesBy && awaitsMore(facts, order)) {
    const wasAnnounced = known.clock > 0;
    return { snapshot, held, completionSent: false, completesBy, changes: wasAnnounced ? updates : [] };
  }
  const grants = goods.flatMap((each) => boughtGrants(each, payment)).map(({ expiresAt: _, ...grant }) => grant);
  return { snapshot, held, completionSent: true, changes: completionChanges(snapshot, grants) };
}

/** Whether money is held for a sale, which need not have become a purchase. */
export function isStillPaid(purchase: PurchaseSnapshot | undefined, sale: SaleState, { refunded }: Returned): boolean {
  if (purchase) return purchase.status === "completed" || purchase.status === "partially_refunded";
  return refunded === 0 || refunded < sale.amount;
}

/** How much the receivers have heard of a purchase. Of two that turn out to be one, the better known stays. */
export const howWellKnown = ({ snapshot, completionSent, clock }: PurchaseFacts["known"]): number =>
  snapshot ? 1 + Number(clock > 0) + Number(completionSent) : 0;

/** The last event of a purchase that turned out to be the same payment as another. It grants nothing any more. */
export const mergedChange = (duplicate: PurchaseSnapshot, mergedInto: string): Change => ({
  type: "purchase.updated",
  data: { purchase: { ...duplicate, status: "failed", mergedInto } },
});
