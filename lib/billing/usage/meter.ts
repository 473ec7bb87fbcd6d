// A meter spends its allowance, then credits, then overage. While its terms and period stay the same, the split
// follows from one running total, which is what lets the store add to it atomically.
import type { MeterTerms } from "../access/access.ts";
import { isoFromMs } from "../common/time.ts";
import type { OveragePeriod, UsageBalance } from "../wire/usage.ts";
import { type AnniversaryMove, type Cycle, periodAt } from "./periods.ts";

export interface Meter {
  terms: MeterTerms;
  reset: Cycle["reset"];
  /** The last move of the anniversary that `periodEnd` allows for. */
  lastMoveAt: number;
  periodStart: number;
  periodEnd: number | null;
  overageEnabled: boolean;
  /** These three are of the current period. */
  allowanceUsed: number;
  creditsUsed: number;
  overage: number;
  /** Credits spent in closed periods. */
  creditsUsedBefore: number;
  /** Those of them that were the last thing spent before this period, which a refund can still give back. */
  creditsRefundable: number;
}

/** What holds for a customer's meter now. */
export interface Conditions {
  terms: MeterTerms;
  cycle: Cycle;
  /** Oldest first. */
  moves: readonly AnniversaryMove[];
  lastUsedAt: number;
  now: number;
}

const allowanceLeft = (meter: Meter): number => Math.max(0, meter.terms.included - meter.allowanceUsed);

export const creditsSpent = (meter: Meter): number => meter.creditsUsedBefore + meter.creditsUsed;

/** Spent credits whose money went back stay spent, so they count against the next ones. */
const creditsLeft = (meter: Meter): number => Math.max(0, meter.terms.credits - creditsSpent(meter));

const consumedOf = (meter: Meter): number => meter.allowanceUsed + meter.creditsUsed + meter.overage;

export function newMeter({ terms, cycle, moves, now }: Conditions): Meter {
  const { start: periodStart, end: periodEnd } = periodAt(cycle, now);
  const unused = { allowanceUsed: 0, creditsUsed: 0, overage: 0, creditsUsedBefore: 0, creditsRefundable: 0 };
  const lastMoveAt = moves.at(-1)?.at ?? 0;
  return { terms, reset: cycle.reset, lastMoveAt, periodStart, periodEnd, overageEnabled: false, ...unused };
}

/** The most that can be spent. */
export function spendable(meter: Meter): number {
  const hasOverage = meter.terms.overageAllowed && meter.overageEnabled;
  return hasOverage ? Number.MAX_SAFE_INTEGER - consumedOf(meter) : allowanceLeft(meter) + creditsLeft(meter);
}

export function spend(meter: Meter, amount: number): Meter {
  const allowance = Math.min(amount, allowanceLeft(meter));
  const credits = Math.min(amount - allowance, creditsLeft(meter));
  return {
    ...meter,
    allowanceUsed: meter.allowanceUsed + allowance,
    creditsUsed: meter.creditsUsed + credits,
    overage: meter.overage + amount - allowance - credits,
  };
}

/** Undoes spending in the reverse order, so a job that fails just after a reset still gets its credits back. */
export function giveBack(meter: Meter, amount: number): Meter {
  const overage = Math.min(amount, meter.overage);
  const credits = Math.min(amount - overage, meter.creditsUsed);
  const earlierCredits = Math.min(Math.max(0, amount - consumedOf(meter)), meter.creditsRefundable);
  return {
    ...meter,
    creditsUsedBefore: meter.creditsUsedBefore - earlierCredits,
    creditsRefundable: meter.creditsRefundable - earlierCredits,
    overage: meter.overage - overage,
    creditsUsed: meter.creditsUsed - credits,
    allowanceUsed: Math.max(0, meter.allowanceUsed - (amount - overage - credits)),
  };
}

/**
 * A read writes nothing, so the end must follow from what is stored and be the same at any later time. Each move of the
 * anniversary that fell within the period moves its end, so that a plan change resets nothing.
 */
function endOfPeriod(meter: Meter, { cycle, moves, lastUsedAt }: Conditions): number | null {
  const { reset } = meter;
  let end = meter.periodEnd;
  for (const { at, anniversary } of moves) {
    if (reset !== "monthly" || at <= meter.lastMoveAt || at >= (end as number)) continue;
    end = periodAt({ reset, anniversary }, Math.max(at, meter.periodStart)).end;
  }
  if (cycle.reset === reset) return end;
  // The config has changed how it resets, and the earlier of the two ends holds.
  const ends = [end, periodAt(cycle, lastUsedAt).end].filter((time) => time !== null);
  return Math.min(...ends);
}

/** Brings a meter up to the present, and gives the period that this closed if it had overage. */
export function advance(meter: Meter, conditions: Conditions): { meter: Meter; closed: OveragePeriod | null } {
  const fresh = newMeter(conditions);
  const periodEnd = endOfPeriod(meter, conditions);
  if (periodEnd === null || conditions.now < periodEnd) {
    const { terms, reset, lastMoveAt } = fresh;
    return { meter: { ...meter, terms, reset, lastMoveAt, periodEnd }, closed: null };
  }
  const { overage, overageEnabled } = meter;
  const bounds = { periodStart: isoFromMs(meter.periodStart), periodEnd: isoFromMs(periodEnd) };
  return {
    meter: {
      ...fresh,
      periodStart: Math.max(fresh.periodStart, periodEnd),
      overageEnabled,
      creditsUsedBefore: creditsSpent(meter),
      creditsRefundable: overage > 0 ? 0 : meter.creditsUsed,
    },
    closed: overage > 0 ? { ...bounds, consumed: consumedOf(meter), overage } : null,
  };
}

export function balanceOf(meter: Meter): UsageBalance {
  return {
    balance: allowanceLeft(meter) + creditsLeft(meter),
    included: meter.terms.included,
    consumed: consumedOf(meter),
    overage: meter.overage,
    overageAllowed: meter.terms.overageAllowed,
    overageEnabled: meter.overageEnabled,
    resets: meter.periodEnd === null ? null : isoFromMs(meter.periodEnd),
  };
}
