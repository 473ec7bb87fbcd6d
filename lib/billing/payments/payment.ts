// Money that goes back: refunds and disputes of one payment.

import { own, sum } from "../common/collections.ts";
import { localId } from "../common/digest.ts";
import { isoFromSeconds } from "../common/time.ts";
import type { DisputeState, FactOf, RefundState } from "../facts/facts.ts";
import { type History, latest, latestAt, observe } from "../facts/history.ts";
import type { DisputeSnapshot, InvoiceSnapshot, PurchaseSnapshot } from "../wire/wire.ts";
import type { Returned } from "./returned.ts";

export const EARLY_WARNING = "early_warning";

/** Bounds the search among refunds that share a second with the charge's total. */
const MAX_SUMS = 4096;

interface Refund {
  history: History<RefundState>;
  /** Stripe's time of the earliest sign that it failed. */
  failedAt: number | null;
}

export interface PaymentFacts {
  refunds: Record<string, Refund>;
  /** The charge's running total of refunds. */
  total: History<{ amountRefunded: number }> | null;
  disputes: Record<string, History<DisputeState>>;
}

export const NO_RETURNS: PaymentFacts = { refunds: {}, total: null, disputes: {} };

export const hasReturns = ({ refunds, total, disputes }: PaymentFacts): boolean =>
  total !== null || Object.keys({ ...refunds, ...disputes }).length > 0;

export function mergeReturn(
  { refunds, total, disputes }: PaymentFacts,
  fact: FactOf<"refund" | "charge" | "dispute">,
): Partial<PaymentFacts> {
  if (fact.kind === "charge") return { total: observe(total, fact.observation) };
  if (fact.kind === "dispute") {
    return { disputes: { ...disputes, [fact.id]: observe(own(disputes, fact.id) ?? null, fact.observation) } };
  }
  const { history = null, failedAt = null } = own(refunds, fact.id) ?? {};
  const { at, state } = fact.observation;
  const refund = {
    history: observe(history, fact.observation),
    failedAt: state.failed ? Math.min(at, failedAt ?? at) : failedAt,
  };
  return { refunds: { ...refunds, [fact.id]: refund } };
}

function largestSumWithin(limit: number, amounts: number[]): number {
  const sums = new Set([0]);
  for (const amount of amounts.toSorted((a, b) => b - a)) {
    for (const reached of [...sums].slice(0, MAX_SUMS)) if (reached + amount <= limit) sums.add(reached + amount);
  }
  return [...sums].reduce((a, b) => Math.max(a, b));
}

/** The part of the charge's total that no known refund explains. */
function unexplainedTotal({ refunds, total }: PaymentFacts): number {
  if (!total) return 0;
  const at = latestAt(total);
  const counted: number[] = [];
  const perhapsCounted: number[] = [];
  for (const { history, failedAt } of Object.values(refunds)) {
    const { created, amount } = latest(history);
    if (created > at || (failedAt !== null && failedAt < at)) continue;
    (created === at || failedAt === at ? perhapsCounted : counted).push(amount);
  }
  const rest = Math.max(0, latest(total).amountRefunded - sum(counted));
  return rest - largestSumWithin(rest, perhapsCounted);
}

const standingRefunds = ({ refunds }: PaymentFacts): RefundState[] =>
  Object.values(refunds)
    .map(({ history }) => latest(history))
    .filter(({ failed }) => !failed);

export function amountRefunded(payment: PaymentFacts): number {
  return sum(standingRefunds(payment).map(({ amount }) => amount)) + unexplainedTotal(payment);
}

const takesMoney = ({ status }: DisputeState): boolean =>
  !status.startsWith("warning_") && status !== EARLY_WARNING && status !== "won" && status !== "prevented";

export function amountChargedBack({ disputes }: PaymentFacts): number {
  const chargebacks = Object.values(disputes).map(latest).filter(takesMoney);
  return sum(chargebacks.map(({ amount }) => amount ?? 0));
}

export function returnedOf(payment: PaymentFacts): Returned {
  const inOrder = standingRefunds(payment).sort((a, b) => a.created - b.created || b.amount - a.amount);
  const refunds = inOrder.map(({ created: _, failed: __, ...refund }) => refund);
  return { refunded: amountRefunded(payment), disputed: amountChargedBack(payment), refunds };
}

export function disputeSnapshot(
  stripeId: string,
  { status, reason, amount, currency, evidenceDueBy }: DisputeState,
  purchase: PurchaseSnapshot | null,
  invoice: InvoiceSnapshot | null,
): DisputeSnapshot {
  const paidFor = purchase ?? invoice;
  return {
    id: localId("dsp", stripeId),
    customerId: paidFor?.customerId ?? null,
    purchaseId: purchase?.id ?? null,
    invoiceId: invoice?.id ?? null,
    stripeDisputeId: stripeId,
    status,
    reason,
    amount: amount ?? purchase?.amount ?? invoice?.amountDue ?? null,
    currency: currency ?? paidFor?.currency ?? null,
    evidenceDueBy: isoFromSeconds(evidenceDueBy),
  };
}
