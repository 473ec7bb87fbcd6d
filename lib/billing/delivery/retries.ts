// When one delivery is tried again: by the retry schedule, and after that by healing.
import { DAY_MS, SECOND_MS } from "../common/time.ts";

/** Long enough for two outages of three days in a row, and short of a week. */
const HEAL_FOR_MS = 6.5 * DAY_MS;
/** While a backlog is getting through, what is left of it can outlast one more outage. */
const RELAPSE_MS = 3.5 * DAY_MS;

export interface Round {
  /** Attempts in this round. */
  tries: number;
  /** When the next attempt is due, or when the delivery ended. */
  dueAt: number;
  /** Set in a round that healing began, which is one attempt. After this time it begins no other. */
  healUntil?: number | undefined;
}

/** The wait after a failed attempt, which `tries` counts. Null when the round is over. */
export function retryDelayMs(retrySeconds: readonly number[], { tries, healUntil }: Round): number | null {
  const seconds = healUntil === undefined ? retrySeconds[tries - 1] : undefined;
  return seconds === undefined ? null : seconds * SECOND_MS;
}

const healingEnd = ({ dueAt, healUntil }: Round): number => healUntil ?? dueAt + HEAL_FOR_MS;

/** Whether a failed delivery is still tried again by itself. */
export const canHeal = (failed: Round, now: number): boolean => now < healingEnd(failed);

/** `healedAt` is when healing last got another of the receiver's deliveries through. */
export const nextHealingEnd = (failed: Round, healedAt: number | null): number =>
  Math.max(healingEnd(failed), (healedAt ?? 0) + RELAPSE_MS);
