// Which part of a payment money went back for. Unless a credit note or the refund says, it goes by the amount.
import { sum } from "../common/collections.ts";
import { eachRefund, type Refunded, type Returned } from "./returned.ts";

/** One thing that a payment paid for, such as a line of an invoice. */
export interface Part {
  amount: number;
  quantity: number;
  isPurchase: boolean;
  /** Shipping, or an older debt. */
  isSurcharge?: true;
  /** Stripe's id of the invoice or the line. */
  id?: string | undefined;
}

/** What a credit note took off an invoice before it was paid. */
export interface Waiver {
  amount: number;
  /** The line that it names. */
  forId?: string;
  /** How many of that line's units it strikes. */
  units?: number;
}

export const amountsOf = (parts: readonly Part[]): number[] => parts.map(({ amount }) => amount);

/** How many of a part's units an amount is, or 0. A unit's price may have been rounded either way. */
export function unitsIn({ amount: whole, quantity }: Part, amount: number): number {
  const unit = whole / quantity;
  const units = Math.round(amount / unit);
  const fits = units * Math.floor(unit) <= amount && amount <= units * Math.ceil(unit);
  return fits && units <= quantity ? units : 0;
}

const placesOf = (parts: readonly Part[], test: (part: Part) => boolean): number[] =>
  parts.flatMap((part, n) => (test(part) ? n : []));

/** The purchase's lines, or all the lines, if an amount is exactly those together. */
function linesTogether(parts: readonly Part[], amount: number): number[] {
  const bought = placesOf(parts, ({ isPurchase, isSurcharge }) => isPurchase && !isSurcharge);
  const all = placesOf(parts, ({ isSurcharge }) => !isSurcharge);
  return [bought, all].find((places) => sum(places.map((n) => (parts[n] as Part).amount)) === amount) ?? [];
}

/** The parts of which an amount is exactly the whole, alone or together, or failing that, the one of which it is whole units. */
export function partsMeant(parts: readonly Part[], left: readonly number[], amount: number): number[] {
  const alone = placesOf(parts, (part) => part.amount === amount);
  const whole = alone.length ? alone : linesTogether(parts, amount);
  // An earlier refund that was shared among all may have taken a little of it.
  if (2 * sum(whole.map((n) => left[n] as number)) > amount) return whole;
  const inUnits = parts.flatMap((part, n) => (amount <= (left[n] as number) && unitsIn(part, amount) ? n : []));
  return inUnits.length === 1 ? inUnits : [];
}

/** Shares an amount by the weights, to the cent. */
export function byWeights(weights: readonly number[], amount: number): number[] {
  let toShare = amount;
  let among = sum(weights);
  return weights.map((weight) => {
    const share = among === 0 ? 0 : Math.round((toShare * weight) / among);
    toShare -= share;
    among -= weight;
    return share;
  });
}

/** Takes an amount from the parts at `targets`, and what they cannot bear from all, in proportion to what is left. */
function take(left: readonly number[], targets: readonly number[], amount: number): number[] {
  const takeFrom = (before: readonly number[], weights: readonly number[], wanted: number): number[] => {
    const shares = byWeights(weights, Math.min(wanted, sum(weights)));
    return before.map((each, n) => each - (shares[n] as number));
  };
  const targeted = left.map((each, n) => (targets.includes(n) ? each : 0));
  const rest = takeFrom(left, targeted, amount);
  return takeFrom(rest, rest, Math.max(0, amount - sum(targeted)));
}

/** A line that is no purchase has no part of its own. Null if the parts are not known by their ids. */
function partsNamed(parts: readonly Part[], forId: string | undefined): number[] | null {
  if (!forId || !parts.some(({ id }) => id)) return null;
  const named = placesOf(parts, ({ id }) => id === forId);
  return named.length ? named : placesOf(parts, ({ id }) => !id);
}

function afterRefund(parts: readonly Part[], left: readonly number[], { amount, refundOf, forId }: Refunded): number[] {
  const targets = refundOf
    ? placesOf(parts, ({ isPurchase }) => isPurchase === (refundOf === "purchase"))
    : (partsNamed(parts, forId) ?? partsMeant(parts, left, amount));
  return take(left, targets, amount);
}

/** What went back of each part. Refunds are settled in turn, so a later one never gives back what an earlier one took. */
export function returnedOfParts(parts: readonly Part[], returned: Returned): Returned[] {
  const amounts = amountsOf(parts);
  const left = eachRefund(returned).reduce((before, refund) => afterRefund(parts, before, refund), amounts);
  const refunded = amounts.map((amount, n) => amount - (left[n] as number));
  const beyondLeft = returned.disputed - sum(left);
  // A chargeback of all that was left takes all of it, whatever its amount would match.
  const undisputed =
    beyondLeft >= 0 ? take(refunded, [], beyondLeft) : afterRefund(parts, amounts, { amount: returned.disputed });
  return amounts.map((amount, n) => ({
    refunded: refunded[n] as number,
    disputed: amount - (undisputed[n] as number),
  }));
}

function afterWaiver<Each extends Part>(parts: readonly Each[], targets: number[], { amount, units }: Waiver): Each[] {
  const left = take(amountsOf(parts), targets, amount);
  return parts.map((part, n) => {
    const isTarget = targets.includes(n);
    // A line that is credited whole is struck, however its tax was rounded.
    const isStruck = isTarget && targets.length === 1 && part.amount - amount <= part.quantity;
    const struck = isStruck ? part.quantity : isTarget ? (units ?? 0) : 0;
    return { ...part, amount: left[n] as number, quantity: Math.max(0, part.quantity - struck) };
  });
}

/** It may be the whole of one part, or some of its units. Any other amount is a discount. */
function afterUnexplainedWaiver<Each extends Part>(parts: readonly Each[], amount: number): Each[] {
  const [meant, ...others] = partsMeant(parts, amountsOf(parts), amount);
  if (meant === undefined || others.length) return afterWaiver(parts, [], { amount });
  return afterWaiver(parts, [meant], { amount, units: unitsIn(parts[meant] as Part, amount) });
}

/** The parts as they were paid for. `total` is the invoice's own figure, which `waivers` may explain only in part. */
export function afterWaivers<Each extends Part>(parts: Each[], waivers: readonly Waiver[], total: number): Each[] {
  const explained = sum(waivers.map(({ amount }) => amount));
  if (total === 0) return parts;
  // One of them has been voided, and its event is yet to come.
  if (explained > total) return afterUnexplainedWaiver(parts, total);
  const rest = waivers.reduce((before, waiver) => {
    const named = partsNamed(before, waiver.forId);
    const isLineUnknown = waiver.forId !== undefined && !named;
    return isLineUnknown ? afterUnexplainedWaiver(before, waiver.amount) : afterWaiver(before, named ?? [], waiver);
  }, parts);
  return explained < total ? afterUnexplainedWaiver(rest, total - explained) : rest;
}
