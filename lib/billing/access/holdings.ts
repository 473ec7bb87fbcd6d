// What a customer holds. With the catalogue and the time, it decides what they may do.
import type { Allowance } from "../catalogue/config.ts";
import { compareText, groupBy, own, sum } from "../common/collections.ts";
import type { Grant } from "../wire/wire.ts";

/** Times are Stripe's, in seconds, but for `suspendsAt`. Format 1 has none of the optional fields. */
export interface HeldSubscription {
  /** Stripe's id. */
  id: string;
  created: number;
  anchor: number;
  /** Only the items that match a product. `interval` is such as `month`, or `3 month`. */
  items: { productKey: string; quantity: number; interval?: string }[];
  periodStart?: number | null;
  periodEnd?: number | null;
  isTrial?: boolean;
  onTestClock?: true;
  /** Epoch milliseconds from which it grants nothing, unless Stripe says more. */
  suspendsAt?: number | null;
}

/** With `expiresAt`, in epoch milliseconds, it ends then. */
export type HeldGrant = Grant & { expiresAt?: number };

/** What a purchase gives its owner now. */
export interface HeldPurchase {
  /** billhook's id. */
  id: string;
  customerId: string;
  /** Epoch milliseconds. */
  paidAt: number;
  grants: HeldGrant[];
}

/** Something held that ends, or can be revoked, by itself. Times are epoch milliseconds. */
export interface Extra {
  id: string;
  source: "purchase" | "grant";
  startsAt: number;
  expiresAt: number | null;
  grants: Grant[];
  /** A recurring product, which acts as a subscription to it. */
  productKey?: string;
}

/** The terms of an active contract. Times are epoch milliseconds. */
export interface HeldContract {
  id: string;
  startsAt: number | null;
  endsAt: number | null;
  basePlanKey: string | null;
  entitlements: Record<string, boolean | Pick<Allowance, "included">>;
}

export interface LimitSettings {
  purchased: number;
  autoExpansionEnabled: boolean;
  /** `purchased` has expanded a plan, and from then on counts only while a plan allows that. */
  isExpansion?: boolean;
}

/** It grows with what is held now, and never with a customer's history. */
export interface Holdings {
  /** Those that grant, newest first. */
  subscriptions: HeldSubscription[];
  /** The total over all purchases that never expire, one for each entitlement. */
  grants: Grant[];
  /** The same total over the grants made through the API. */
  granted?: Grant[];
  /** Credits carried over from another system, by meter. */
  openingCredits: Record<string, number>;
  /** By meter: what earlier owners spent of the credits that moved here, less what was spent here of those that left. */
  spentElsewhere?: Record<string, number>;
  limits: Record<string, LimitSettings>;
  extras?: Extra[];
  contract?: HeldContract | null;
}

export const NO_HOLDINGS: Holdings = { subscriptions: [], grants: [], openingCredits: {}, limits: {} };

export function withSubscription(holdings: Holdings, id: string, held: HeldSubscription | null): Holdings {
  const subscriptions = [...holdings.subscriptions.filter((other) => other.id !== id), ...(held ? [held] : [])];
  return { ...holdings, subscriptions: subscriptions.sort((a, b) => b.created - a.created || compareText(b.id, a.id)) };
}

export const totalOf = (grants: readonly Grant[], type: Grant["grantType"], key: string): number =>
  sum(grants.filter((grant) => grant.grantType === type && grant.entitlementKey === key).map(({ amount }) => amount));

/** Totals move by a difference, never by an event, so a repeat adds nothing. */
export function movedTotals(current: readonly Grant[], before: readonly Grant[], after: readonly Grant[]): Grant[] {
  const totals = new Map<string, Grant>();
  const removed = before.map((grant) => ({ ...grant, amount: -grant.amount }));
  for (const grant of [...current, ...after, ...removed]) {
    const key = `${grant.grantType} ${grant.entitlementKey}`;
    totals.set(key, { ...grant, amount: (totals.get(key)?.amount ?? 0) + grant.amount });
  }
  const sorted = [...totals].sort(([a], [b]) => compareText(a, b)).map(([, grant]) => grant);
  return sorted.filter(({ amount }) => amount > 0);
}

export const withSpentElsewhere = (holdings: Holdings, key: string, amount: number): Holdings => ({
  ...holdings,
  spentElsewhere: { ...holdings.spentElsewhere, [key]: (own(holdings.spentElsewhere, key) ?? 0) + amount },
});

export const withExtra = (holdings: Holdings, id: string, extra: Extra | null): Holdings => {
  const others = (holdings.extras ?? []).filter((other) => other.id !== id);
  const { extras: _, ...rest } = holdings;
  const extras = [...others, ...(extra ? [extra] : [])].sort((a, b) => compareText(a.id, b.id));
  return extras.length ? { ...rest, extras } : rest;
};

export const lastingGrantsOf = (purchase: HeldPurchase | null): Grant[] =>
  purchase?.grants.filter(({ expiresAt }) => expiresAt === undefined) ?? [];

/** One extra for each time at which some of a purchase ends. */
export function extrasOf({ id, paidAt, grants }: HeldPurchase): Extra[] {
  const ending = grants.filter(({ expiresAt }) => expiresAt !== undefined);
  return [...groupBy(ending, ({ expiresAt }) => expiresAt as number)].map(([expiresAt, some]) => ({
    id: `${id}#${expiresAt}`,
    source: "purchase",
    startsAt: paidAt,
    expiresAt,
    grants: some.map(({ expiresAt: _, ...grant }) => grant),
  }));
}

/** What lasts goes into the totals, and what ends stands by itself. */
export function withPurchase(
  holdings: Holdings,
  before: HeldPurchase | null,
  after: HeldPurchase | null,
  now: number,
): Holdings {
  let next = { ...holdings, grants: movedTotals(holdings.grants, lastingGrantsOf(before), lastingGrantsOf(after)) };
  for (const { id } of before ? extrasOf(before) : []) next = withExtra(next, id, null);
  for (const extra of after ? extrasOf(after) : []) if (isLive(extra, now)) next = withExtra(next, extra.id, extra);
  return next;
}

const isLive = ({ expiresAt }: Extra, now: number): boolean => expiresAt === null || now < expiresAt;

export function withoutExpired(holdings: Holdings, now: number): Holdings {
  const expired = holdings.extras?.filter((extra) => !isLive(extra, now)) ?? [];
  return expired.reduce((rest, { id }) => withExtra(rest, id, null), holdings);
}

export const liveExtras = ({ extras = [] }: Holdings, now: number): Extra[] =>
  extras.filter((extra) => isLive(extra, now));

export function liveContract({ contract }: Holdings, now: number): HeldContract | null {
  if (!contract) return null;
  const hasStarted = contract.startsAt === null || contract.startsAt <= now;
  const hasEnded = contract.endsAt !== null && contract.endsAt <= now;
  return hasStarted && !hasEnded ? contract : null;
}

/** When time alone starts or ends something, in order. */
export function timesOfChange({ subscriptions, extras = [], contract }: Holdings): number[] {
  const suspensions = subscriptions.map(({ suspendsAt }) => suspendsAt);
  const times = [...suspensions, ...extras.map(({ expiresAt }) => expiresAt), contract?.startsAt, contract?.endsAt];
  return times.filter((time) => typeof time === "number").sort((a, b) => a - b);
}

/** When time alone next starts or ends an extra or a contract. A subscription has a timer of its own. */
export const nextChangeAt = (holdings: Holdings, now: number): number | null =>
  timesOfChange({ ...holdings, subscriptions: [] }).find((time) => time > now) ?? null;
