// A meter spends its allowance, then credits, then overage. While its terms and period stay the same, the split
// follows from one running total, which is what lets the store add to it atomically.
import type { MeterTerms } from "./access.ts";
import { type Cycle, periodAt } from "./periods.ts";
import { isoFromMs } from "./time.ts";
import type { OveragePeriod, UsageBalance } from "./wire.ts";

export interface Meter {
  terms: MeterTerms;
  cycle: Cycle;
  periodStart: number;
  periodEnd: number | null;
  overageEnabled: boolean;
  /** These three are of the current period. */
  allowanceUsed: number;
  creditsUsed: number;
  overage: number;
  /** Credits spent in closed periods. */
  creditsUsedBefore: number;
}

/** What holds for a customer's meter now. */
export interface Conditions {
  terms: MeterTerms;
  cycle: Cycle;
  /** When the cycle took its present form, in epoch milliseconds. */
  cycleSince: number;
  now: number;
}

const allowanceLeft = (meter: Meter): number => Math.max(0, meter.terms.included - meter.allowanceUsed);

/** Spent credits whose money went back stay spent, so they count against the next ones. */
const creditsLeft = (meter: Meter): number =>
  Math.max(0, meter.terms.credits - meter.creditsUsedBefore - meter.creditsUsed);

const consumedOf = (meter: Meter): number => meter.allowanceUsed + meter.creditsUsed + meter.overage;

export function newMeter({ terms, cycle, now }: Conditions): Meter {
  const { start: periodStart, end: periodEnd } = periodAt(cycle, now);
  const unused = { allowanceUsed: 0, creditsUsed: 0, overage: 0, creditsUsedBefore: 0 };
  return { terms, cycle, periodStart, periodEnd, overageEnabled: false, ...unused };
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

/** Undoes spending in the reverse order, and no more than this period's. */
export function giveBack(meter: Meter, amount: number): Meter {
  const overage = Math.min(amount, meter.overage);
  const credits = Math.min(amount - overage, meter.creditsUsed);
  return {
    ...meter,
    overage: meter.overage - overage,
    creditsUsed: meter.creditsUsed - credits,
    allowanceUsed: Math.max(0, meter.allowanceUsed - (amount - overage - credits)),
  };
}

/** A new cycle moves the end of the running period, so that a plan change resets nothing. */
function endOfPeriod(meter: Meter, { cycle, cycleSince, now }: Conditions): number | null {
  const sameReset = cycle.reset === meter.cycle.reset;
  if (sameReset && cycle.anniversary === meter.cycle.anniversary) return meter.periodEnd;
  const changedAt = sameReset ? cycleSince : now;
  if (meter.periodEnd !== null && meter.periodEnd <= changedAt) return meter.periodEnd;
  return periodAt(cycle, Math.max(changedAt, meter.periodStart)).end;
}

/** Brings a meter up to the present, and gives the period that this closed if it had overage. */
export function advance(meter: Meter, conditions: Conditions): { meter: Meter; closed: OveragePeriod | null } {
  const { terms, cycle, now } = conditions;
  const periodEnd = endOfPeriod(meter, conditions);
  if (periodEnd === null || now < periodEnd) return { meter: { ...meter, terms, cycle, periodEnd }, closed: null };
  const fresh = newMeter(conditions);
  const { overage, overageEnabled } = meter;
  const bounds = { periodStart: isoFromMs(meter.periodStart), periodEnd: isoFromMs(periodEnd) };
  return {
    meter: {
      ...fresh,
      periodStart: Math.max(fresh.periodStart, periodEnd),
      overageEnabled,
      creditsUsedBefore: meter.creditsUsedBefore + meter.creditsUsed,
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
