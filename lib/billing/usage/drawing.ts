// Takes from a meter's parts, and gives back to them. Each function changes the draft that it is given.
import { groupBy } from "../common/collections.ts";
import { DEBT, type Draw, drawnOn, GONE, joined, OVERAGE, partNameOf, totalDrawn } from "./draws.ts";
import {
  allowanceParts,
  expiringPart,
  type Meter,
  type Part,
  type Period,
  partsOf,
  remainingOf,
  rolloverParts,
} from "./meter.ts";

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

/** All that have not ended for good. */
export const liveParts = (meter: Meter): Part[] => [...meter.dormant.flatMap(allowanceParts), ...partsOf(meter)];

/** Gives a function that finds the part to which a draw goes back. */
export function partFinder(meter: Meter): (name: string) => Part | undefined {
  const parts = [...(meter.endedPacks ?? []).map(expiringPart), ...liveParts(meter)];
  const byName = new Map(parts.map((part) => [part.name, part]));
  for (const allowance of meter.allowances) {
    const heldFrom = allowance.rollover?.heldFrom;
    if (heldFrom) byName.set(heldFrom, rolloverParts(allowance)[0] as Part);
  }
  return (name) => byName.get(partNameOf(name));
}

/** Undoes draws of this period, as far as their parts still exist. */
export function giveBack(draft: Meter, draws: readonly Draw[], period: Period = draft.period): void {
  const partOf = partFinder(draft);
  for (const [name, amount] of draws) {
    const stock = partOf(name)?.stock;
    if (name === OVERAGE) period.overage -= amount;
    else if (name === DEBT) draft.debt -= amount;
    else if (stock) stock.spent -= amount;
  }
}

/** With one draw for each part among the older ones, so that a meter does not grow with what it did. */
export function shortened(meter: Meter, draws: Draw[]): Draw[] {
  if (draws.length <= 2 * ORDERED_DRAWS) return draws;
  const partOf = partFinder(meter);
  const nameKept = ([name]: Draw): string => (partOf(name) || name === OVERAGE || name === DEBT ? name : GONE);
  const byPart = groupBy(draws.slice(0, -ORDERED_DRAWS), nameKept);
  const older = [...byPart].map(([name, some]): Draw => [name, totalDrawn(some)]);
  return [...older, ...draws.slice(-ORDERED_DRAWS)];
}

/** Counts use in a period. The parts have already given their share. */
export function count(draft: Meter, draws: readonly Draw[], period: Period = draft.period): void {
  period.consumed += totalDrawn(draws);
  period.overage += drawnOn(draws, OVERAGE);
  draft.debt += drawnOn(draws, DEBT);
  const all = joined([...period.draws, ...draws]);
  period.draws = period === draft.period ? shortened(draft, all) : all;
}

/** Keeps what was drawn on a part with it, when the part gets another name. */
export function renamePart(draft: Meter, from: string, to: string): void {
  if (from === to) return;
  for (const drawer of [draft.period, ...draft.ended, ...draft.holds, ...(draft.cover ? [draft.cover] : [])]) {
    drawer.draws = drawer.draws.map(([name, amount]) => [name === from ? to : name, amount]);
  }
}
