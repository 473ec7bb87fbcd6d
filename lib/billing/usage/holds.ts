// Sets an amount aside, and ends the hold. Each function changes the draft that it is given.
import { count, draw, giveBack, liveParts } from "./drawing.ts";
import {
  CREDITS,
  DEBT,
  type Draw,
  drawnOn,
  ENDED,
  GONE,
  joined,
  LAPSED,
  MOVED,
  OVERAGE,
  partNameOf,
  splitDraws,
  substituting,
  totalDrawn,
  withNewestGone,
} from "./draws.ts";
import { allowancePart, type Hold, holdsOf, type Meter, type RunningAllowance } from "./meter.ts";
import { billAt } from "./prices.ts";
import { release } from "./release.ts";
import { UNLIMITED } from "./terms.ts";

export function takeHold(draft: Meter, { id, amount, expiresAt }: Pick<Hold, "id" | "amount" | "expiresAt">): void {
  const draws = draw(draft, amount);
  const billing = totalDrawn(draws) < amount ? draft.overage : null;
  draft.holds.push({ id, amount, expiresAt, draws, after: draft.period.consumed, ...(billing && { billing }) });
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
  if (overage > 0 && hold.billing) billAt(period, hold.billing, draft.at);
  count(draft, [...spent, ...drawnNow, [OVERAGE, overage]], period);
  return moved;
}

/** What the current period holds of a part that has ended serves no later use. */
export function lapseEndedParts(draft: Meter): void {
  const holds = holdsOf(draft);
  if (!holds.length) return;
  const known = new Set([...liveParts(draft).map(({ name }) => name), GONE, MOVED]);
  const staysAsItIs = ([name]: Draw): boolean => known.has(name) || name !== partNameOf(name);
  for (const hold of holds.filter(({ draws }) => !draws.every(staysAsItIs))) {
    const [, since] = splitDraws(draft.period.draws, hold.after);
    const caused = drawnOn(since, OVERAGE, DEBT);
    hold.draws = hold.draws.flatMap((drawn): Draw[] => {
      if (staysAsItIs(drawn)) return [drawn];
      const [name, amount] = drawn;
      const lapsed = Math.min(amount, caused);
      return joined([
        [ENDED + name, amount - lapsed],
        [LAPSED + name, lapsed],
      ]);
    });
  }
}

export const heldOf = ({ holds }: Meter, ...names: string[]): number =>
  drawnOn(
    holds.flatMap(({ draws }) => draws),
    ...names,
  );

/** What holds have of an allowance when it resets counts as rollover that is held, so that it can be given back. */
export function rollHeldOver(draft: Meter, last: RunningAllowance, next: RunningAllowance): void {
  const { included, rolloverMax } = last.terms;
  const heldFrom = allowancePart(last).name;
  const held = heldOf(draft, heldFrom);
  if (!rolloverMax || held === 0 || included === UNLIMITED || last.spent > included) return;
  const { granted = 0, spent = 0 } = next.rollover ?? {};
  next.rollover = { granted: granted + held, spent: spent + held, heldFrom };
}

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
