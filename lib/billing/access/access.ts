// A customer's features, limits and the terms of their meters.
import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Allowance } from "../catalogue/config.ts";
import { own, sum } from "../common/collections.ts";
import { fingerprint } from "../common/digest.ts";
import type { Grant, LimitBalance } from "../wire/wire.ts";
import { type Holdings, type LimitSettings, liveExtras, totalOf } from "./holdings.ts";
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

const lastingGrants = ({ grants, granted = [] }: Holdings): Grant[] => [...grants, ...granted];

const expiringGrants = (holdings: Holdings, now: number): Grant[] =>
  liveExtras(holdings, now).flatMap(({ grants }) => grants);

const granted = (holdings: Holdings, type: Grant["grantType"], key: string, now: number): number =>
  totalOf([...lastingGrants(holdings), ...expiringGrants(holdings, now)], type, key);

/** Every credit with no end that was granted and not taken back, spent or not. */
export function lastingCredits(holdings: Holdings, key: string): number {
  const given = totalOf(lastingGrants(holdings), "meter_credit", key) + (own(holdings.openingCredits, key) ?? 0);
  return given - (own(holdings.spentElsewhere, key) ?? 0);
}

export function hasFeature(catalogue: Catalogue, holdings: Holdings, key: string, now: number): boolean {
  if (granted(holdings, "feature", key, now) > 0) return true;
  return contributionsTo(catalogue, holdings, key, now).some(({ value }) => value === true);
}

export function limitOf(catalogue: Catalogue, holdings: Holdings, key: string, now: number): LimitBalance {
  const parts = allowances(catalogue, holdings, key, now);
  const included = totalIncluded(parts) + granted(holdings, "limit_increment", key, now);
  const { purchased: set = 0, autoExpansionEnabled = false, isExpansion } = own(holdings.limits, key) ?? {};
  const expansionAllowed = parts.some(({ expansion }) => expansion?.allowed);
  const purchased = isExpansion && !expansionAllowed ? 0 : set;
  return { limit: included + purchased, included, purchased, expansionAllowed, autoExpansionEnabled };
}

/** Whether a higher `purchased` would not count now. The app must not bill for it then. */
export function isRaiseInVain(catalogue: Catalogue, holdings: Holdings, key: string, to: number, now: number): boolean {
  const { purchased = 0, isExpansion = false } = own(holdings.limits, key) ?? {};
  return isExpansion && to > purchased && !limitOf(catalogue, holdings, key, now).expansionAllowed;
}

export function withLimitSettings(holdings: Holdings, key: string, settings: Partial<LimitSettings>): Holdings {
  const cleared = settings.purchased === 0 && { isExpansion: false };
  const limit = { purchased: 0, autoExpansionEnabled: false, ...own(holdings.limits, key), ...settings, ...cleared };
  return { ...holdings, limits: { ...holdings.limits, [key]: limit } };
}

/** Notes each `purchased` that now expands a plan, whether the setting or the plan came first. */
export function withExpansionsNoted(catalogue: Catalogue, holdings: Holdings, now: number): Holdings {
  const noted = Object.entries(holdings.limits).flatMap(([key, limit]): [string, LimitSettings][] => {
    const isNew = limit.purchased > 0 && !limit.isExpansion && limitOf(catalogue, holdings, key, now).expansionAllowed;
    return isNew ? [[key, { ...limit, isExpansion: true }]] : [];
  });
  return noted.length ? { ...holdings, limits: { ...holdings.limits, ...Object.fromEntries(noted) } } : holdings;
}

function meterTerms(catalogue: Catalogue, holdings: Holdings, key: string, now: number): MeterTerms {
  const parts = allowances(catalogue, holdings, key, now);
  return {
    included: totalIncluded(parts),
    credits: lastingCredits(holdings, key) + totalOf(expiringGrants(holdings, now), "meter_credit", key),
    overageAllowed: parts.some(({ overage }) => overage?.allowed),
  };
}

const READERS = { feature: hasFeature, limit: limitOf, meter: meterTerms };

export type Access = Record<string, boolean | LimitBalance | MeterTerms>;

export function accessOf(catalogue: Catalogue, holdings: Holdings, now: number): Access {
  const entitlements = Object.entries(catalogue.entitlements);
  return Object.fromEntries(entitlements.map(([key, { type }]) => [key, READERS[type](catalogue, holdings, key, now)]));
}

/** It is stored, and a change of it sends an event, so the same access must give the same one in every release. */
export const accessFingerprint = (catalogue: Catalogue, holdings: Holdings, now: number): string =>
  fingerprint(accessOf(catalogue, holdings, now));
