// Gives back what a hold did not use, and puts the use and the holds that came after it where they would have been.
import { giveBack, partFinder } from "./drawing.ts";
import {
  DEBT,
  type Draw,
  drawnOn,
  ENDED,
  GONE,
  joined,
  OVERAGE,
  splitDraws,
  totalDrawn,
  withNewestGone,
} from "./draws.ts";
import { type Hold, type Meter, type Period, partsOf } from "./meter.ts";

/** What a hold does not use can serve other use, except so much as a refund or a downgrade has left its part short. */
function usableOf(draft: Meter, unused: readonly Draw[]): Draw[] {
  const partOf = partFinder(draft);
  let usable = unused.filter(([name]) => !name.startsWith(ENDED));
  for (const name of new Set(usable.map(([name]) => name))) {
    const part = partOf(name);
    if (part) usable = withNewestGone(usable, name, Math.max(0, part.stock.spent - part.granted));
  }
  return usable.filter(([name]) => name !== GONE);
}

/** Gives the draws in their new places, or null if none of them moves. */
type Redraw = (draws: readonly Draw[]) => Draw[] | null;

/** Moves draws onto the freed parts that come before theirs, which frees those in turn. */
function redrawing(draft: Meter, freed: readonly Draw[]): Redraw {
  const order = [...partsOf(draft).map(({ name }) => name), OVERAGE, DEBT];
  const ranks = new Map(order.map((name, rank) => [name, rank]));
  // A part that has ended is not in the list, and so comes first.
  const byOrder = ([a]: Draw, [b]: Draw): number => (ranks.get(a) ?? -1) - (ranks.get(b) ?? -1);
  let spare = freed.toSorted(byOrder);
  const canMove = (drawn: Draw): boolean => drawn[1] > 0 && spare[0] !== undefined && byOrder(spare[0], drawn) < 0;
  const move = (drawn: Draw): Draw[] => {
    const [taken, rest] = splitDraws([drawn, ...spare].sort(byOrder), drawn[1]);
    spare = rest.filter(([name]) => name !== OVERAGE && name !== DEBT);
    return taken;
  };
  return (draws) => (draws.some(canMove) ? joined(draws.flatMap(move)) : null);
}

function exchange(draft: Meter, period: Period, before: readonly Draw[], after: readonly Draw[]): void {
  const negated = after.map(([name, amount]): Draw => [name, -amount]);
  giveBack(draft, [...before, ...negated], period);
}

function redrawLaterUse(draft: Meter, period: Period, hold: Hold, redraw: Redraw): void {
  const [earlier, since] = splitDraws(period.draws, hold.after);
  const redrawn = redraw(since);
  if (!redrawn) return;
  exchange(draft, period, since, redrawn);
  period.draws = joined([...earlier, ...redrawn]);
  if (period !== draft.ended.at(-1)) return;
  // Credits that came back here must not come back again with a refund.
  for (const name of new Set(since.map(([name]) => name))) {
    const returned = drawnOn(since, name) - drawnOn(redrawn, name);
    if (returned > 0 && draft.refundable) draft.refundable = withNewestGone(draft.refundable, name, returned);
  }
}

function redrawLaterHolds(draft: Meter, period: Period, hold: Hold, redraw: Redraw): void {
  const before: Draw[] = [];
  const after: Draw[] = [];
  for (const later of draft.holds.slice(draft.holds.indexOf(hold) + 1)) {
    if (later.endedPeriod !== hold.endedPeriod) continue;
    const asOverage: Draw = [OVERAGE, later.amount - totalDrawn(later.draws)];
    const redrawn = redraw([...later.draws, asOverage]);
    if (!redrawn) continue;
    before.push(...later.draws);
    later.draws = redrawn.filter(([name]) => name !== OVERAGE);
    after.push(...later.draws);
  }
  if (after.length) exchange(draft, period, before, after);
}

export function release(draft: Meter, period: Period, hold: Hold, unused: readonly Draw[]): void {
  if (!unused.length) return;
  const redraw = redrawing(draft, usableOf(draft, unused));
  giveBack(draft, unused);
  redrawLaterUse(draft, period, hold, redraw);
  redrawLaterHolds(draft, period, hold, redraw);
}
