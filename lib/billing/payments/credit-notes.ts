// What an invoice's credit notes take off it before its payment, and give back afterwards.
import { sum } from "../common/collections.ts";
import type { CreditNoteState } from "../facts/facts.ts";
import { latest, latestAt } from "../facts/history.ts";
import type { InvoiceFacts } from "./invoice.ts";
import { eachRefund, earmark, isUnmarked, type Returned, withoutRefunded, withRefunds } from "./returned.ts";
import { byWeights, type Waiver } from "./shares.ts";

const standingNotes = ({ creditNotes = {} }: InvoiceFacts): CreditNoteState[] =>
  Object.values(creditNotes)
    .map(latest)
    .filter(({ isVoid }) => !isVoid)
    .sort((a, b) => a.created - b.created || b.amount - a.amount);

/** Shares an amount, which includes tax, among the lines that a credit note credits. */
function byLine({ lines }: CreditNoteState, amount: number): Waiver[] {
  if (amount <= 0) return [];
  if (!lines) return [{ amount }];
  const weights = lines.map((line) => line.amount);
  const shares = byWeights(weights, amount);
  return lines.map(({ lineId, quantity }, n) => ({
    amount: shares[n] as number,
    ...(lineId && { forId: lineId }),
    ...(lineId && quantity && { units: quantity }),
  }));
}

export const refundsByNotesOf = (invoice: InvoiceFacts): number[] =>
  standingNotes(invoice).flatMap(({ amountRefunded }) => amountRefunded || []);

/** Those whose lines are not known are left out. */
export const waiversOf = (invoice: InvoiceFacts): Waiver[] =>
  standingNotes(invoice).flatMap((note) => (note.lines ? byLine(note, note.amountWaived ?? 0) : []));

/** How much of the invoice's own total of credit notes is of ones that billhook has not seen. */
function amountUnseen({ history, creditNotes = {} }: InvoiceFacts): number {
  if (!history) return 0;
  const invoiceAt = latestAt(history);
  const inTotal = Object.values(creditNotes).filter((note) => {
    const { isVoid, created } = latest(note);
    return created <= Math.ceil(invoiceAt) && (!isVoid || invoiceAt <= latestAt(note));
  });
  return Math.max(0, (latest(history).amountCredited ?? 0) - sum(inTotal.map((note) => latest(note).amount)));
}

/** How much of a note only records refunds that it does not name. `unnamed` is their total. */
function refundsRecorded(note: CreditNoteState, returned: Returned, unnamed: number): number {
  const { amount, amountOutOfBand = 0, hasUnknownRefund } = note;
  if (hasUnknownRefund) return Math.min(amount, unnamed);
  const isOneOfThem = eachRefund(returned).some((refund) => isUnmarked(refund) && refund.amount === amountOutOfBand);
  return amountOutOfBand === unnamed || (isOneOfThem && amountOutOfBand < unnamed) ? amountOutOfBand : 0;
}

/**
 * A credit note gives money back by a refund, which `returned` holds already, or to the customer's balance. An amount
 * that it says was returned outside Stripe, and that is exactly a refund or a chargeback, does not count twice.
 */
export function withCreditNotes(invoice: InvoiceFacts, returned: Returned): Returned {
  if (!invoice.creditNotes && !amountUnseen(invoice)) return returned;
  let unnamedRefunds = Math.max(0, returned.refunded - sum(refundsByNotesOf(invoice)));
  let unnamedChargebacks = returned.disputed;
  let all = returned;
  for (const note of standingNotes(invoice)) {
    const { amount, amountRefunded, amountOutOfBand } = note;
    const ofRefunds = refundsRecorded(note, all, unnamedRefunds);
    const ofChargebacks = !ofRefunds && amountOutOfBand === unnamedChargebacks ? unnamedChargebacks : 0;
    unnamedRefunds -= ofRefunds;
    unnamedChargebacks -= ofChargebacks;
    all = earmark(all, byLine(note, amountRefunded));
    all = withoutRefunded(all, ofRefunds);
    all = withRefunds(all, byLine(note, amount - amountRefunded - ofChargebacks));
  }
  return { ...all, refunded: all.refunded + Math.max(0, amountUnseen(invoice) - unnamedRefunds) };
}
