// What a customer's holdings give of one meter at one time. Times are epoch milliseconds.
import { lastingCredits } from "../access/access.ts";
import { type HeldSubscription, type Holdings, liveExtras, totalOf } from "../access/holdings.ts";
import { contributionsTo, grantingSubscriptions, type Source } from "../access/plans.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Allowance } from "../catalogue/config.ts";
import { groupBy, own, sum } from "../common/collections.ts";
import { SECOND_MS } from "../common/time.ts";
import type { OveragePrice } from "../wire/usage.ts";
import { CALENDAR, type Reset } from "./periods.ts";

export const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** What gives an allowance, and the cycle on which it does. */
export interface Giver {
  source: "subscription" | "grant" | "contract" | "default";
  /** That of the subscription or the grant. */
  id?: string;
  anchor: number;
  startsAt?: number;
  endsAt?: number;
  /** When the period that Stripe is billing began. */
  billedFrom?: number;
  intervals?: string[];
  isTrial?: true;
}

export interface AllowanceTerms extends Giver {
  included: number;
  rolloverMax?: number;
}

export interface OverageTerms extends OveragePrice {
  max?: number;
  /** Stripe's id of the subscription whose plan allows it. */
  subscription?: string;
}

export interface ExpiringTerms {
  source: "pack" | "grant";
  id: string;
  granted: number;
  endsAt: number;
}

export interface Terms {
  reset: Reset;
  alerts: readonly number[];
  /** Never empty. The first leads: the meter's period is its period. */
  allowances: AllowanceTerms[];
  expiring: ExpiringTerms[];
  /** Every credit with no end that was granted and not taken back, spent or not. */
  credits: number;
  overage: OverageTerms | null;
}

interface Share {
  giver: Giver;
  allowance: Allowance;
}

const BY_DEFAULT: Giver = { source: "default", anchor: CALENDAR };

const LEADING_ORDER: Giver["source"][] = ["subscription", "contract", "grant", "default"];

export const nameOfGiver = ({ source, id }: Giver): string => id ?? source;

function subscriptionGiver(subscription: HeldSubscription): Giver {
  const { id, anchor, created, suspendsAt, periodStart, items, isTrial } = subscription;
  const intervals = [...new Set(items.flatMap(({ interval }) => interval ?? []))];
  return {
    source: "subscription",
    id,
    anchor: anchor * SECOND_MS,
    startsAt: created * SECOND_MS,
    ...(suspendsAt && { endsAt: suspendsAt }),
    ...(periodStart && { billedFrom: periodStart * SECOND_MS }),
    ...(intervals.length > 0 && { intervals }),
    ...(isTrial && { isTrial }),
  };
}

function giverOf(source: Source): Giver {
  switch (source.kind) {
    case "default":
      return BY_DEFAULT;
    case "subscription":
      return subscriptionGiver(source.subscription);
    case "grant": {
      const { id, startsAt, expiresAt } = source.grant;
      return { source: "grant", id, anchor: startsAt, ...(expiresAt && { endsAt: expiresAt }) };
    }
    case "contract": {
      if (source.subscription) return subscriptionGiver(source.subscription);
      const { startsAt, endsAt } = source.contract;
      return { source: "contract", anchor: startsAt ?? CALENDAR, ...(endsAt && { endsAt }) };
    }
  }
}

function allowanceTerms(giver: Giver, shares: Share[]): AllowanceTerms {
  const amounts = shares.map(({ allowance: { included } }) => (included === "unlimited" ? UNLIMITED : included));
  const rolloverMax = sum(shares.map(({ allowance }) => allowance.rollover?.max ?? 0));
  return { ...giver, included: Math.min(UNLIMITED, sum(amounts)), ...(rolloverMax > 0 && { rolloverMax }) };
}

function allowancesOf(shares: Share[], reset: Reset, current: HeldSubscription | undefined): AllowanceTerms[] {
  // A gauge's total carries across plans, so they all add to one allowance.
  if (reset === null) return [allowanceTerms(BY_DEFAULT, shares)];
  if (!shares.length) return [allowanceTerms(current ? subscriptionGiver(current) : BY_DEFAULT, [])];
  const byGiver = [...groupBy(shares, ({ giver }) => nameOfGiver(giver)).values()];
  return byGiver.map((some) => allowanceTerms((some[0] as Share).giver, some));
}

function overageOf(shares: Share[]): OverageTerms | null {
  const share = shares.find(({ allowance }) => allowance.overage?.allowed);
  if (!share?.allowance.overage) return null;
  const { allowed: _, ...terms } = share.allowance.overage;
  const { source, id } = share.giver;
  return { ...terms, ...(source === "subscription" && { subscription: id as string }) };
}

function expiringOf(holdings: Holdings, key: string, now: number): ExpiringTerms[] {
  return liveExtras(holdings, now).flatMap(({ id, source, grants, expiresAt }): ExpiringTerms[] => {
    const granted = totalOf(grants, "meter_credit", key);
    if (granted === 0 || expiresAt === null) return [];
    return [{ source: source === "purchase" ? "pack" : "grant", id, granted, endsAt: expiresAt }];
  });
}

export function termsOf(catalogue: Catalogue, holdings: Holdings, key: string, now: number): Terms {
  const { reset = null, alerts = [] } = own(catalogue.entitlements, key) ?? {};
  const shares = contributionsTo(catalogue, holdings, key, now)
    .flatMap(({ source, value }) => (typeof value === "object" ? { giver: giverOf(source), allowance: value } : []))
    .sort((a, b) => LEADING_ORDER.indexOf(a.giver.source) - LEADING_ORDER.indexOf(b.giver.source));
  const [current] = grantingSubscriptions(catalogue, holdings, now);
  return {
    reset,
    alerts,
    allowances: allowancesOf(shares, reset, current),
    expiring: expiringOf(holdings, key, now),
    credits: lastingCredits(holdings, key),
    overage: overageOf(shares),
  };
}

export const meterKeysOf = ({ entitlements }: Catalogue): string[] =>
  Object.keys(entitlements).filter((key) => entitlements[key]?.type === "meter");
