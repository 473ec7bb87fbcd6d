import type { EntitlementDefinition } from "../catalogue/config.ts";
import { DAY_MS } from "../common/time.ts";

export type Reset = NonNullable<EntitlementDefinition["reset"]> | null;

/** Format 1 noted each move of a customer's anniversary. `at` is in epoch milliseconds, and `anniversary` in seconds. */
export interface AnniversaryMove {
  at: number;
  anniversary: number | null;
}

/** The anchor whose anniversaries are the first of each month. */
export const CALENDAR = 0;

export const SHORTEST_MONTH_MS = 28 * DAY_MS;

const FIRST_MONDAY_MS = 4 * DAY_MS;

function monthsAfter(anchor: Date, months: number): number {
  const [year, month] = [anchor.getUTCFullYear(), anchor.getUTCMonth() + months];
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(anchor.getUTCDate(), lastDay)) + (anchor.getTime() % DAY_MS);
}

/** The period that holds `now`. Only months count from the anchor. All times are epoch milliseconds. */
export function periodAt(reset: Reset, anchorAt: number, now: number): { start: number; end: number | null } {
  if (reset === null) return { start: 0, end: null };
  if (reset !== "monthly") {
    const length = reset === "daily" ? DAY_MS : 7 * DAY_MS;
    const start = now - ((now - FIRST_MONDAY_MS) % length);
    return { start, end: start + length };
  }
  const anchor = new Date(anchorAt);
  const today = new Date(now);
  const months = (today.getUTCFullYear() - anchor.getUTCFullYear()) * 12 + today.getUTCMonth() - anchor.getUTCMonth();
  const elapsed = monthsAfter(anchor, months) <= now ? months : months - 1;
  return { start: monthsAfter(anchor, elapsed), end: monthsAfter(anchor, elapsed + 1) };
}

/** The first of some times, of which any may be absent. */
export function earliest(...times: (number | null | undefined)[]): number | null {
  const known = times.filter((time) => typeof time === "number");
  return known.length ? Math.min(...known) : null;
}
