// What was spent of a subscription or a pack stays spent when it goes to another customer.
import type { ExpiringCredits, Meter, RunningAllowance } from "./meter.ts";

/** What has left a customer: subscriptions by Stripe's id, and the expiring parts of purchases by theirs. */
export interface Departure {
  subscriptions: readonly string[];
  packs: readonly string[];
}

export interface MovingParts {
  allowances: RunningAllowance[];
  packs: ExpiringCredits[];
}

export const hasAllowanceOf = ({ allowances }: Meter, { subscriptions }: Departure): boolean =>
  allowances.some(({ terms }) => subscriptions.includes(terms.id as string));

/** Takes the packs out of a meter that has not yet lost their terms, so that they do not count as refunded. */
export function takePacks(meter: Meter, { packs }: Departure): [Meter, ExpiringCredits[]] {
  const leaving = meter.expiring.filter(({ id }) => packs.includes(id));
  const expiring = meter.expiring.filter((pack) => !leaving.includes(pack));
  return [{ ...meter, expiring }, leaving.filter(({ spent }) => spent > 0)];
}

/** Takes the allowances out of a meter that has lost their terms, and so has ended their period. */
export function takeAllowances(meter: Meter, { subscriptions }: Departure): [Meter, RunningAllowance[]] {
  const leaving = meter.dormant.filter(({ terms }) => subscriptions.includes(terms.id as string));
  const dormant = meter.dormant.filter((allowance) => !leaving.includes(allowance));
  return [{ ...meter, dormant }, leaving];
}

/** Puts them into the new owner's meter, whose refunds cannot undo another customer's spending. */
export function withParts(meter: Meter, { allowances, packs }: MovingParts): Meter {
  const dormant = allowances.map((allowance) => ({ ...allowance, recent: 0 }));
  const expiring = packs.map(({ earlier: _, ...pack }) => ({ ...pack, recent: 0 }));
  // If it has gained them already, it has started them afresh, and these take their place.
  const arrived = (running: RunningAllowance): RunningAllowance =>
    dormant.find(({ terms }) => terms.id === running.terms.id) ?? running;
  return {
    ...meter,
    allowances: meter.allowances.map(arrived),
    dormant: [...meter.dormant, ...dormant.filter((allowance) => !meter.allowances.map(arrived).includes(allowance))],
    expiring: [...meter.expiring.filter(({ id }) => !packs.some((pack) => pack.id === id)), ...expiring],
  };
}

/** Of lasting credits that leave a customer, what their other credits cannot cover was spent. */
export function spentOfLeaving(amount: number, uncovered: number, spentByEarlierOwners: number): number {
  return Math.min(amount, Math.max(uncovered, spentByEarlierOwners));
}

/** Lasting credits are spent oldest first, so what is left belongs to the newest. */
export function unspentOf(amount: number, left: number, grantedLater: number): number {
  return Math.max(0, Math.min(amount, left - grantedLater));
}
