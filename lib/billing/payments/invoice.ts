// An invoice's snapshot, and how much of it went back.

import { own } from "../common/collections.ts";
import { localId } from "../common/digest.ts";
import { isoFromSeconds } from "../common/time.ts";
import type { CreditNoteState, InvoiceState } from "../facts/facts.ts";
import type { History } from "../facts/history.ts";
import type { InvoiceSnapshot } from "../wire/wire.ts";
import { type PaymentFacts, returnedOf } from "./payment.ts";
import { earmark, type Returned, withoutRefunded } from "./returned.ts";
import { returnedOfParts } from "./shares.ts";

export interface InvoiceFacts {
  history: History<InvoiceState> | null;
  /** Its share of what went back of its payments. */
  returned?: Returned;
  creditNotes?: Record<string, History<CreditNoteState>>;
}

/** The invoices that one payment paid, and how much of each where Stripe has said. */
export interface PaidInvoices {
  invoiceIds: string[];
  invoiceAmounts?: Record<string, number>;
  /** For each invoice, the refunds that its credit notes made. */
  refundsByNotes?: Record<string, number[]>;
}

/** An invoice that was paid outside Stripe has no amount paid. */
export const amountBilled = ({ amountDue, amountPaid }: Pick<InvoiceState, "amountDue" | "amountPaid">): number =>
  Math.max(amountDue, amountPaid);

/** One payment can pay several invoices. Without their amounts, each bears the same share. */
export function returnedForInvoice(payment: PaymentFacts & PaidInvoices, invoiceId: string): Returned {
  const { invoiceIds, invoiceAmounts, refundsByNotes } = payment;
  const returned = returnedOf(payment);
  if (invoiceIds.length < 2) return returned;
  const amounts = invoiceIds.flatMap((id) => own(invoiceAmounts, id) ?? []);
  if (amounts.length === invoiceIds.length) {
    const parts = amounts.map((amount, n) => ({ id: invoiceIds[n], amount, quantity: 1, isPurchase: false }));
    const noted = invoiceIds.flatMap((forId) =>
      (own(refundsByNotes, forId) ?? []).map((amount) => [{ amount, forId }]),
    );
    return returnedOfParts(parts, noted.reduce(earmark, returned))[invoiceIds.indexOf(invoiceId)] as Returned;
  }
  const evenShare = (amount: number): number => Math.round(amount / invoiceIds.length);
  return { refunded: evenShare(returned.refunded), disputed: evenShare(returned.disputed) };
}

/** What was paid on top of an invoice goes back first, and takes nothing from what the invoice bought. */
export function beyondOverpayment({ amountOverpaid }: InvoiceState, returned: Returned): Returned {
  if (!amountOverpaid) return returned;
  const rest = withoutRefunded(returned, amountOverpaid);
  const stillOverpaid = amountOverpaid - (returned.refunded - rest.refunded);
  return { ...rest, disputed: Math.max(0, rest.disputed - stillOverpaid) };
}

export function invoiceSnapshot(
  stripeId: string,
  state: InvoiceState,
  returned: Returned,
  customerId: string,
): InvoiceSnapshot {
  const { status, amountDue, amountPaid, attemptCount, currency, hostedInvoiceUrl, pdfUrl } = state;
  return {
    id: localId("inv", stripeId),
    customerId,
    stripeInvoiceId: stripeId,
    subscriptionId: state.subscriptionId && localId("sub", state.subscriptionId),
    status,
    amountDue,
    amountPaid,
    // An invoice that was paid from the customer's balance can still have a credit note.
    amountRefunded: Math.min(returned.refunded, amountBilled(state) || returned.refunded),
    amountDisputed: returned.disputed,
    attemptCount,
    currency,
    periodStart: isoFromSeconds(state.periodStart),
    periodEnd: isoFromSeconds(state.periodEnd),
    hostedInvoiceUrl,
    pdfUrl,
    number: state.number ?? null,
    metadata: state.metadata ?? {},
  };
}

export const hasFailedPayment = ({ status, attemptCount }: InvoiceState): boolean =>
  status === "open" && attemptCount > 0;

/** An invoice for nothing, such as a trial's, gets no receipt. */
export const earnsReceipt = (state: InvoiceState): boolean => state.status === "paid" && amountBilled(state) > 0;
