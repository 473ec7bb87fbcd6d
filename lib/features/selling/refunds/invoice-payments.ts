import type Stripe from "stripe";
import { sum } from "../../../billing/common/collections.ts";
import { returnedForInvoice } from "../../../billing/payments/invoice.ts";
import { refundedForPurchase } from "../../../billing/payments/payment.ts";
import type { RefundPart } from "../../../billing/selling/refunds.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { invoices, payments } from "../../../pipeline/records/records.ts";
import { idOf } from "../common/stripe-calls.ts";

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

/** What each payment of an invoice can still give back, and what has gone back of them all. */
export async function refundablePayments(
  store: ReadStore,
  stripe: Stripe,
  stripeInvoiceId: string,
  amountPaid: number,
): Promise<{ payments: RefundPart[]; returned: number; returnedForPurchase: number }> {
  const paid = await paymentsOf(store, stripe, stripeInvoiceId, amountPaid);
  const left: RefundPart[] = [];
  let returnedForPurchase = 0;
  for (const [paymentId, amount] of paid) {
    const returned = returnedForInvoice(await readRecord(store, payments, paymentId), stripeInvoiceId);
    const { refunded, disputed } = returned;
    returnedForPurchase += refundedForPurchase(returned);
    left.push({ paymentId, stripeInvoiceId, amount: Math.max(0, amount - refunded - disputed) });
  }
  return {
    payments: left,
    returnedForPurchase,
    returned: sum(paid.map(([, amount]) => amount)) - sum(left.map(({ amount }) => amount)),
  };
}
