// Takes from a meter's parts, and gives back to them. Each function changes the draft that it is given.
import { groupBy } from "../common/collections.ts";
import { DEBT, type Draw, drawnOn, GONE, joined, OVERAGE, splitDraws, substituting, totalDrawn } from "./draws.ts";
import { allowanceParts, type Meter, type Part, type Period, partsOf, remainingOf } from "./meter.ts";

/** How many of a period's newest draws always keep their order. */
const ORDERED_DRAWS = 16;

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

/** By name, all that have not ended for good. */
export function knownParts(meter: Meter): Map<string, Part> {
  const parts = [...meter.dormant.flatMap(allowanceParts), ...partsOf(meter)];
  return new Map(parts.map((part) => [part.name, part]));
}

/** Undoes draws of this period, as far as their parts still exist. */
export function giveBack(draft: Meter, draws: readonly Draw[], period: Period = draft.period): void {
  const parts = knownParts(draft);
  for (const [name, amount] of draws) {
    const stock = parts.get(name)?.stock;
    if (name === OVERAGE) period.overage -= amount;
    else if (name === DEBT) draft.debt -= amount;
    else if (stock) stock.spent -= amount;
  }
}

/** One draw for each part, so that a meter does not grow with what a period did. */
function summed(meter: Meter, draws: readonly Draw[]): Draw[] {
  const names = new Set([...knownParts(meter).keys(), OVERAGE, DEBT]);
  const byPart = groupBy(draws, ([name]) => (names.has(name) ? name : GONE));
  return [...byPart].map(([name, some]) => [name, totalDrawn(some)]);
}

/** Counts use in a period. The parts have already given their share. */
export function count(draft: Meter, draws: readonly Draw[], period: Period = draft.period): void {
  period.consumed += totalDrawn(draws);
  period.overage += drawnOn(draws, OVERAGE);
  draft.debt += drawnOn(draws, DEBT);
  const all = joined([...period.draws, ...draws]);
  const isLong = all.length > 2 * ORDERED_DRAWS && period === draft.period;
  period.draws = isLong ? [...summed(draft, all.slice(0, -ORDERED_DRAWS)), ...all.slice(-ORDERED_DRAWS)] : all;
}

/** Keeps what was drawn on a part with it, when the part gets another name. */
export function renamePart(draft: Meter, from: string, to: string): void {
  if (from === to) return;
  for (const drawer of [draft.period, ...draft.ended, ...draft.holds]) {
    drawer.draws = drawer.draws.map(([name, amount]) => [name === from ? to : name, amount]);
  }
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
    next.paidForOthers = (next.paidForOthers ?? 0) + paid;
    credits.spent -= paid;
  }
}

/** Whatever a meter gains first pays what it owes, oldest first. */
export function payDebts(draft: Meter): void {
  chargeUnpaid(draft);
  if (draft.debt === 0) return;
  const periods = [...draft.ended, draft.period];
  const ofPeriods = periods.flatMap(({ draws }) => draws);
  const ofClosedPeriods = draft.debt - drawnOn(ofPeriods, DEBT);
  const paid = draw(draft, draft.debt);
  draft.debt -= totalDrawn(paid);
  const substitute = substituting(DEBT, splitDraws(paid, ofClosedPeriods)[1]);
  for (const period of periods) period.draws = substitute(period.draws);
}
