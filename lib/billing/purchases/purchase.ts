import { type Catalogue, UNKNOWN_PRODUCT } from "../catalogue/catalogue.ts";
import { localId } from "../common/digest.ts";
import { isoFromSeconds } from "../common/time.ts";
import { type SessionState, wasRead } from "../facts/facts.ts";
import { type History, latest, type Observation, observe } from "../facts/history.ts";
import { amountChargedBack, amountRefunded, type PaymentFacts } from "../payments/payment.ts";
import type { Change, Grant, PurchaseSnapshot, PurchaseStatus } from "../wire/wire.ts";
import { type Order, orderGrants, statedQuantity } from "./order.ts";

export interface SessionFacts {
  history: History<SessionState>;
  /** Stripe's time of the earliest sign of payment, where an event outranks a read of the API. */
  paidAt: number | null;
  /** It was paid, but only a backfill says so: it predates billhook. */
  backfilled: boolean;
  failed: boolean;
}

export function mergeSession(
  known: SessionFacts | null,
  observation: Observation<SessionState>,
  isBackfill: boolean,
): SessionFacts {
  const { at, state } = observation;
  const isPaid = state.status === "paid";
  const paidTimes = [known?.paidAt ?? [], isPaid ? at : []].flat();
  const wasPaidLive = known !== null && known.paidAt !== null && !known.backfilled;
  return {
    history: observe(known?.history ?? null, observation),
    paidAt: paidTimes.sort((a, b) => Number(wasRead(a)) - Number(wasRead(b)) || a - b)[0] ?? null,
    backfilled: isPaid ? isBackfill && !wasPaidLive : (known?.backfilled ?? false),
    failed: (known?.failed ?? false) || state.status === "failed",
  };
}

/** A session never goes back to pending, though a read of a failed one looks that way. */
function paymentStatus({ history, paidAt, failed }: SessionFacts): SessionState["status"] {
  const { status } = latest(history);
  if (status !== "pending") return status;
  return paidAt !== null ? "paid" : failed ? "failed" : "pending";
}

function purchaseStatus(session: SessionFacts, amount: number, refunded: number): PurchaseStatus {
  const status = paymentStatus(session);
  if (status !== "paid") return status;
  if (refunded === 0) return "completed";
  return refunded < amount ? "partially_refunded" : "refunded";
}

/** Of several products bought together, the one that came first in the catalogue stands for the purchase. */
export function inCatalogueOrder(catalogue: Catalogue, order: Order): Order {
  const keys = catalogue.products.map(({ key }) => key);
  const place = (productKey: string | null): number => (productKey === null ? keys.length : keys.indexOf(productKey));
  return { ...order, lines: order.lines.toSorted((a, b) => place(a.productKey) - place(b.productKey)) };
}

export function purchaseSnapshot(
  stripeId: string,
  session: SessionFacts,
  { lines: [leading] }: Order,
  payment: PaymentFacts,
  customerId: string,
): PurchaseSnapshot {
  const state = latest(session.history);
  const refunded = Math.min(state.amount, amountRefunded(payment));
  const { paidAt } = session;
  return {
    id: localId("pur", stripeId),
    customerId,
    productKey: leading?.productKey ?? UNKNOWN_PRODUCT,
    stripeCheckoutSessionId: stripeId,
    stripePaymentIntentId: state.paymentId,
    status: purchaseStatus(session, state.amount, refunded),
    amount: state.amount,
    amountRefunded: refunded,
    currency: state.currency,
    quantity: leading?.quantity ?? statedQuantity(state) ?? 1,
    completedAt: isoFromSeconds(paidAt !== null && wasRead(paidAt) ? state.created : paidAt),
    metadata: state.metadata,
    clientReferenceId: state.clientReferenceId,
  };
}

/** What was bought. How much of an older credit pack is left cannot be known, so a backfilled one grants none. */
export function fullGrants({ backfilled }: SessionFacts, order: Order): Grant[] {
  return orderGrants(order).filter(({ grantType }) => !backfilled || grantType !== "meter_credit");
}

/** What the buyer has now: money that went back took its share, and the part kept is rounded down. */
export function heldGrants(session: SessionFacts, order: Order, payment: PaymentFacts): Grant[] {
  if (paymentStatus(session) !== "paid") return [];
  const { amount } = latest(session.history);
  const returned = Math.min(amount, amountRefunded(payment) + amountChargedBack(payment));
  const grants = fullGrants(session, order);
  if (returned === 0) return grants;
  if (returned === amount) return [];
  const share = (whole: number): number =>
    Number((BigInt(Math.floor(whole)) * BigInt(amount - returned)) / BigInt(amount));
  return grants.map((grant) => (grant.grantType === "feature" ? grant : { ...grant, amount: share(grant.amount) }));
}

/** The events for the first sight of a payment. They show the purchase as it was then, before any refund. */
export function completionChanges(now: PurchaseSnapshot, grants: Grant[]): Change[] {
  const { id: purchaseId, customerId, productKey } = now;
  const purchase: PurchaseSnapshot = { ...now, status: "completed", amountRefunded: 0 };
  const changes: Change[] = [{ type: "purchase.completed", data: { purchase, grants } }];
  if (now.status !== "completed") changes.push({ type: "purchase.updated", data: { purchase: now } });
  if (grants.length) {
    changes.push({
      type: "entitlements.updated",
      data: { customerId, reason: "purchase.completed", purchaseId, productKey, grants },
    });
  }
  return changes;
}
