import { localId } from "../common/digest.ts";
import { isoFromSeconds } from "../common/time.ts";
import type { InvoiceState } from "../facts/facts.ts";
import type { InvoiceSnapshot } from "../wire/wire.ts";

export function invoiceSnapshot(stripeId: string, state: InvoiceState, customerId: string): InvoiceSnapshot {
  const { status, amountDue, amountPaid, attemptCount, currency, hostedInvoiceUrl, pdfUrl } = state;
  return {
    id: localId("inv", stripeId),
    customerId,
    stripeInvoiceId: stripeId,
    subscriptionId: state.subscriptionId && localId("sub", state.subscriptionId),
    status,
    amountDue,
    amountPaid,
    attemptCount,
    currency,
    periodStart: isoFromSeconds(state.periodStart),
    periodEnd: isoFromSeconds(state.periodEnd),
    hostedInvoiceUrl,
    pdfUrl,
  };
}

export const hasFailedPayment = ({ status, attemptCount }: InvoiceState): boolean =>
  status === "open" && attemptCount > 0;
