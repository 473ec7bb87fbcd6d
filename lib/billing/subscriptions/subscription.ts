import { UNKNOWN_PRODUCT } from "../catalogue/catalogue.ts";
import { own } from "../common/collections.ts";
import { localId } from "../common/digest.ts";
import { isoFromSeconds } from "../common/time.ts";
import type { SubscriptionState } from "../facts/facts.ts";
import type { Change, SubscriptionSnapshot, SubscriptionStatus } from "../wire/wire.ts";

const STATUSES: Readonly<Record<string, SubscriptionStatus>> = {
  active: "active",
  trialing: "trialing",
  past_due: "past_due",
  canceled: "canceled",
  unpaid: "unpaid",
  incomplete: "incomplete",
  incomplete_expired: "canceled",
  paused: "unpaid",
};

export const isKnownStatus = (stripeStatus: string): boolean => Object.hasOwn(STATUSES, stripeStatus);

export const hasEnded = (stripeStatus: string): boolean => own(STATUSES, stripeStatus) === "canceled";

export const isGranting = (stripeStatus: string): boolean =>
  stripeStatus === "active" || stripeStatus === "trialing" || stripeStatus === "past_due";

export function subscriptionSnapshot(
  stripeId: string,
  state: SubscriptionState,
  customerId: string,
  planKey: string,
): SubscriptionSnapshot {
  const { cancelAt, periodEnd } = state;
  return {
    id: localId("sub", stripeId),
    customerId,
    stripeSubscriptionId: stripeId,
    planKey,
    // A status that Stripe adds later grants nothing, and raises attention.
    status: own(STATUSES, state.status) ?? "unpaid",
    stripeStatus: state.status,
    currentPeriodStart: isoFromSeconds(state.periodStart),
    currentPeriodEnd: isoFromSeconds(periodEnd),
    cancelAtPeriodEnd: state.cancelAtPeriodEnd || (cancelAt !== null && periodEnd !== null && cancelAt <= periodEnd),
    cancelsAt: isoFromSeconds(cancelAt ?? (state.cancelAtPeriodEnd ? periodEnd : null)),
    metadata: state.metadata,
  };
}

/** The events for a snapshot that has changed. */
export function subscriptionChanges(subscription: SubscriptionSnapshot): Change[] {
  const { id: subscriptionId, customerId, planKey: productKey, status } = subscription;
  const changes: Change[] = [{ type: "subscription.updated", data: { subscription } }];
  if (productKey !== UNKNOWN_PRODUCT && status !== "canceled") {
    changes.push({
      type: "entitlements.updated",
      data: { customerId, reason: "subscription.updated", subscriptionId, productKey },
    });
  }
  return changes;
}
