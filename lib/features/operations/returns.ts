// The refunds and disputes of purchases and invoices.
import { own, sum } from "../../billing/common/collections.ts";
import { isoFromMs, SECOND_MS } from "../../billing/common/time.ts";
import { latest, latestAt } from "../../billing/facts/history.ts";
import { amountRefunded } from "../../billing/payments/payment.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { readRecords } from "../../engine/store/tables.ts";
import {
  type InvoiceRecord,
  type PaymentRecord,
  payments,
  type SessionRecord,
} from "../../pipeline/records/records.ts";
import type { Listed } from "../customers/lists.ts";
import type { DisputeView, RefundView } from "./views.ts";

type PaidFor = Pick<RefundView, "purchaseId" | "invoiceId" | "currency">;

const timeOf = (seconds: number): string => isoFromMs(Math.ceil(seconds) * SECOND_MS);

function refundsOf(payment: PaymentRecord, paidFor: PaidFor): RefundView[] {
  const known = Object.entries(payment.refunds).map(([stripeRefundId, { history }]): RefundView => {
    const { amount, failed, created } = latest(history);
    return { stripeRefundId, ...paidFor, amount, failed, createdAt: timeOf(created) };
  });
  const amount = amountRefunded(payment) - sum(known.map((refund) => (refund.failed ? 0 : refund.amount)));
  if (!payment.total || amount <= 0) return known;
  const createdAt = timeOf(latestAt(payment.total));
  return [...known, { stripeRefundId: null, ...paidFor, amount, failed: false, createdAt }];
}

function disputesOf({ disputes, snapshots }: PaymentRecord): DisputeView[] {
  return Object.entries(disputes).flatMap(([id, history]) => {
    const snapshot = own(snapshots, id);
    return snapshot ? { ...snapshot, updatedAt: timeOf(latestAt(history)) } : [];
  });
}

export async function readReturns(
  store: ReadStore,
  purchases: Listed<SessionRecord>[],
  invoices: Listed<InvoiceRecord>[],
): Promise<{ refunds: RefundView[]; disputes: DisputeView[] }> {
  const paidFor = new Map<string, PaidFor>();
  for (const { paymentIds, snapshot } of invoices) {
    const { id: invoiceId, currency } = snapshot;
    for (const paymentId of paymentIds) paidFor.set(paymentId, { purchaseId: null, invoiceId, currency });
  }
  for (const { snapshot } of purchases) {
    const { id: purchaseId, stripePaymentIntentId: paymentId, currency } = snapshot;
    if (paymentId) paidFor.set(paymentId, { invoiceId: null, ...paidFor.get(paymentId), purchaseId, currency });
  }
  const records = await readRecords(store, payments, [...paidFor.keys()]);
  return {
    refunds: [...paidFor.values()].flatMap((each, n) => refundsOf(records[n] as PaymentRecord, each)),
    disputes: records.flatMap(disputesOf),
  };
}
