import type Stripe from "stripe";
import { SECOND_MS } from "../billing/common/time.ts";
import type { Clock } from "./ports.ts";

const MARGIN_SECONDS = 1;

/**
 * Makes a request, and gives Stripe's time from before it. That is the answer's date less the time that it took, so it
 * does not matter how far our own clock is from Stripe's.
 */
export async function timed<Answer>(
  clock: Clock,
  request: () => Promise<Stripe.Response<Answer>>,
): Promise<[Answer, readAt: number]> {
  const askedAt = clock.now();
  const answer = await request();
  const answeredAt = Date.parse(answer.lastResponse.headers.date ?? "");
  if (Number.isNaN(answeredAt)) throw new Error("Stripe's answer has no Date header, so its age is unknown");
  return [answer, Math.floor((answeredAt - (clock.now() - askedAt)) / SECOND_MS) - MARGIN_SECONDS];
}
