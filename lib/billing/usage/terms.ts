// What a customer's holdings give of one meter at one time. Times are epoch milliseconds.
import { lastingCredits } from "../access/access.ts";
import { type HeldSubscription, type Holdings, liveExtras, totalOf } from "../access/holdings.ts";
import { contributionsTo, grantingSubscriptions, type Source } from "../access/plans.ts";
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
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
  onTestClock?: true;
  /** The start of the contract whose allowance it is, or 0 for one with none. The allowance follows it among givers. */
  contractFrom?: number;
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
  /** Stripe's id of the subscription that its overage is billed to. */
  subscription: string | undefined;
}

const BY_DEFAULT: Giver = { source: "default", anchor: CALENDAR };

/** A contract's allowance comes before all of these. */
const LEADING_ORDER: Giver["source"][] = ["subscription", "grant", "default"];

export const nameOfGiver = ({ source, id }: Giver): string => id ?? source;

function subscriptionGiver(subscription: HeldSubscription): Giver {
  const { id, anchor, created, suspendsAt, periodStart, items, isTrial, onTestClock } = subscription;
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
    ...(onTestClock && { onTestClock }),
  };
}

/** A contract goes by the periods of `plan`, the current subscription that is more than add-ons. */
function giverOf(source: Source, plan: HeldSubscription | undefined): Giver {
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
      const { startsAt, endsAt } = source.contract;
      const contractFrom = startsAt ?? 0;
      if (plan) return { ...subscriptionGiver(plan), contractFrom };
      return { source: "contract", anchor: startsAt ?? CALENDAR, contractFrom, ...(endsAt && { endsAt }) };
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
  const { subscription } = share;
  return { ...terms, ...(subscription && { subscription }) };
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
  const granting = grantingSubscriptions(catalogue, holdings, now);
  const [current] = granting;
  const plan = granting.find(({ items }) => items.some(({ productKey }) => !findProduct(catalogue, productKey)?.addOn));
  const shareOf = (source: Source, allowance: Allowance): Share => {
    const isSubscribed = source.kind === "subscription" || source.kind === "contract";
    return {
      giver: giverOf(source, plan),
      allowance,
      subscription: isSubscribed ? source.subscription?.id : undefined,
    };
  };
  const rankOf = ({ giver }: Share): number =>
    giver.contractFrom === undefined ? LEADING_ORDER.indexOf(giver.source) : -1;
  const shares = contributionsTo(catalogue, holdings, key, now)
    .flatMap(({ source, value }) => (typeof value === "object" ? shareOf(source, value) : []))
    .sort((a, b) => rankOf(a) - rankOf(b));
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
