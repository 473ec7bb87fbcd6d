// Lists of amounts that were taken from named parts, oldest first.

/** An amount taken from the part with this name, or from one of the stand-ins below. */
export type Draw = [part: string, amount: number];

export const CREDITS = "credits";
export const OVERAGE = "overage";
export const DEBT = "debt";
/** It has nothing to go back to. */
export const GONE = "gone";
/** Held of a part that went to another customer, so settling must take it anew. */
export const MOVED = "moved";

/** Comes before the name of a part that ended under a hold. The hold can still be settled from it. */
export const ENDED = "ended:";
/** Like `ENDED`, but also good for the overage and debt that the hold had caused by then. */
export const LAPSED = "lapsed:";

export const partNameOf = (name: string): string => name.slice(name.indexOf(":") + 1);

export const totalDrawn = (draws: readonly Draw[]): number => draws.reduce((total, [, amount]) => total + amount, 0);

export const drawnOn = (draws: readonly Draw[], ...names: string[]): number =>
  totalDrawn(draws.filter(([name]) => names.includes(name)));

/** Drops empty draws, and joins neighbours on one part. */
export function joined(draws: readonly Draw[]): Draw[] {
  const result: Draw[] = [];
  for (const [name, amount] of draws) {
    const last = result.at(-1);
    if (last?.[0] === name) last[1] += amount;
    else if (amount > 0) result.push([name, amount]);
  }
  return result;
}

/** The draws that make up the first `amount`, and the others. */
export function splitDraws(draws: readonly Draw[], amount: number): [first: Draw[], rest: Draw[]] {
  const first: Draw[] = [];
  const rest: Draw[] = [];
  let wanted = Math.max(0, amount);
  for (const [name, drawn] of draws) {
    const kept = Math.min(wanted, drawn);
    wanted -= kept;
    if (kept > 0) first.push([name, kept]);
    if (kept < drawn) rest.push([name, drawn - kept]);
  }
  return [first, rest];
}

/** Hands out the substitutes, in order, in the place of what each list drew on one part. */
export function substituting(name: string, substitutes: readonly Draw[]): (draws: readonly Draw[]) => Draw[] {
  let left = substitutes;
  const substitute = ([part, amount]: Draw): Draw[] => {
    if (part !== name) return [[part, amount]];
    const [taken, rest] = splitDraws(left, amount);
    left = rest;
    return [...taken, [name, amount - totalDrawn(taken)]];
  };
  return (draws) => joined(draws.flatMap(substitute));
}

/** Marks the newest `amount` that was drawn on a part as gone, passing over the newest `skipped`. */
export function withNewestGone(draws: readonly Draw[], name: string, amount: number, skipped = 0): Draw[] {
  const substitute = substituting(name, [
    [name, skipped],
    [GONE, amount],
  ]);
  return substitute(draws.toReversed()).reverse();
}
