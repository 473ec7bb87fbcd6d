import type { EntitlementDefinition } from "../catalogue/config.ts";
import { DAY_MS, SECOND_MS } from "../common/time.ts";

/** When a meter's allowance resets. */
export interface Cycle {
  reset: NonNullable<EntitlementDefinition["reset"]> | null;
  /** Stripe's time, in seconds, that monthly resets count from. Null means the UTC calendar. */
  anniversary: number | null;
}

/** A move of a customer's anniversary, at a time in epoch milliseconds. */
export interface AnniversaryMove {
  at: number;
  anniversary: Cycle["anniversary"];
}

/** A meter that lies unused for more moves than this may close its last period on another day. */
const MOVES_KEPT = 24;

/** Each time is later than the last, so that a meter can tell which moves it has seen. */
export function withMove(moves: readonly AnniversaryMove[], { at, anniversary }: AnniversaryMove): AnniversaryMove[] {
  return [...moves, { at: Math.max(at, (moves.at(-1)?.at ?? 0) + 1), anniversary }].slice(-MOVES_KEPT);
}

const FIRST_MONDAY_MS = 4 * DAY_MS;

function monthsAfter(anchor: Date, months: number): number {
  const [year, month] = [anchor.getUTCFullYear(), anchor.getUTCMonth() + months];
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(anchor.getUTCDate(), lastDay)) + (anchor.getTime() % DAY_MS);
}

/** The period that holds `now`, in epoch milliseconds. An allowance that never resets has no end. */
export function periodAt({ reset, anniversary }: Cycle, now: number): { start: number; end: number | null } {
  if (reset === null) return { start: 0, end: null };
  if (reset !== "monthly") {
    const length = reset === "daily" ? DAY_MS : 7 * DAY_MS;
    const start = now - ((now - FIRST_MONDAY_MS) % length);
    return { start, end: start + length };
  }
  const anchor = new Date((anniversary ?? 0) * SECOND_MS);
  const today = new Date(now);
  const months = (today.getUTCFullYear() - anchor.getUTCFullYear()) * 12 + today.getUTCMonth() - anchor.getUTCMonth();
  const elapsed = monthsAfter(anchor, months) <= now ? months : months - 1;
  return { start: monthsAfter(anchor, elapsed), end: monthsAfter(anchor, elapsed + 1) };
}
