// What a customer may do, from what they hold and the catalogue as it is now.
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
import type { Allowance, Product } from "../catalogue/config.ts";
import { fingerprint } from "../common/digest.ts";
import { compareText, own, sum } from "../common/collections.ts";
import type { Grant, LimitBalance } from "../wire/wire.ts";

export interface HeldSubscription {
  /** Stripe's id. */
  id: string;
  created: number;
  anchor: number;
  /** Only the items that match a product. */
  items: { productKey: string; quantity: number }[];
}

export interface LimitSettings {
  purchased: number;
  autoExpansionEnabled: boolean;
}

/** It grows with what is held now, and never with a customer's history. */
export interface Holdings {
  /** Those that grant, newest first. */
  subscriptions: HeldSubscription[];
  /** The total over all purchases, one for each entitlement. */
  grants: Grant[];
  /** Credits carried over from another system, by meter. */
  openingCredits: Record<string, number>;
  /** By meter: what earlier owners spent of the credits that moved here, less what was spent here of those that left. */
  spentElsewhere?: Record<string, number>;
  limits: Record<string, LimitSettings>;
}

export interface MeterTerms {
  included: number;
  /** Every credit granted and not taken back, spent or not. */
  credits: number;
  overageAllowed: boolean;
}

export const NO_HOLDINGS: Holdings = { subscriptions: [], grants: [], openingCredits: {}, limits: {} };

export function withSubscription(holdings: Holdings, id: string, held: HeldSubscription | null): Holdings {
  const subscriptions = [...holdings.subscriptions.filter((other) => other.id !== id), ...(held ? [held] : [])];
  return { ...holdings, subscriptions: subscriptions.sort((a, b) => b.created - a.created || compareText(b.id, a.id)) };
}

/** Totals move by a purchase's difference, never by an event, so a repeat adds nothing. */
export function withGrants(holdings: Holdings, before: readonly Grant[], after: readonly Grant[]): Holdings {
  const totals = new Map<string, Grant>();
  for (const grant of [...holdings.grants, ...after, ...before.map((gone) => ({ ...gone, amount: -gone.amount }))]) {
    const key = `${grant.grantType} ${grant.entitlementKey}`;
    totals.set(key, { ...grant, amount: (totals.get(key)?.amount ?? 0) + grant.amount });
  }
  const sorted = [...totals].sort(([a], [b]) => compareText(a, b)).map(([, grant]) => grant);
  return { ...holdings, grants: sorted.filter(({ amount }) => amount > 0) };
}

export const withSpentElsewhere = (holdings: Holdings, key: string, amount: number): Holdings => ({
  ...holdings,
  spentElsewhere: { ...holdings.spentElsewhere, [key]: (own(holdings.spentElsewhere, key) ?? 0) + amount },
});

export interface Plan {
  product: Product;
  multiplier: number;
  /** Null for the default product. */
  subscription: HeldSubscription | null;
}

export function plansOf(catalogue: Catalogue, { subscriptions }: Holdings): Plan[] {
  const plans = subscriptions.flatMap((subscription) =>
    subscription.items.flatMap(({ productKey, quantity }): Plan[] => {
      const product = findProduct(catalogue, productKey);
      const multiplier = product?.pricing?.type === "per_seat" ? quantity : 1;
      return product ? [{ product, multiplier, subscription }] : [];
    }),
  );
  const fallback = plans.length ? undefined : findProduct(catalogue, catalogue.defaultProduct);
  return fallback ? [{ product: fallback, multiplier: 1, subscription: null }] : plans;
}

function allowances(catalogue: Catalogue, holdings: Holdings, key: string): Allowance[] {
  return plansOf(catalogue, holdings).flatMap(({ product, multiplier }) => {
    const value = own(product.entitlements, key);
    return typeof value === "object" ? [{ ...value, included: value.included * multiplier }] : [];
  });
}

const granted = ({ grants }: Holdings, type: Grant["grantType"], key: string): number =>
  grants.find(({ grantType, entitlementKey }) => grantType === type && entitlementKey === key)?.amount ?? 0;

export function hasFeature(catalogue: Catalogue, holdings: Holdings, key: string): boolean {
  return (
    granted(holdings, "feature", key) > 0 ||
    plansOf(catalogue, holdings).some(({ product }) => own(product.entitlements, key) === true)
  );
}

export function limitOf(catalogue: Catalogue, holdings: Holdings, key: string): LimitBalance {
  const parts = allowances(catalogue, holdings, key);
  const included = sum(parts.map((part) => part.included)) + granted(holdings, "limit_increment", key);
  const { purchased = 0, autoExpansionEnabled = false } = own(holdings.limits, key) ?? {};
  const expansionAllowed = parts.some(({ expansion }) => expansion?.allowed);
  return { limit: included + purchased, included, purchased, expansionAllowed, autoExpansionEnabled };
}

export function meterTerms(catalogue: Catalogue, holdings: Holdings, key: string): MeterTerms {
  const parts = allowances(catalogue, holdings, key);
  const credits = granted(holdings, "meter_credit", key) + (own(holdings.openingCredits, key) ?? 0);
  return {
    included: sum(parts.map((part) => part.included)),
    credits: credits - (own(holdings.spentElsewhere, key) ?? 0),
    overageAllowed: parts.some(({ overage }) => overage?.allowed),
  };
}

/** Stripe's time on whose anniversary monthly allowances reset: that of the oldest subscription with a product. */
export const anniversaryOf = ({ subscriptions }: Holdings): number | null =>
  subscriptions.findLast(({ items }) => items.length > 0)?.anchor ?? null;

const READERS = { feature: hasFeature, limit: limitOf, meter: meterTerms };

export type Access = Record<string, boolean | LimitBalance | MeterTerms>;

export function accessOf(catalogue: Catalogue, holdings: Holdings): Access {
  const entitlements = Object.entries(catalogue.entitlements);
  return Object.fromEntries(entitlements.map(([key, { type }]) => [key, READERS[type](catalogue, holdings, key)]));
}

export const accessFingerprint = (catalogue: Catalogue, holdings: Holdings): string =>
  fingerprint(accessOf(catalogue, holdings));
