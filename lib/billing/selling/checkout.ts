// Which checkouts a customer's subscriptions rule out.
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
import type { SubscriptionSnapshot } from "../wire/wire.ts";

export function isPlan(catalogue: Catalogue, key: string): boolean {
  const product = findProduct(catalogue, key);
  return product !== undefined && !product.addOn && product.pricing?.mode !== "one_time";
}

/** One that is unpaid or paused grants nothing, yet Stripe may bill it again, so it counts. */
export function holdsPlan(catalogue: Catalogue, { planKey, status, suspended }: SubscriptionSnapshot): boolean {
  const isRunning = status !== "canceled" && status !== "incomplete" && suspended !== "ended";
  return isRunning && isPlan(catalogue, planKey);
}

/** Whether Stripe's events have yet to tell how the subscription of a paid checkout stands. */
export const isStarting = (subscription: SubscriptionSnapshot | null): boolean =>
  subscription === null || subscription.status === "incomplete";
