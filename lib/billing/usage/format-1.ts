// Carries over a meter of format 1, which had one allowance for all plans and one total of credits.
import { isoFromMs, SECOND_MS } from "../common/time.ts";
import { type Conditions, newMeter } from "./advance.ts";
import type { PeriodRecord } from "./closing.ts";
import { CREDITS, type Draw, joined, OVERAGE } from "./draws.ts";
import { allowancePart, leadOf, type Meter } from "./meter.ts";
import { type AnniversaryMove, CALENDAR, earliest, periodAt, type Reset } from "./periods.ts";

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
}

/** Gives the meter as it is now, and the period that had ended in it, if that had overage. */
export function carryOver(state: Format1State, conditions: Conditions): { meter: Meter; closed: PeriodRecord[] } {
  const { holdings, now } = conditions;
  const old = withCount(state);
  const { periodStart, allowanceUsed, creditsUsed, overage, overageEnabled } = old;
  const draft: Meter = { ...newMeter(conditions), overageEnabled };
  const oldest = holdings.subscriptions.findLast(({ items }) => items.length > 0);
  const anchor = oldest ? oldest.anchor * SECOND_MS : CALENDAR;
  const end = endOfPeriod(state, draft.reset, anchor);
  const consumed = allowanceUsed + creditsUsed + overage;
  draft.credits.spent = old.creditsUsedBefore + creditsUsed;

  if (end !== null && end <= now) {
    draft.lastEnd = end;
    if (overage === 0 && creditsUsed > 0) draft.refundable = [[CREDITS, creditsUsed]];
    const record = { periodStart: isoFromMs(periodStart), periodEnd: isoFromMs(end), consumed, overage };
    return { meter: draft, closed: overage > 0 ? [record] : [] };
  }

  const lead = leadOf(draft);
  if (draft.reset !== "monthly" || lead.terms.anchor === anchor) Object.assign(lead, { start: periodStart, end });
  shareOut(draft, allowanceUsed, end);
  draft.lastEnd = periodStart;
  if (old.creditsRefundable > 0) draft.refundable = [[CREDITS, old.creditsRefundable]];
  const ofAllowances = draft.allowances.map((allowance): Draw => [allowancePart(allowance).name, allowance.spent]);
  const draws = joined([...ofAllowances, [CREDITS, creditsUsed], [OVERAGE, overage]]);
  draft.period = { consumed, overage, draws, ...(overage > 0 && draft.overage && { billing: draft.overage }) };
  return { meter: draft, closed: [] };
}
