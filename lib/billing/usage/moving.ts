import { takeFromCover } from "./cover.ts";
import { MOVED } from "./draws.ts";
import { heldOf, takeFromHolds } from "./holds.ts";
import { allowanceParts, type ExpiringCredits, type Meter, type RunningAllowance } from "./meter.ts";
import { isPackOf, rememberEnded } from "./packs.ts";

/** What has left a customer: subscriptions by Stripe's id, and purchases by billhook's. */
export interface Departure {
  subscriptions: readonly string[];
  purchases: readonly string[];
}

export interface MovingParts {
  allowances: RunningAllowance[];
  packs: ExpiringCredits[];
}

/** A contract's allowance stays with its customer. */
const leavesWith = (subscriptions: readonly string[], { id, contractFrom }: RunningAllowance["terms"]): boolean =>
  contractFrom === undefined && subscriptions.includes(id as string);

export const hasAllowanceOf = ({ allowances }: Meter, { subscriptions }: Departure): boolean =>
  allowances.some(({ terms }) => subscriptions.includes(terms.id as string));

/**
 * Takes the packs out of a meter that has not yet lost their terms, so that they do not count as refunded. What is only
 * held of the parts that leave goes with them. The meter still answers for what it spent of them.
 */
export function takePacks(meter: Meter, { subscriptions, purchases }: Departure): [Meter, ExpiringCredits[]] {
  const draft = structuredClone(meter);
  const allowances = [...draft.allowances, ...draft.dormant].filter(({ terms }) => leavesWith(subscriptions, terms));
  const leaving = draft.expiring.filter((pack) => purchases.some((id) => isPackOf(id, pack)));
  const packNames = leaving.map(({ id }) => id);
  const names = [...allowances.flatMap(allowanceParts).map(({ name }) => name), ...packNames];
  for (const name of names) takeFromHolds(draft, name, [MOVED, heldOf(draft, name)]);
  takeFromCover(draft, packNames);
  draft.expiring = draft.expiring.filter((pack) => !leaving.includes(pack));
  rememberEnded(draft, leaving);

  // A gauge's total stays with the customer.
  const spentPacks = draft.reset === null ? [] : leaving.filter(({ spent }) => spent > 0);
  return [draft, spentPacks.map(({ charged: _, ...pack }) => ({ ...pack, inherited: pack.spent }))];
}

/** Takes the allowances out of a meter that has lost their terms, and so has ended their period. */
export function takeAllowances(meter: Meter, { subscriptions }: Departure): [Meter, RunningAllowance[]] {
  const leaving = meter.dormant.filter(({ terms }) => subscriptions.includes(terms.id as string));
  const dormant = meter.dormant.filter((allowance) => !leaving.includes(allowance));
  return [{ ...meter, dormant }, leaving];
}

/** Puts them into the new owner's meter. */
export function withParts(meter: Meter, { allowances: arriving, packs }: MovingParts): Meter {
  // If it has gained them already, it has started them afresh, and these take their place.
  const allowances = meter.allowances.map(
    (running) => arriving.find(({ terms }) => terms.id === running.terms.id) ?? running,
  );
  return {
    ...meter,
    allowances,
    dormant: [...meter.dormant, ...arriving.filter((allowance) => !allowances.includes(allowance))],
    expiring: [...meter.expiring.filter(({ id }) => !packs.some((pack) => pack.id === id)), ...packs],
  };
}
