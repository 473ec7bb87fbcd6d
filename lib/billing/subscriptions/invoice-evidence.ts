// What a subscription's invoices say of whether it is paid for. It is the same in any order, and does not grow.
import { compareText } from "../common/collections.ts";
import type { InvoiceState } from "../facts/facts.ts";
import { amountBilled, beyondOverpayment } from "../payments/invoice.ts";
import type { Returned } from "../payments/returned.ts";

export interface PaidInvoice {
  /** Stripe's id. */
  id: string;
  created: number;
  paidAt: number;
  amount: number;
  isRenewal: boolean;
  isChargedBack: boolean;
  isRefunded: boolean;
}

export interface InvoiceEvidence {
  /** Its latest paid invoice for more than zero. */
  latestPaid: PaidInvoice | null;
  /** The same, leaving out those that pay for no period. `disputed` is its chargebacks. */
  periodPaid?: Dated & { disputed: number };
  /** Some of its invoices that have a chargeback. */
  chargedBack?: string[];
  /** Its first invoice was voided after a failed payment. */
  firstFailed?: true;
  /** It has renewed for nothing, as under a full discount, which counts as paid. */
  renewedFree?: true;
  /** Its latest renewal that was paid wholly from the customer's balance. */
  paidFromBalance?: Dated;
  /** Its latest invoice that added to that balance, as a downgrade does. */
  addedToBalance?: Dated;
  /** Its latest renewal that was given up. Stripe then makes the subscription active again, with nothing paid. */
  writtenOff?: { id: string; created: number };
}

const CHARGEBACKS_KEPT = 10;

/** The reasons for an invoice that pays for no period. */
const BETWEEN_PERIODS: readonly (string | undefined)[] = [
  "subscription_update",
  "subscription_threshold",
  "automatic_pending_invoice_item_invoice",
  "manual",
];

export const NO_INVOICES: InvoiceEvidence = { latestPaid: null };

type Dated = Pick<PaidInvoice, "id" | "created">;

const isBefore = (a: Dated, b: Dated | null | undefined): boolean =>
  !!b && (a.created - b.created || compareText(a.id, b.id)) < 0;

/** The invoice that was given up, unless it or a later one has been paid since. */
export function unpaidWriteOff({ writtenOff, latestPaid }: InvoiceEvidence): string | null {
  return writtenOff && (!latestPaid || isBefore(latestPaid, writtenOff)) ? writtenOff.id : null;
}

function noteNothingDue(evidence: InvoiceEvidence, dated: Dated, invoice: InvoiceState): InvoiceEvidence {
  const { amountFromBalance = 0, billingReason } = invoice;
  const isRenewal = billingReason === "subscription_cycle";
  const noted: InvoiceEvidence = isRenewal ? { ...evidence, renewedFree: true } : evidence;
  if (amountFromBalance < 0) return isBefore(dated, noted.addedToBalance) ? noted : { ...noted, addedToBalance: dated };
  const isLatest = isRenewal && amountFromBalance > 0 && !isBefore(dated, noted.paidFromBalance);
  return isLatest ? { ...noted, paidFromBalance: dated } : noted;
}

/** `paidAt` is Stripe's time of the earliest sign that it was paid. */
export function noteInvoice(
  evidence: InvoiceEvidence,
  id: string,
  invoice: InvoiceState,
  paidAt: number | undefined,
  returned: Returned,
): InvoiceEvidence {
  const { status, billingReason, attemptCount, created } = invoice;
  const isRenewal = billingReason === "subscription_cycle";
  const amount = invoice.amountOverpaid ? invoice.amountDue : amountBilled(invoice);
  const { refunded, disputed } = beyondOverpayment(invoice, returned);
  if (status === "void" && billingReason === "subscription_create" && attemptCount > 0) {
    return { ...evidence, firstFailed: true };
  }
  // The invoice of a change of plan is voided when its payment fails, and the change is then not made.
  const isGivenUp =
    status === "uncollectible" || (status === "void" && (attemptCount > 0 || (isRenewal && amount > 0)));
  if (isGivenUp && billingReason !== "subscription_update") {
    return isBefore({ id, created }, evidence.writtenOff) ? evidence : { ...evidence, writtenOff: { id, created } };
  }
  if (status !== "paid") return evidence;
  const dated = { id, created };
  if (amount <= 0) return noteNothingDue(evidence, dated, invoice);
  const returns = { isChargedBack: disputed > 0, isRefunded: refunded >= amount };
  const paid = { ...dated, paidAt: invoice.paidAt ?? paidAt ?? created, amount, isRenewal, ...returns };
  const paysPeriod = !BETWEEN_PERIODS.includes(billingReason) && !isBefore(dated, evidence.periodPaid);
  const others = evidence.chargedBack?.filter((other) => other !== id);
  const chargedBack = disputed > 0 ? [...(others ?? []), id].sort().slice(0, CHARGEBACKS_KEPT) : others;
  return {
    ...evidence,
    latestPaid: isBefore(dated, evidence.latestPaid) ? evidence.latestPaid : paid,
    ...(paysPeriod && { periodPaid: { ...dated, disputed } }),
    ...(chargedBack && { chargedBack }),
  };
}

/** A balance that was made of the charged-back money itself, by a downgrade or a credit note, pays for nothing. */
function isRenewedFromBalance(latestPaid: PaidInvoice, evidence: InvoiceEvidence): boolean {
  const { periodPaid = latestPaid, paidFromBalance, addedToBalance } = evidence;
  return isBefore(latestPaid, paidFromBalance) && !latestPaid.isRefunded && !isBefore(periodPaid, addedToBalance);
}

/** A small proration or extra that is paid afterwards does not make up for a chargeback of the period itself. */
export function isChargedBack(evidence: InvoiceEvidence): boolean {
  const { latestPaid, periodPaid } = evidence;
  if (!latestPaid || isRenewedFromBalance(latestPaid, evidence)) return false;
  return latestPaid.isChargedBack || 2 * latestPaid.amount < (periodPaid?.disputed ?? 0);
}
