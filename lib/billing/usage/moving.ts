// What was spent of a subscription or a pack stays spent when it goes to another customer.
import { compareText, own } from "../common/collections.ts";
import { MOVED } from "./draws.ts";
import { heldOf, takeFromHolds } from "./holds.ts";
import { allowanceParts, type ExpiringCredits, type Meter, type RunningAllowance } from "./meter.ts";

/** What has left a customer: subscriptions by Stripe's id, and the expiring parts of purchases by theirs. */
export interface Departure {
  subscriptions: readonly string[];
  packs: readonly string[];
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
 * held of the parts that leave goes with them, and what a pack paid of its owner's debts does too.
 */
export function takePacks(meter: Meter, { subscriptions, packs }: Departure): [Meter, ExpiringCredits[]] {
  const draft = structuredClone(meter);
  const allowances = [...draft.allowances, ...draft.dormant].filter(({ terms }) => leavesWith(subscriptions, terms));
  const names = [...allowances.flatMap(allowanceParts).map(({ name }) => name), ...packs];
  for (const name of names) takeFromHolds(draft, name, [MOVED, heldOf(draft, name)]);

  const leaving = draft.expiring.filter(({ id }) => packs.includes(id));
  draft.expiring = draft.expiring.filter((pack) => !leaving.includes(pack));
  for (const pack of leaving) {
    const { paidForOthers = 0 } = pack;
    pack.spent -= paidForOthers;
    draft.credits.spent += paidForOthers;
    delete pack.paidForOthers;
  }
  // A gauge's total stays with the customer.
  return [draft, draft.reset === null ? [] : leaving.filter(({ spent }) => spent > 0)];
}

/** Takes the allowances out of a meter that has lost their terms, and so has ended their period. */
export function takeAllowances(meter: Meter, { subscriptions }: Departure): [Meter, RunningAllowance[]] {
  const leaving = meter.dormant.filter(({ terms }) => subscriptions.includes(terms.id as string));
  const dormant = meter.dormant.filter((allowance) => !leaving.includes(allowance));
  return [{ ...meter, dormant }, leaving];
}

/** Puts them into the new owner's meter. */
export function withParts(meter: Meter, { allowances: dormant, packs }: MovingParts): Meter {
  // If it has gained them already, it has started them afresh, and these take their place.
  const arrived = (running: RunningAllowance): RunningAllowance =>
    dormant.find(({ terms }) => terms.id === running.terms.id) ?? running;
  return {
    ...meter,
    allowances: meter.allowances.map(arrived),
    dormant: [...meter.dormant, ...dormant.filter((allowance) => !meter.allowances.map(arrived).includes(allowance))],
    expiring: [...meter.expiring.filter(({ id }) => !packs.some((pack) => pack.id === id)), ...packs],
  };
}

/** What one of a purchase's earlier owners spent of its lasting credits on a meter. */
export interface EarlierSpend {
  /** Format 1 kept one amount under the meter's key, and not who spent it. That stays with the purchase's owner. */
  customerId: string | null;
  amount: number;
}

/** The name under which a purchase's record keeps such an amount. */
export const nameOfSpend = (key: string, customerId: string): string => JSON.stringify([key, customerId]);

/** Those spends, as far as the purchase is still paid for. The rest is owed by whoever spent it. */
export function paidSpends(spent: Record<string, number> | undefined, key: string, paidFor: number): EarlierSpend[] {
  const ofFormat1 = own(spent, key) ?? 0;
  const spends: EarlierSpend[] = [{ customerId: null, amount: ofFormat1 }];
  let left = Math.max(0, paidFor - ofFormat1);
  const named = Object.entries(spent ?? {}).filter(([name]) => name.startsWith(`[${JSON.stringify(key)},`));
  for (const [name, some] of named.sort(([a], [b]) => compareText(a, b))) {
    const [, customerId] = JSON.parse(name) as [string, string];
    const amount = Math.min(left, some);
    left -= amount;
    spends.push({ customerId, amount });
  }
  return spends;
}

/** Lasting credits are spent oldest first, so what is left belongs to the newest. */
export function unspentOf(amount: number, left: number, grantedLater: number): number {
  return Math.max(0, Math.min(amount, left - grantedLater));
}
