// A customer's features, limits and the terms of their meters.
import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Allowance } from "../catalogue/config.ts";
import { own, sum } from "../common/collections.ts";
import { fingerprint } from "../common/digest.ts";
import type { Grant, LimitBalance } from "../wire/wire.ts";
import { type Holdings, liveExtras } from "./holdings.ts";
import { contributionsTo } from "./plans.ts";

export interface MeterTerms {
  included: number;
  /** Every credit granted and not taken back, spent or not. */
  credits: number;
  overageAllowed: boolean;
}

const allowances = (catalogue: Catalogue, holdings: Holdings, key: string, now: number): Allowance[] =>
  contributionsTo(catalogue, holdings, key, now).flatMap(({ value }) => (typeof value === "object" ? value : []));

const totalIncluded = (parts: Allowance[]): number =>
  sum(parts.map(({ included }) => (included === "unlimited" ? Number.MAX_SAFE_INTEGER : included)));

function granted(holdings: Holdings, type: Grant["grantType"], key: string, now: number): number {
  const all = [...holdings.grants, ...liveExtras(holdings, now).flatMap(({ grants }) => grants)];
  const matching = all.filter(({ grantType, entitlementKey }) => grantType === type && entitlementKey === key);
  return sum(matching.map(({ amount }) => amount));
}

export function hasFeature(catalogue: Catalogue, holdings: Holdings, key: string, now: number): boolean {
  if (granted(holdings, "feature", key, now) > 0) return true;
  return contributionsTo(catalogue, holdings, key, now).some(({ value }) => value === true);
}

export function limitOf(catalogue: Catalogue, holdings: Holdings, key: string, now: number): LimitBalance {
  const parts = allowances(catalogue, holdings, key, now);
  const included = totalIncluded(parts) + granted(holdings, "limit_increment", key, now);
  const { purchased = 0, autoExpansionEnabled = false } = own(holdings.limits, key) ?? {};
  const expansionAllowed = parts.some(({ expansion }) => expansion?.allowed);
  return { limit: included + purchased, included, purchased, expansionAllowed, autoExpansionEnabled };
}

export function meterTerms(catalogue: Catalogue, holdings: Holdings, key: string, now: number): MeterTerms {
  const parts = allowances(catalogue, holdings, key, now);
  const credits = granted(holdings, "meter_credit", key, now) + (own(holdings.openingCredits, key) ?? 0);
  return {
    included: totalIncluded(parts),
    credits: credits - (own(holdings.spentElsewhere, key) ?? 0),
    overageAllowed: parts.some(({ overage }) => overage?.allowed),
  };
}

/** Stripe's time on whose anniversary monthly allowances reset: that of the oldest subscription with a product. */
export const anniversaryOf = ({ subscriptions }: Holdings): number | null =>
  subscriptions.findLast(({ items }) => items.length > 0)?.anchor ?? null;

const READERS = { feature: hasFeature, limit: limitOf, meter: meterTerms };

export type Access = Record<string, boolean | LimitBalance | MeterTerms>;

export function accessOf(catalogue: Catalogue, holdings: Holdings, now: number): Access {
  const entitlements = Object.entries(catalogue.entitlements);
  return Object.fromEntries(entitlements.map(([key, { type }]) => [key, READERS[type](catalogue, holdings, key, now)]));
}

/** It is stored, and a change of it sends an event, so the same access must give the same one in every release. */
export const accessFingerprint = (catalogue: Catalogue, holdings: Holdings, now: number): string =>
  fingerprint(accessOf(catalogue, holdings, now));
