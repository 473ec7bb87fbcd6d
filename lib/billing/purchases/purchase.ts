// One payment is one purchase, whichever of its session, invoice and PaymentIntent tell of it.
import type { HeldGrant } from "../access/holdings.ts";
import { UNKNOWN_PRODUCT } from "../catalogue/catalogue.ts";
import { sum } from "../common/collections.ts";
import { localId } from "../common/digest.ts";
import { hasChanged } from "../common/snapshots.ts";
import { DAY_MS, isoFromSeconds, SECOND_MS } from "../common/time.ts";
import { type SaleState, wasRead } from "../facts/facts.ts";
import { latest } from "../facts/history.ts";
import { type Returned, returnedOfPurchase } from "../payments/payment.ts";
import type { Change, Grant, PurchaseSnapshot, PurchaseStatus } from "../wire/wire.ts";
import { isMatched, matchedLines, type Order, statedQuantity } from "./order.ts";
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
  customerId: string;
  /** What receivers know of it already. */
  known: { snapshot: PurchaseSnapshot | null; completionSent: boolean };
}

export interface PurchaseDecision {
  snapshot: PurchaseSnapshot;
  /** What its owner has now. */
  held: HeldGrant[];
  completionSent: boolean;
  changes: Change[];
}

const stateOf = ({ facts }: Sale): SaleState => latest(facts.history);

/** The sale that the purchase is stored with. A session always is one, and the others only if they bought something. */
export const leadingSale = <Each extends Sale>(sales: readonly Each[]): Each =>
  sales.find((sale) => !stateOf(sale).source || isMatched(sale.order)) ?? (sales.at(-1) as Each);

/** The sale that says best what was bought. Null while one that could say it waits for its line items. */
export function decisiveSale<Each extends Sale>(sales: readonly Each[]): Each | null {
  const clear = sales.find(({ order }) => isMatched(order) && !order?.doubtful);
  if (clear || sales.some(({ order }) => order === null)) return clear ?? null;
  return sales.find(({ order }) => isMatched(order)) ?? leadingSale(sales);
}

/** An invoice's lines may bill more than the purchase. They bear its discounts and tax alike. */
function amountOf(sale: SaleState, order: Order): number {
  const amounts = matchedLines(order).flatMap(({ amount }) => amount ?? []);
  if (sale.source !== "invoice" || !amounts.length || sale.subtotal <= 0) return Math.max(0, sale.amount);
  return Math.max(0, Math.min(sale.amount, Math.round((sum(amounts) * sale.amount) / sale.subtotal)));
}

/** Stripe's time of its payment, or null if it was never paid. */
function paidAtOf(sales: readonly Sale[]): number | null {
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

/** What was bought. How much of an older credit pack is left cannot be known, so a backfilled one grants none. */
function fullGrants(order: Order, paidAt: number, isBackfilled: boolean): HeldGrant[] {
  return matchedLines(order).flatMap(({ grants, expiresAfterDays }) => {
    const expiry = expiresAfterDays && { expiresAt: paidAt * SECOND_MS + expiresAfterDays * DAY_MS };
    const owed = grants.filter(({ grantType }) => !isBackfilled || grantType !== "meter_credit");
    return owed.map((grant) => ({ ...grant, ...expiry }));
  });
}

/** Money that went back takes its share of credits, whole units of a limit, and a feature only when it is all. */
function keptGrants(grants: HeldGrant[], amount: number, returned: number): HeldGrant[] {
  if (returned === 0) return grants;
  if (returned >= amount) return [];
  const shareOf = (whole: number, money: number): number =>
    Number((BigInt(Math.floor(whole)) * BigInt(money)) / BigInt(amount));
  return grants.map((grant) => {
    if (grant.grantType === "meter_credit") return { ...grant, amount: shareOf(grant.amount, amount - returned) };
    if (grant.grantType === "limit_increment")
      return { ...grant, amount: grant.amount - shareOf(grant.amount, returned) };
    return grant;
  });
}

/** A credit note before payment is a discount, unless it takes whole units of the purchase off the invoice. */
function amountWithdrawn({ amountWaived = 0 }: SaleState, { amount, quantity }: PurchaseSnapshot): number {
  const isWholeUnits = amount > 0 && amountWaived <= amount && (amountWaived * quantity) % amount === 0;
  return isWholeUnits ? amountWaived : 0;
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

function snapshotOf(facts: PurchaseFacts, order: Order): PurchaseSnapshot {
  const { sales, sessionId, invoiceId, paymentId, known } = facts;
  const leader = leadingSale(sales);
  const state = stateOf(leader);
  const amount = amountOf(state, order);
  const { refunded, disputed } = returnedOfPurchase(facts.returned, amount, state.amount);
  const [line] = order.lines;
  // A session and its invoice or PaymentIntent come to the same id, whichever of the two is first.
  const origin = state.invoiceId ?? state.paymentId ?? leader.id;
  return {
    id: known.snapshot?.id ?? localId("pur", origin),
    customerId: facts.customerId,
    productKey: line?.productKey ?? UNKNOWN_PRODUCT,
    stripeCheckoutSessionId: sessionId,
    stripeInvoiceId: invoiceId,
    stripePaymentIntentId: paymentId,
    status: statusOf(sales, amount, refunded),
    amount,
    amountRefunded: refunded,
    amountDisputed: disputed,
    currency: state.currency,
    quantity: line?.quantity ?? statedQuantity(state) ?? 1,
    completedAt: isoFromSeconds(paidAtOf(sales)),
    metadata: state.metadata,
    clientReferenceId: state.clientReferenceId,
  };
}

/** Null while it is no purchase: its line items are on their way, or an invoice or PaymentIntent bought nothing. */
export function decidePurchase(facts: PurchaseFacts): PurchaseDecision | null {
  const { sales, known } = facts;
  const order = decisiveSale(sales)?.order;
  if (!order || (stateOf(leadingSale(sales)).source && !isMatched(order))) return null;
  const snapshot = snapshotOf(facts, order);
  const paidAt = paidAtOf(sales);
  const isBackfilled = sales.every((sale) => sale.facts.paidAt === null || sale.facts.backfilled);
  const listed = paidAt === null ? [] : fullGrants(order, paidAt, isBackfilled);
  const withdrawn = amountWithdrawn(stateOf(leadingSale(sales)), snapshot);
  const grants = keptGrants(listed, snapshot.amount, withdrawn);
  const isPaid = snapshot.status !== "pending" && snapshot.status !== "failed";
  const returned = snapshot.amountRefunded + snapshot.amountDisputed;
  const held = isPaid ? keptGrants(grants, snapshot.amount - withdrawn, returned) : [];

  if (!isBackfilled && !known.completionSent) {
    const announced = grants.map(({ expiresAt: _, ...grant }) => grant);
    return { snapshot, held, completionSent: true, changes: completionChanges(snapshot, announced) };
  }
  const updated: Change = { type: "purchase.updated", data: { purchase: snapshot } };
  const changes = hasChanged(known.snapshot, snapshot) ? [updated] : [];
  return { snapshot, held, completionSent: known.completionSent, changes };
}

/** The last event of a purchase that turned out to be the same payment as another. It grants nothing any more. */
export const mergedChange = (duplicate: PurchaseSnapshot, mergedInto: string): Change => ({
  type: "purchase.updated",
  data: { purchase: { ...duplicate, status: "failed", mergedInto } },
});
