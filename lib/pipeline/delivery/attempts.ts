// How an attempt or a replay changes a delivery.
import { nextHealingEnd, retryDelayMs } from "../../billing/delivery/retries.ts";
import type { Settings } from "../../engine/ports.ts";
import type { AttemptRecord, Delivery } from "./deliveries.ts";

/** The attempts in between make way, so that replays and healing cannot outgrow the item. */
const FIRST_ATTEMPTS_KEPT = 5;
const LAST_ATTEMPTS_KEPT = 45;

function abridged(attempts: AttemptRecord[]): AttemptRecord[] {
  const later = attempts.slice(FIRST_ATTEMPTS_KEPT);
  return [...attempts.slice(0, FIRST_ATTEMPTS_KEPT), ...later.slice(-LAST_ATTEMPTS_KEPT)];
}

export function afterAttempt({ catalogue, timeScale }: Settings, delivery: Delivery, attempt: AttemptRecord): Delivery {
  const endedAt = attempt.at + attempt.durationMs;
  const tried = { ...delivery, tries: delivery.tries + 1, attempts: abridged([...delivery.attempts, attempt]) };
  if (attempt.error === null) return { ...tried, status: "delivered", dueAt: endedAt };
  const delayMs = retryDelayMs(catalogue.retrySeconds, tried);
  if (delayMs === null) return { ...tried, status: "failed", dueAt: endedAt };
  return { ...tried, status: "retrying", dueAt: endedAt + Math.ceil(delayMs / timeScale) };
}

export function inNewRound(delivery: Delivery, now: number): Delivery {
  const { healUntil: _, ...rest } = delivery;
  return { ...rest, status: "pending", round: delivery.round + 1, tries: 0, dueAt: now };
}

export const inHealingRound = (failed: Delivery, healedAt: number | null, now: number): Delivery => ({
  ...inNewRound(failed, now),
  healUntil: nextHealingEnd(failed, healedAt),
});

export const skipped = (delivery: Delivery, now: number): Delivery => ({ ...delivery, status: "skipped", dueAt: now });
