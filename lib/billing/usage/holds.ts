// Sets an amount aside, and ends the hold. Each function changes the draft that it is given.
import { draw, findPart, markRecent, splitDraws } from "./drawing.ts";
import { CREDITS, type Draw, type EndedPeriod, type Hold, type Meter, totalDrawn } from "./meter.ts";

/** The part of a draw that has nothing to go back to. */
const REVOKED = "revoked";

export function takeHold(draft: Meter, { id, amount, expiresAt }: Pick<Hold, "id" | "amount" | "expiresAt">): void {
  const draws = draw(draft, amount);
  const overageBefore = draft.period.overage;
  if (totalDrawn(draws) < amount && draft.overage) draft.period.billing = draft.overage;
  draft.holds.push({ id, amount, expiresAt, draws, ...(overageBefore > 0 && { overageBefore }) });
}

function giveBack(draft: Meter, draws: readonly Draw[], ended?: EndedPeriod): void {
  for (const [name, amount] of draws) {
    const part = findPart(draft, name);
    if (part) part.stock.spent -= amount;
    else if (ended && name !== REVOKED) ended.returned = (ended.returned ?? 0) + amount;
  }
}

/**
 * Ends a hold, of which `used` was spent. The rest first covers any overage that its period ran into meanwhile, since
 * only the hold made that overage, and then goes back to the parts that it came from.
 */
export function endHold(draft: Meter, hold: Hold, used: number): void {
  draft.holds = draft.holds.filter((other) => other !== hold);
  const ended = draft.ended.find(({ start }) => start === hold.endedPeriod);
  const period = ended ?? draft.period;
  const [spent, unused] = splitDraws(hold.draws, used);
  const [covering, returned] = splitDraws(unused, Math.max(0, period.overage - (hold.overageBefore ?? 0)));
  giveBack(draft, returned, ended);

  const heldAsOverage = used - totalDrawn(spent);
  // Another hold may have given back what this one lacked.
  const drawnNow = ended ? [] : draw(draft, heldAsOverage);
  period.consumed += used;
  period.overage += heldAsOverage - totalDrawn(drawnNow) - totalDrawn(covering);
  if (!ended) markRecent(draft, [...spent, ...covering, ...drawnNow]);
}

export const creditsHeldIn = ({ holds }: Meter): number =>
  totalDrawn(holds.flatMap(({ draws }) => draws.filter(([name]) => name === CREDITS)));

/** Takes lasting credits out from under the holds, which then cannot give them back. */
export function revokeHeldCredits(draft: Meter, amount: number): void {
  let wanted = amount;
  for (const hold of draft.holds) {
    hold.draws = hold.draws.flatMap(([name, drawn]): Draw[] => {
      if (name !== CREDITS) return [[name, drawn]];
      const [revoked, kept] = splitDraws([[name, drawn]], wanted);
      wanted -= totalDrawn(revoked);
      return [...revoked.map(([, some]): Draw => [REVOKED, some]), ...kept];
    });
  }
  draft.credits.spent -= amount - wanted;
}
