// Which part of a payment money went back for. Unless a credit note or the refund says, it goes by the amount.
import { sum } from "../common/collections.ts";
import type { Refunded, Returned } from "./payment.ts";

/** One thing that a payment paid for, such as a line of an invoice. */
export interface Part {
  amount: number;
  quantity: number;
  isPurchase: boolean;
  /** Stripe's id of the invoice or the line. */
  id?: string | undefined;
}

/** The one part of which an amount is exactly the whole, or failing that, whole units. */
export function partMeant(parts: readonly Part[], left: readonly number[], amount: number): number | null {
  const fitting = parts.flatMap((part, n) => (amount <= (left[n] as number) ? { ...part, n } : []));
  const whole = fitting.filter((part) => part.amount === amount);
  const meant = whole.length ? whole : fitting.filter((part) => (amount * part.quantity) % part.amount === 0);
  return meant.length === 1 ? (meant[0]?.n as number) : null;
}

/** Shares an amount in proportion to what is left of each, to the cent. */
export function inProportion(left: readonly number[], amount: number): number[] {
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

/** Which parts a refund is for. A line that is no purchase has no part of its own. */
function targetOf(parts: readonly Part[], left: readonly number[], { amount, refundOf, forId }: Refunded): boolean[] {
  if (refundOf) return parts.map(({ isPurchase }) => isPurchase === (refundOf === "purchase"));
  if (forId && parts.some(({ id }) => id === forId)) return parts.map(({ id }) => id === forId);
  if (forId && parts.every(({ id, isPurchase }) => id || !isPurchase))
    return parts.map(({ isPurchase }) => !isPurchase);
  const meant = partMeant(parts, left, amount);
  return parts.map((_, n) => n === meant);
}

function afterRefund(parts: readonly Part[], left: readonly number[], refund: Refunded): number[] {
  const { amount } = refund;
  const isTarget = targetOf(parts, left, refund);
  const targeted = inProportion(
    left.map((each, n) => (isTarget[n] ? each : 0)),
    amount,
  );
  const rest = less(left, targeted);
  return less(rest, inProportion(rest, amount - sum(targeted)));
}

const unlistedOf = ({ refunded, refunds = [] }: Returned): number =>
  Math.max(0, refunded - sum(refunds.map(({ amount }) => amount)));

/** Oldest first. Those that are not known one by one count as one, the last. */
export function eachRefund(returned: Returned): Refunded[] {
  const { refunds = [] } = returned;
  const amount = unlistedOf(returned);
  return amount > 0 ? [...refunds, { amount }] : refunds;
}

/** Puts `pieces` in the place of the refund that they add up to. Nothing changes if there is no such refund. */
export function earmark(returned: Returned, pieces: readonly Refunded[]): Returned {
  const { refunds = [] } = returned;
  const total = sum(pieces.map(({ amount }) => amount));
  const place = refunds.findIndex(({ amount, refundOf, forId }) => amount === total && !refundOf && !forId);
  if (place !== -1) return { ...returned, refunds: refunds.toSpliced(place, 1, ...pieces) };
  return total > 0 && total <= unlistedOf(returned) ? { ...returned, refunds: [...refunds, ...pieces] } : returned;
}

/**
 * What went back of each part. A refund falls on the part that it names, or is exactly, and is otherwise shared. Each is
 * settled in turn, so a later one never gives back what an earlier one took.
 */
export function returnedOfParts(parts: readonly Part[], returned: Returned): Returned[] {
  const amounts = parts.map(({ amount }) => amount);
  const left = eachRefund(returned).reduce((before, refund) => afterRefund(parts, before, refund), amounts);
  const undisputed = afterRefund(parts, amounts, { amount: returned.disputed });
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
