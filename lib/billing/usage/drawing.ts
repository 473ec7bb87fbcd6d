// Takes from a meter's parts, and gives back to them. Each function changes the draft that it is given.
import { allowancePart, type Draw, type Meter, type Part, partsOf, remainingOf, rolloverParts } from "./meter.ts";

/** Takes as much of the amount as the parts have, in the order of spending. */
export function draw(draft: Meter, amount: number): Draw[] {
  const draws: Draw[] = [];
  let wanted = amount;
  for (const part of partsOf(draft)) {
    const taken = Math.min(wanted, remainingOf(part));
    if (taken === 0) continue;
    part.stock.spent += taken;
    wanted -= taken;
    draws.push([part.name, taken]);
  }
  return draws;
}

/** Undefined once it has ended for good. */
export function findPart(meter: Meter, name: string): Part | undefined {
  const dormant = meter.dormant.flatMap((allowance) => [allowancePart(allowance), ...rolloverParts(allowance)]);
  return [...partsOf(meter), ...dormant].find((part) => part.name === name);
}

/** Notes that the current period has spent these, so that a refund can undo them. */
export function markRecent(draft: Meter, draws: readonly Draw[]): void {
  for (const [name, amount] of draws) {
    const part = findPart(draft, name);
    if (part) part.stock.recent += amount;
  }
}

/** The draws that make up the first `amount`, and the others. */
export function splitDraws(draws: readonly Draw[], amount: number): [first: Draw[], rest: Draw[]] {
  const first: Draw[] = [];
  const rest: Draw[] = [];
  let wanted = amount;
  for (const [name, drawn] of draws) {
    const kept = Math.min(wanted, drawn);
    wanted -= kept;
    if (kept > 0) first.push([name, kept]);
    if (kept < drawn) rest.push([name, drawn - kept]);
  }
  return [first, rest];
}

/** Credits that were spent and then lost their payment count against the next ones, until the payment is restored. */
function chargeUnpaid({ expiring, credits }: Meter): void {
  for (const pack of expiring) {
    const unpaid = Math.max(0, pack.spent - pack.granted);
    credits.spent += unpaid - (pack.charged ?? 0);
    if (unpaid > 0) pack.charged = unpaid;
    else delete pack.charged;
  }
  for (const next of expiring.toSorted((a, b) => a.endsAt - b.endsAt)) {
    const paid = Math.min(credits.spent - credits.granted, next.granted - next.spent);
    if (paid <= 0) continue;
    next.spent += paid;
    credits.spent -= paid;
  }
}

/** Whatever a meter gains first pays what it owes. */
export function payDebts(draft: Meter): void {
  chargeUnpaid(draft);
  if (draft.debt === 0) return;
  const draws = draw(draft, draft.debt);
  markRecent(draft, draws);
  for (const [, amount] of draws) draft.debt -= amount;
}
