// Carries over a meter of format 1, which had one allowance for all plans and one total of credits.
import { isoFromMs, SECOND_MS } from "../common/time.ts";
import { type Conditions, newMeter } from "./advance.ts";
import type { PeriodRecord } from "./closing.ts";
import { leadOf, type Meter } from "./meter.ts";
import { type AnniversaryMove, CALENDAR, earliest, periodAt, type Reset } from "./periods.ts";
import { termsOf } from "./terms.ts";

export interface Format1Meter {
  terms: { included: number; credits: number };
  reset: Reset;
  /** The last move of the anniversary that `periodEnd` allows for. */
  lastMoveAt: number;
  periodStart: number;
  periodEnd: number | null;
  overageEnabled: boolean;
  /** These three are of the current period. */
  allowanceUsed: number;
  creditsUsed: number;
  overage: number;
  /** Credits spent in closed periods, and those of them that a refund can still give back. */
  creditsUsedBefore: number;
  creditsRefundable: number;
}

export interface Format1State {
  meter: Format1Meter;
  /** What was spent since `meter` was written. */
  count: number;
  lastUsedAt: number;
  /** Oldest first. */
  moves: readonly AnniversaryMove[];
}

function withCount({ meter, count }: Format1State): Format1Meter {
  const { terms, allowanceUsed, creditsUsed, creditsUsedBefore, overage } = meter;
  const allowance = Math.min(count, Math.max(0, terms.included - allowanceUsed));
  const credits = Math.min(count - allowance, Math.max(0, terms.credits - creditsUsedBefore - creditsUsed));
  return {
    ...meter,
    allowanceUsed: allowanceUsed + allowance,
    creditsUsed: creditsUsed + credits,
    overage: overage + count - allowance - credits,
  };
}

/** Each move of the anniversary that fell within the period moved its end. */
function endOfPeriod({ meter, moves, lastUsedAt }: Format1State, reset: Reset, anchor: number): number | null {
  let end = meter.periodEnd;
  for (const { at, anniversary } of moves) {
    if (meter.reset !== "monthly" || at <= meter.lastMoveAt || at >= (end as number)) continue;
    end = periodAt("monthly", (anniversary ?? 0) * SECOND_MS, Math.max(at, meter.periodStart)).end;
  }
  return reset === meter.reset ? end : earliest(end, periodAt(reset, anchor, lastUsedAt).end);
}

/** The allowance that resets when the old one would have takes it first, and keeps what is used beyond them all. */
function shareOut(draft: Meter, used: number, end: number | null): void {
  const first = draft.allowances.find((allowance) => allowance.end === end) ?? leadOf(draft);
  let left = used;
  for (const allowance of new Set([first, ...draft.allowances])) {
    allowance.spent = Math.min(left, allowance.terms.included);
    left -= allowance.spent;
  }
  first.spent += left;
  for (const allowance of draft.allowances) allowance.recent = allowance.spent;
}

/** Gives the meter as it is now, and the period that had ended in it, if that had overage. */
export function carryOver(
  state: Format1State,
  { catalogue, holdings, key, now }: Conditions,
): { meter: Meter; closed: PeriodRecord[] } {
  const old = withCount(state);
  const { periodStart, allowanceUsed, creditsUsed, overage, overageEnabled } = old;
  const draft = { ...newMeter(termsOf(catalogue, holdings, key, now), now), overageEnabled };
  const oldest = holdings.subscriptions.findLast(({ items }) => items.length > 0);
  const anchor = oldest ? oldest.anchor * SECOND_MS : CALENDAR;
  const end = endOfPeriod(state, draft.reset, anchor);
  const consumed = allowanceUsed + creditsUsed + overage;
  draft.credits.spent = old.creditsUsedBefore + creditsUsed;

  if (end !== null && end <= now) {
    draft.lastEnd = end;
    if (overage === 0) draft.credits.earlier = creditsUsed;
    const record = { periodStart: isoFromMs(periodStart), periodEnd: isoFromMs(end), consumed, overage };
    return { meter: draft, closed: overage > 0 ? [record] : [] };
  }

  const lead = leadOf(draft);
  if (draft.reset !== "monthly" || lead.terms.anchor === anchor) Object.assign(lead, { start: periodStart, end });
  shareOut(draft, allowanceUsed, end);
  draft.lastEnd = periodStart;
  draft.credits.recent = creditsUsed;
  draft.credits.earlier = old.creditsRefundable;
  draft.period = { consumed, overage, ...(overage > 0 && draft.overage && { billing: draft.overage }) };
  return { meter: draft, closed: [] };
}
