import type Stripe from "stripe";
import { own, sum } from "../../../billing/common/collections.ts";
import { returnedForInvoice } from "../../../billing/payments/invoice.ts";
import type { RefundPart } from "../../../billing/selling/refunds.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Clock } from "../../../engine/ports.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { importObject } from "../../../pipeline/projection/tasks.ts";
import { invoices, payments } from "../../../pipeline/records/records.ts";
import { idOf } from "../common/stripe-calls.ts";
import { refundsOf } from "./send.ts";

/** Stripe is asked unless its events have shown that one payment paid it all. */
async function paymentsOf(
  store: ReadStore,
  stripe: Stripe,
  invoiceId: string,
  amountPaid: number,
): Promise<[id: string, amount: number][]> {
  if (amountPaid === 0) return [];
  const { paymentIds } = await readRecord(store, invoices, invoiceId);
  if (paymentIds.length === 1) return [[paymentIds[0] as string, amountPaid]];
  const { data } = await stripe.invoicePayments.list({ invoice: invoiceId, status: "paid", limit: 100 });
  return data.flatMap(({ payment, amount_paid }): [string, number][] => {
    const source = payment.payment_intent ?? payment.charge;
    return source ? [[idOf(source), amount_paid ?? 0]] : [];
  });
}

/** A refund that was made in Stripe counts even while its event is on its way. */
export async function importRefunds(commit: Commit, stripe: Stripe, clock: Clock, paymentId: string): Promise<void> {
  const known = (await commit.peek(payments, paymentId)).refunds;
  for await (const { refund, readAt } of refundsOf(stripe, clock, paymentId)) {
    if (own(known, refund.id)) continue;
    await importObject(commit, { objectType: "refund", object: refund, readAt, isBackfill: false });
  }
}

/** What each payment of an invoice can still give back, and what has gone back of them all. */
export async function refundablePayments(
  commit: Commit,
  stripe: Stripe,
  clock: Clock,
  stripeInvoiceId: string,
  amountPaid: number,
): Promise<{ payments: RefundPart[]; returned: number }> {
  const paid = await paymentsOf(commit.store, stripe, stripeInvoiceId, amountPaid);
  const left: RefundPart[] = [];
  for (const [paymentId, amount] of paid) {
    await importRefunds(commit, stripe, clock, paymentId);
    const { refunded, disputed } = returnedForInvoice(await commit.peek(payments, paymentId), stripeInvoiceId);
    left.push({ paymentId, stripeInvoiceId, amount: Math.max(0, amount - refunded - disputed) });
  }
  return { payments: left, returned: sum(paid.map(([, amount]) => amount)) - sum(left.map(({ amount }) => amount)) };
}
