// Sets an amount aside, and ends the hold. Each function changes the draft that it is given.
import { count, draw, giveBack, knownParts } from "./drawing.ts";
import {
  CREDITS,
  DEBT,
  type Draw,
  drawnOn,
  GONE,
  joined,
  LAPSED,
  MOVED,
  OVERAGE,
  splitDraws,
  substituting,
  totalDrawn,
  withNewestGone,
} from "./draws.ts";
import { type Hold, holdsOf, type Meter, type Period, partsOf } from "./meter.ts";

export function takeHold(draft: Meter, { id, amount, expiresAt }: Pick<Hold, "id" | "amount" | "expiresAt">): void {
  const draws = draw(draft, amount);
  const billing = totalDrawn(draws) < amount ? draft.overage : null;
  draft.holds.push({ id, amount, expiresAt, draws, after: draft.period.consumed, ...(billing && { billing }) });
}

/** What a hold does not use can serve other use, except so much as a refund or a downgrade has left its part short. */
function usableOf(draft: Meter, unused: readonly Draw[]): Draw[] {
  const parts = knownParts(draft);
  let usable = unused.filter(([name]) => name !== GONE && name !== MOVED);
  for (const name of new Set(usable.map(([name]) => name))) {
    const part = parts.get(name);
    if (part) usable = withNewestGone(usable, name, Math.max(0, part.stock.spent - part.granted));
  }
  return usable.filter(([name]) => name !== GONE);
}

/** Gives a function that moves draws onto the freed parts that come before theirs, which frees those in turn. */
function redrawing(draft: Meter, freed: readonly Draw[]): (draws: readonly Draw[]) => Draw[] {
  const order = [...partsOf(draft).map(({ name }) => name), OVERAGE, DEBT];
  // A part that has ended is not in the list, and so comes first.
  const byOrder = ([a]: Draw, [b]: Draw): number => order.indexOf(a) - order.indexOf(b);
  let spare = freed;
  const redraw = (drawn: Draw): Draw[] => {
    const [taken, rest] = splitDraws([drawn, ...spare].sort(byOrder), drawn[1]);
    spare = rest.filter(([name]) => name !== OVERAGE && name !== DEBT);
    return taken;
  };
  return (draws) => joined(draws.flatMap(redraw));
}

function exchange(draft: Meter, period: Period, before: readonly Draw[], after: readonly Draw[]): void {
  const negated = after.map(([name, amount]): Draw => [name, -amount]);
  giveBack(draft, [...before, ...negated], period);
}

/** Gives back what a hold did not use, and puts the use and the holds that came after it where they would have been. */
function release(draft: Meter, period: Period, hold: Hold, unused: readonly Draw[]): void {
  if (!unused.length) return;
  const redraw = redrawing(draft, usableOf(draft, unused));
  giveBack(draft, unused);

  const [earlier, since] = splitDraws(period.draws, hold.after);
  const redrawn = redraw(since);
  exchange(draft, period, since, redrawn);
  period.draws = joined([...earlier, ...redrawn]);
  // Credits that came back here must not come back again with a refund.
  for (const name of new Set(period === draft.ended.at(-1) ? since.map(([name]) => name) : [])) {
    const returned = drawnOn(since, name) - drawnOn(redrawn, name);
    if (returned > 0 && draft.refundable) draft.refundable = withNewestGone(draft.refundable, name, returned);
  }

  const laterHolds = draft.holds.slice(draft.holds.indexOf(hold) + 1);
  for (const later of laterHolds.filter(({ endedPeriod }) => endedPeriod === hold.endedPeriod)) {
    const asOverage: Draw = [OVERAGE, later.amount - totalDrawn(later.draws)];
    const draws = redraw([...later.draws, asOverage]).filter(([name]) => name !== OVERAGE);
    exchange(draft, period, later.draws, draws);
    later.draws = draws;
  }
}

/** Ends a hold, of which `used` was spent. Gives how much of that is still to be recorded. */
export function endHold(draft: Meter, hold: Hold, used: number): number {
  const ended = draft.ended.find(({ start }) => start === hold.endedPeriod);
  const period = ended ?? draft.period;
  const backed = hold.draws.filter(([name]) => name !== MOVED);
  const [spent, unused] = splitDraws(backed, used);
  release(draft, period, hold, unused);
  draft.holds = draft.holds.filter((other) => other !== hold);

  const moved = Math.min(used - totalDrawn(spent), drawnOn(hold.draws, MOVED));
  const heldAsOverage = used - totalDrawn(spent) - moved;
  // The meter may have gained what the hold lacked.
  const drawnNow = ended ? [] : draw(draft, heldAsOverage);
  const overage = heldAsOverage - totalDrawn(drawnNow);
  if (overage > 0 && hold.billing) period.billing = hold.billing;
  count(draft, [...spent, ...drawnNow, [OVERAGE, overage]], period);
  return moved;
}

/** What the current period holds of a part that has ended serves no later use. */
export function lapseEndedParts(draft: Meter): void {
  const holds = holdsOf(draft);
  if (!holds.length) return;
  const known = new Set([...knownParts(draft).keys(), GONE, LAPSED, MOVED]);
  for (const hold of holds) {
    const [, since] = splitDraws(draft.period.draws, hold.after);
    const caused = drawnOn(since, OVERAGE, DEBT);
    hold.draws = hold.draws.flatMap(([name, amount]): Draw[] => {
      if (known.has(name)) return [[name, amount]];
      const lapsed = Math.min(amount, caused);
      return joined([
        [GONE, amount - lapsed],
        [LAPSED, lapsed],
      ]);
    });
  }
}

export const heldOf = ({ holds }: Meter, ...names: string[]): number =>
  drawnOn(
    holds.flatMap(({ draws }) => draws),
    ...names,
  );

/** Takes so much of a part out from under the holds, which then cannot give it back. */
export function takeFromHolds(draft: Meter, name: string, [standIn, most]: Draw): void {
  const amount = Math.min(most, heldOf(draft, name));
  const substitute = substituting(name, [[standIn, amount]]);
  for (const hold of draft.holds) hold.draws = substitute(hold.draws);
  giveBack(draft, [[name, amount]]);
}

/** Of a revoked grant: what holds have, what was spent, and what was spent of newer credits after that. */
export interface RevokedCredits {
  held: number;
  spent: number;
  spentLater: number;
}

/** Neither a hold nor a refund gives a revoked grant's lasting credits back. */
export function revokeCredits(draft: Meter, { held, spent, spentLater }: RevokedCredits): void {
  takeFromHolds(draft, CREDITS, [GONE, held]);
  const { period, refundable = [] } = draft;
  const marked = withNewestGone([...refundable, ...period.draws], CREDITS, spent, spentLater);
  const [earlier, current] = splitDraws(marked, totalDrawn(refundable));
  if (draft.refundable) draft.refundable = earlier;
  period.draws = current;
}
