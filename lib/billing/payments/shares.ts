// Which part of a payment money went back for. Stripe does not say, so it goes by the amount.
import { sum } from "../common/collections.ts";
import type { Refunded, Returned } from "./payment.ts";

/** One thing that a payment paid for, such as a line of an invoice. */
export interface Part {
  amount: number;
  quantity: number;
  isPurchase: boolean;
}

/** The one part of which an amount is exactly the whole, or failing that, whole units. */
function partMeant(parts: readonly Part[], left: readonly number[], amount: number): number | null {
  const fitting = parts.flatMap((part, n) => (amount <= (left[n] as number) ? { ...part, n } : []));
  const whole = fitting.filter((part) => part.amount === amount);
  const meant = whole.length ? whole : fitting.filter((part) => (amount * part.quantity) % part.amount === 0);
  return meant.length === 1 ? (meant[0]?.n as number) : null;
}

/** Shares an amount in proportion to what is left of each, to the cent. */
function inProportion(left: readonly number[], amount: number): number[] {
  let toShare = Math.min(amount, sum(left));
  let among = sum(left);
  return left.map((each) => {
    const share = among === 0 ? 0 : Math.round((toShare * each) / among);
    toShare -= share;
    among -= each;
    return share;
  });
}

const less = (left: readonly number[], taken: readonly number[]): number[] =>
  left.map((each, n) => each - (taken[n] as number));

function afterRefund(parts: readonly Part[], left: readonly number[], { amount, refundOf }: Refunded): number[] {
  const meant = refundOf ? null : partMeant(parts, left, amount);
  const isTarget = (part: Part, n: number): boolean =>
    refundOf ? part.isPurchase === (refundOf === "purchase") : n === meant;
  const targeted = inProportion(
    parts.map((part, n) => (isTarget(part, n) ? (left[n] as number) : 0)),
    amount,
  );
  const rest = less(left, targeted);
  return less(rest, inProportion(rest, amount - sum(targeted)));
}

/**
 * What went back of each part. A refund falls on the part that it names, or is exactly, and is otherwise shared. Each is
 * settled in turn, so a later one never gives back what an earlier one took.
 */
export function returnedOfParts(parts: readonly Part[], { refunded, disputed, refunds = [] }: Returned): Returned[] {
  const amounts = parts.map(({ amount }) => amount);
  const unlisted = { amount: Math.max(0, refunded - sum(refunds.map(({ amount }) => amount))) };
  const left = [...refunds, unlisted].reduce((before, refund) => afterRefund(parts, before, refund), amounts);
  const undisputed = afterRefund(parts, amounts, { amount: disputed });
  return amounts.map((amount, n) => ({
    refunded: amount - (left[n] as number),
    disputed: amount - (undisputed[n] as number),
  }));
}

/** A credit note before payment strikes whole units of the one part that it fits, and is otherwise a discount. */
export function afterWaiver<Each extends Part>(parts: readonly Each[], waived: number): Each[] {
  const amounts = parts.map(({ amount }) => amount);
  const meant = waived > 0 ? partMeant(parts, amounts, waived) : null;
  const left = afterRefund(parts, amounts, { amount: waived });
  return parts.map((part, n) => {
    const amount = left[n] as number;
    return { ...part, amount, quantity: n === meant ? (part.quantity * amount) / part.amount : part.quantity };
  });
}
