// When an allowance starts full: at its first sight, at each reset, and when its subscription restarts its cycle.
import { allowancePart, type RunningAllowance, remainingOf, rolloverParts } from "./meter.ts";
import { periodAt, type Reset, SHORTEST_MONTH_MS } from "./periods.ts";
import { type AllowanceTerms, UNLIMITED } from "./terms.ts";

/** A trial's anchor is its end, so the first anniversary may come within days. That one resets nothing. */
export function endAfter(reset: Reset, { anchor, startsAt = 0, isTrial }: AllowanceTerms, now: number): number | null {
  const { end } = periodAt(reset, anchor, now);
  if (end === null || reset !== "monthly" || !isTrial) return end;
  const isTooSoon = end < anchor && end - startsAt < SHORTEST_MONTH_MS;
  return isTooSoon ? periodAt(reset, anchor, end).end : end;
}

export function newAllowance(reset: Reset, terms: AllowanceTerms, now: number): RunningAllowance {
  const start = Math.max(periodAt(reset, terms.anchor, now).start, Math.min(now, terms.startsAt ?? 0));
  return { terms, start, end: endAfter(reset, terms, now), spent: 0, recent: 0 };
}

/** The period that follows an allowance's, from `at`. What it left unspent rolls over. */
export function nextPeriod(reset: Reset, last: RunningAllowance, terms: AllowanceTerms, at: number): RunningAllowance {
  const { rolloverMax = 0, included } = last.terms;
  const unspent = included === UNLIMITED ? 0 : remainingOf(allowancePart(last));
  const [kept = 0] = rolloverParts(last).map(remainingOf);
  // What was spent of the rollover stays counted, so that a hold can still give its share back.
  const { spent = 0, recent = 0 } = last.rollover ?? {};
  const granted = spent + Math.min(rolloverMax, kept + unspent);
  return {
    terms,
    start: Math.max(at, last.start + 1),
    end: endAfter(reset, terms, at),
    spent: 0,
    recent: 0,
    ...(granted > 0 && { rollover: { granted, spent, recent } }),
    ...(last.restartedAt !== undefined && { restartedAt: last.restartedAt }),
  };
}

/** When the subscription began a new cycle, if these terms show that it did. A trial that is extended begins none. */
function restartTime(before: AllowanceTerms, after: AllowanceTerms, now: number): number | null {
  if (after.source !== "subscription" || (before.isTrial && after.isTrial)) return null;
  const hasNewAnchor = before.anchor !== after.anchor;
  const sharesInterval = before.intervals?.some((interval) => after.intervals?.includes(interval) ?? true) ?? true;
  if (!hasNewAnchor && sharesInterval && !before.isTrial) return null;
  if (!hasNewAnchor && !sharesInterval && before.billedFrom === after.billedFrom) return now;
  const hasAnchorPassed = after.anchor <= now;
  return hasAnchorPassed ? Math.max(after.anchor, after.billedFrom ?? 0) : now;
}

export type Renewal = { isRefilled: boolean; allowance: RunningAllowance };

/** An allowance under its giver's new terms. */
export function underTerms(reset: Reset, last: RunningAllowance, terms: AllowanceTerms, now: number): Renewal {
  const kept = { ...last, terms };
  // A gauge's period never ends, so its thresholds are announced once for each size.
  if (reset === null && terms.included !== last.terms.included) delete kept.alerted;
  const realigned = { ...kept, end: endAfter(reset, terms, now) };
  const restartAt = restartTime(last.terms, terms, now);
  if (restartAt === null)
    return { isRefilled: false, allowance: last.terms.anchor === terms.anchor ? kept : realigned };

  // As when a trial runs its course: the reset has already come.
  const hasResetSince = last.start >= restartAt && last.start > (terms.startsAt ?? 0);
  if (hasResetSince) return { isRefilled: false, allowance: realigned };
  const isTooSoon = last.restartedAt !== undefined && restartAt - last.restartedAt < SHORTEST_MONTH_MS;
  if (isTooSoon) return { isRefilled: false, allowance: kept };
  return { isRefilled: true, allowance: { ...nextPeriod(reset, last, terms, now), restartedAt: restartAt } };
}

/**
 * The allowance after its reset at `end`. A restart that came too soon leaves a short period, up to the new
 * anniversary, and the reset that ends it is that restart's refill.
 */
export function afterReset(reset: Reset, last: RunningAllowance, end: number): RunningAllowance {
  const next = nextPeriod(reset, last, last.terms, end);
  if (last.restartedAt === undefined) return next;
  const isAfterRestart = last.start - last.restartedAt >= SHORTEST_MONTH_MS;
  const wasShort = reset === "monthly" && end - last.start < SHORTEST_MONTH_MS;
  if (isAfterRestart && wasShort) return { ...next, restartedAt: end };
  return next;
}
