// Money that went back, as a total and refund by refund.
import { sum } from "../common/collections.ts";
import type { RefundState } from "../facts/facts.ts";

/** Money that went back: by refund, and by chargebacks that are open or lost. */
export interface Returned {
  refunded: number;
  disputed: number;
  /** The refunds that are known one by one, oldest first. They may come to less than `refunded`. */
  refunds?: Refunded[];
}

export interface Refunded extends Pick<RefundState, "amount" | "refundOf" | "endsPurchase"> {
  /** The invoice, or the line of one, that a credit note says it is for. */
  forId?: string;
}

export const NOTHING_RETURNED: Returned = { refunded: 0, disputed: 0 };

export function totalReturned(all: readonly Returned[]): Returned {
  const refunds = all.flatMap((each) => each.refunds ?? []);
  return {
    refunded: sum(all.map(({ refunded }) => refunded)),
    disputed: sum(all.map(({ disputed }) => disputed)),
    ...(refunds.length > 0 && { refunds }),
  };
}

const amountOf = (refunds: readonly Refunded[]): number => sum(refunds.map(({ amount }) => amount));

const unlistedOf = ({ refunded, refunds = [] }: Returned): number => Math.max(0, refunded - amountOf(refunds));

/** Nothing says what it is for. */
export const isUnmarked = ({ refundOf, forId }: Refunded): boolean => !refundOf && !forId;

/** Oldest first. Those that are not known one by one count as one, the last. */
export function eachRefund(returned: Returned): Refunded[] {
  const { refunds = [] } = returned;
  const amount = unlistedOf(returned);
  return amount > 0 ? [...refunds, { amount }] : refunds;
}

export const withRefunds = (returned: Returned, refunds: Refunded[]): Returned =>
  totalReturned([returned, { refunded: amountOf(refunds), disputed: 0, refunds }]);

/** Puts `pieces` in the place of the refund that they add up to. Nothing changes if there is no such refund. */
export function earmark(returned: Returned, pieces: readonly Refunded[]): Returned {
  const { refunds = [] } = returned;
  const total = amountOf(pieces);
  const place = refunds.findIndex((refund) => refund.amount === total && isUnmarked(refund));
  if (place !== -1) return { ...returned, refunds: refunds.toSpliced(place, 1, ...pieces) };
  return total > 0 && total <= unlistedOf(returned) ? { ...returned, refunds: [...refunds, ...pieces] } : returned;
}

/** Leaves out up to `amount` of the unmarked refunds: one of just that amount, or else the oldest first. */
export function withoutRefunded(returned: Returned, amount: number): Returned {
  const all = eachRefund(returned);
  const exact = all.findIndex((refund) => refund.amount === amount && isUnmarked(refund));
  let toLeaveOut = amount;
  const refunds = all.flatMap((refund, n) => {
    const isCandidate = exact === -1 ? isUnmarked(refund) : n === exact;
    const leftOut = isCandidate ? Math.min(toLeaveOut, refund.amount) : 0;
    toLeaveOut -= leftOut;
    return leftOut < refund.amount ? { ...refund, amount: refund.amount - leftOut } : [];
  });
  return { ...returned, refunded: amountOf(refunds), refunds };
}
