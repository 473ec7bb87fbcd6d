// When an allowance starts full: at its first sight, at each reset, and when its subscription restarts its cycle.
import { DAY_MS, MINUTE_MS } from "../common/time.ts";
import { allowancePart, type RunningAllowance, remainingOf, rolloverParts } from "./meter.ts";
import { periodAt, type Reset, SHORTEST_MONTH_MS } from "./periods.ts";
import { type AllowanceTerms, nameOfGiver, UNLIMITED } from "./terms.ts";

/** By how much a month of 31 days can outlast a calendar month. */
const MONTH_SLACK_MS = 3 * DAY_MS;

const CLOCK_SKEW_MS = 5 * MINUTE_MS;

/** Stripe's clock can be ahead of ours, and a period that Stripe says has begun has begun. */
function stripeTime({ startsAt = 0, billedFrom = 0, anchor, isTrial }: AllowanceTerms, now: number): number {
  const beginnings = [startsAt, billedFrom, isTrial ? 0 : anchor];
  return Math.max(now, ...beginnings.filter((time) => time <= now + CLOCK_SKEW_MS));
}

export function endAfter(reset: Reset, terms: AllowanceTerms, now: number): number | null {
  const { source, anchor, startsAt = 0, endsAt = 0, isTrial } = terms;
  const { end } = periodAt(reset, anchor, stripeTime(terms, now));
  if (end === null || reset !== "monthly") return end;
  // A free month of 30 days is one allowance, in February too.
  if (source === "grant" && end < endsAt && endsAt - end <= MONTH_SLACK_MS) return endsAt;
  if (!isTrial) return end;
  // A trial's anchor is its end, so the first anniversary may come within days. That one resets nothing.
  const isTooSoon = end < anchor && end - startsAt < SHORTEST_MONTH_MS;
  return isTooSoon ? periodAt(reset, anchor, end).end : end;
}

export function newAllowance(reset: Reset, terms: AllowanceTerms, now: number): RunningAllowance {
  const period = periodAt(reset, terms.anchor, stripeTime(terms, now));
  const start = Math.min(now, Math.max(period.start, terms.startsAt ?? 0));
  return { terms, start, end: endAfter(reset, terms, now), spent: 0 };
}

/** The period that follows an allowance's, from `at`. What it left unspent rolls over. */
function nextPeriod(reset: Reset, last: RunningAllowance, terms: AllowanceTerms, at: number): RunningAllowance {
  const { rolloverMax = 0, included } = last.terms;
  const unspent = included === UNLIMITED ? 0 : remainingOf(allowancePart(last));
  const [kept = 0] = rolloverParts(last).map(remainingOf);
  // What was spent of the rollover stays counted, so that a hold can still give its share back.
  const { spent = 0 } = last.rollover ?? {};
  const granted = spent + Math.min(rolloverMax, kept + unspent);
  return {
    terms,
    start: Math.max(at, last.start + 1),
    end: endAfter(reset, terms, at),
    spent: 0,
    ...(granted > 0 && { rollover: { granted, spent } }),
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
  const { anchor, billedFrom = 0 } = after;
  if (anchor <= now) return Math.max(anchor, billedFrom);
  // A trial's anchor is its end, so only its period says when it began.
  return billedFrom > (before.billedFrom ?? billedFrom) ? Math.min(billedFrom, now) : now;
}

/** A test clock's time is not ours, so Stripe's word that a new period has begun is the only sign of it. */
function isRenewedOnTestClock(last: RunningAllowance, { onTestClock, billedFrom = 0 }: AllowanceTerms): boolean {
  return onTestClock === true && billedFrom > (last.terms.billedFrom ?? billedFrom) && billedFrom !== last.start;
}

export type Renewal = { isRefilled: boolean; allowance: RunningAllowance };

/** What carries over to new terms within a period. */
function keptUnder(reset: Reset, last: RunningAllowance, terms: AllowanceTerms): RunningAllowance {
  const kept = { ...last, terms };
  // A gauge's period never ends, so its thresholds are announced once for each size.
  if (reset === null && terms.included !== last.terms.included) delete kept.alerted;
  return kept;
}

/** An allowance under new terms. A contract's may have passed to another giver. */
export function underTerms(reset: Reset, last: RunningAllowance, terms: AllowanceTerms, now: number): Renewal {
  const kept = keptUnder(reset, last, terms);
  const { keptAnchor = last.terms.anchor, ...unanchored } = kept;
  const realigned = { ...unanchored, end: endAfter(reset, terms, now) };
  // Moving to the new anniversary would bring a reset early, or postpone one.
  const onOldCycle = { isRefilled: false, allowance: { ...kept, keptAnchor } };
  if (nameOfGiver(last.terms) !== nameOfGiver(terms)) return onOldCycle;
  const keepsAnchor = last.terms.anchor === terms.anchor;
  const stripeNow = stripeTime(terms, now);
  if (isRenewedOnTestClock(last, terms))
    return { isRefilled: true, allowance: nextPeriod(reset, last, terms, stripeNow) };
  const restartAt = restartTime(last.terms, terms, stripeNow);
  if (restartAt === null) return { isRefilled: false, allowance: keepsAnchor ? kept : realigned };

  // As when a trial runs its course: the reset has already come.
  const hasResetSince = last.start >= restartAt && last.start > (terms.startsAt ?? 0);
  if (hasResetSince) return { isRefilled: false, allowance: realigned };
  // A refill that was due anyway is no restart. Ending a trial early always moves the anchor.
  const refilled = nextPeriod(reset, last, terms, stripeNow);
  const hasTrialRunOut = last.terms.isTrial && keepsAnchor && last.keptAnchor === undefined;
  const isResetDue = last.end !== null && last.end <= stripeNow;
  if (hasTrialRunOut || isResetDue) return { isRefilled: true, allowance: refilled };
  const isTooSoon = last.restartedAt !== undefined && restartAt - last.restartedAt < SHORTEST_MONTH_MS;
  if (isTooSoon) return onOldCycle;
  return { isRefilled: true, allowance: { ...refilled, restartedAt: restartAt } };
}

/** The allowance after its reset at `end`. */
export function afterReset(reset: Reset, last: RunningAllowance, end: number): RunningAllowance {
  const { terms, keptAnchor } = last;
  const next = nextPeriod(reset, last, terms, end);
  return keptAnchor === undefined ? next : { ...next, keptAnchor, end: periodAt(reset, keptAnchor, end).end };
}
