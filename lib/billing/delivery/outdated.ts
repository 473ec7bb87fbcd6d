import { SECOND_MS } from "../common/time.ts";
import { dunningHolds, type NoticeLog, trialEndingId } from "../subscriptions/notices.ts";
import type { Notice, NoticeKind, SubscriptionSnapshot } from "../wire/wire.ts";

export interface NoticedSubscription {
  snapshot: SubscriptionSnapshot | null;
  notices: NoticeLog;
}

type Holds = (notice: Notice, subscription: SubscriptionSnapshot, log: NoticeLog, now: number) => boolean;

/** Whether the trial is still under way, and still ends when the notice was about. */
function trialEndingHolds(notice: Notice, { id, stripeStatus, trialEnd }: SubscriptionSnapshot, now: number): boolean {
  if (stripeStatus !== "trialing" || !trialEnd) return false;
  const endsAt = Date.parse(trialEnd);
  return endsAt > now && notice.id === trialEndingId(id, endsAt / SECOND_MS);
}

/** Null for a kind that tells of the past, and so always holds. */
const HOLDS: Record<NoticeKind, Holds | null> = {
  dunning: (notice, subscription, log) => dunningHolds(notice, log, subscription),
  trial_ending: (notice, subscription, _, now) => trialEndingHolds(notice, subscription, now),
  cancellation: null,
  receipt: null,
};

export const canBeOutdated = ({ kind }: Notice): boolean => HOLDS[kind] !== null;

export function isOutdated(notice: Notice, { snapshot, notices }: NoticedSubscription, now: number): boolean {
  const holds = HOLDS[notice.kind];
  if (!holds) return false;
  return !snapshot || !holds(notice, snapshot, notices, now);
}
