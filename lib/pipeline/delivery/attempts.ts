// How an attempt or a replay changes a delivery.
import { SECOND_MS } from "../../billing/common/time.ts";
import type { AttemptResult, Settings } from "../../engine/ports.ts";
import type { Delivery } from "./deliveries.ts";

/** Older attempts make way, so that replays cannot outgrow the item. */
const ATTEMPTS_KEPT = 50;

export function afterAttempt(
  { catalogue, timeScale }: Settings,
  delivery: Delivery,
  result: AttemptResult,
  startedAt: number,
  now: number,
): Delivery {
  const attempt = { at: startedAt, ...result, durationMs: now - startedAt, round: delivery.round };
  const tried = {
    ...delivery,
    tries: delivery.tries + 1,
    attempts: [...delivery.attempts, attempt].slice(-ATTEMPTS_KEPT),
  };
  if (result.error === null) return { ...tried, status: "delivered", dueAt: now };
  const delay = catalogue.retrySeconds[delivery.tries];
  if (delay === undefined) return { ...tried, status: "failed", dueAt: now };
  return { ...tried, status: "retrying", dueAt: now + Math.ceil((delay * SECOND_MS) / timeScale) };
}

export const inNewRound = (delivery: Delivery, now: number): Delivery => ({
  ...delivery,
  status: "pending",
  round: delivery.round + 1,
  tries: 0,
  dueAt: now,
});

export const skipped = (delivery: Delivery, now: number): Delivery => ({ ...delivery, status: "skipped", dueAt: now });
