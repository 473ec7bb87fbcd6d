// What Stripe's statuses mean.
import { own } from "../common/collections.ts";
import type { SubscriptionState } from "../facts/facts.ts";
import type { SubscriptionStatus } from "../wire/wire.ts";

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

/** A status that Stripe adds later grants nothing, and raises attention. */
export const statusOf = (stripeStatus: string): SubscriptionStatus => own(STATUSES, stripeStatus) ?? "unpaid";

export const cancelsAt = ({ cancelAt, cancelAtPeriodEnd, periodEnd }: SubscriptionState): number | null =>
  cancelAt ?? (cancelAtPeriodEnd ? periodEnd : null);

/** Format 1 did not keep it, but a trial ends with its period. */
export const trialEndOf = ({ trialEnd, status, periodEnd }: SubscriptionState): number | null =>
  trialEnd ?? (status === "trialing" ? periodEnd : null);
