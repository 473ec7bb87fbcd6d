// When a customer should hear from the business. Notices follow the state, so a late event causes none.

import { localId } from "../common/digest.ts";
import { SECOND_MS } from "../common/time.ts";
import { type FactOf, type SubscriptionState, wasRead } from "../facts/facts.ts";
import { type History, latest, latestAt } from "../facts/history.ts";
import type { InvoiceSnapshot, Notice, SubscriptionSnapshot } from "../wire/wire.ts";
import { isGranting, trialEndOf } from "./status.ts";

type Arrears = "past_due" | "unpaid";

export interface NoticeLog {
  /** Stripe's time of the latest entry into each status. */
  entered: Partial<Record<Arrears, number>>;
  /** Stripe's time of the state on which the last dunning notice was based. */
  dunned: Partial<Record<Arrears, number>>;
  ran: boolean;
  cancellationNoticed: boolean;
  hadTrial?: true;
  wasActive?: true;
  /** The latest ends of its trial of which Stripe has warned, and those of them that have had their notice. */
  trialEndsWarned?: number[];
  trialEndsNoticed?: number[];
}

export const NO_NOTICES: NoticeLog = { entered: {}, dunned: {}, ran: false, cancellationNoticed: false };

/** One that is never paid expires after 23 hours. So this tells of a subscription that is older than billhook. */
const SURELY_RAN_SECONDS = 2 * 24 * 3600;

const TRIAL_ENDS_KEPT = 8;

const withTrialEnd = (known: number[] | undefined, trialEnd: number): number[] =>
  [...new Set([...(known ?? []), trialEnd])].sort((a, b) => b - a).slice(0, TRIAL_ENDS_KEPT);

const isInArrears = (stripeStatus: string): stripeStatus is Arrears =>
  stripeStatus === "past_due" || stripeStatus === "unpaid";

const hasRun = (status: string): boolean => isGranting(status) || status === "unpaid" || status === "paused";

/** Notes what an event shows of a subscription's past, whether or not it is the latest. */
export function noteEvidence(
  log: NoticeLog,
  { observation: { at, state, before }, warnsOfTrialEnd }: FactOf<"subscription">,
  statusKnown: string | undefined,
): NoticeLog {
  const { status, created } = state;
  // A read of Stripe's API does not say what came before, so it is compared with what was known.
  const earlier = wasRead(at) ? statusKnown : typeof before === "object" ? before?.status : undefined;
  const wasCanceledLate = status === "canceled" && before === null && !wasRead(at) && at - created > SURELY_RAN_SECONDS;
  const ran = log.ran || hasRun(status) || (earlier !== undefined && hasRun(earlier)) || wasCanceledLate;
  const entered =
    isInArrears(status) && earlier !== undefined && earlier !== status
      ? { ...log.entered, [status]: Math.max(at, log.entered[status] ?? 0) }
      : log.entered;
  const trialEnd = trialEndOf(state);
  return {
    ...log,
    ran,
    entered,
    ...((trialEnd !== null || earlier === "trialing") && { hadTrial: true }),
    ...((status === "active" || earlier === "active") && { wasActive: true }),
    ...(warnsOfTrialEnd && trialEnd !== null && { trialEndsWarned: withTrialEnd(log.trialEndsWarned, trialEnd) }),
  };
}

const noticeId = (subscriptionId: string, occasion: string): string => localId("ntc", `${subscriptionId} ${occasion}`);

const trialOccasion = (trialEnd: number): string => `trial ${trialEnd}`;

export const trialEndingId = (subscriptionId: string, trialEnd: number): string =>
  noticeId(subscriptionId, trialOccasion(trialEnd));

/** Whether the subscription is still in arrears, and has had no later dunning notice. */
export function dunningHolds(
  notice: Notice,
  { dunned }: NoticeLog,
  { id, stripeStatus }: SubscriptionSnapshot,
): boolean {
  const latestAt = Math.max(...Object.values(dunned));
  const latest = Object.entries(dunned).flatMap(([status, at]) =>
    at === latestAt ? noticeId(id, `${status} ${at}`) : [],
  );
  return isInArrears(stripeStatus) && (!latest.length || latest.includes(notice.id));
}

/** A trial that lapses is not thanked as a subscriber. Stripe makes one active even before its first payment fails. */
function wasSubscriber(
  { ran, hadTrial, wasActive, entered }: NoticeLog,
  state: SubscriptionState,
  hasPaid: boolean,
): boolean {
  if (!hadTrial) return ran;
  const { endedAt, trialEnd, endedUnpaid } = state;
  const endedWithTrial = endedAt !== undefined && trialEnd !== undefined && endedAt - trialEnd < SURELY_RAN_SECONDS;
  const fellBehind = endedUnpaid || Object.keys(entered).length > 0;
  return hasPaid || (wasActive === true && !endedWithTrial && !fellBehind);
}

export interface NoticeOccasion {
  history: History<SubscriptionState>;
  /** It has a paid invoice for more than zero. */
  hasPaid: boolean;
  now: number;
}

/** The notice that a subscription is due, if any, and the log with that notice in it. */
export function dueNotice(
  log: NoticeLog,
  subscription: SubscriptionSnapshot,
  { history, hasPaid, now }: NoticeOccasion,
): [Notice, NoticeLog] | null {
  const state = latest(history);
  const at = latestAt(history);
  const { id: subscriptionId, customerId, stripeStatus: status } = subscription;
  const notice = (kind: Notice["kind"], occasion: string): Notice => ({
    id: noticeId(subscriptionId, occasion),
    kind,
    customerId,
    subscriptionId,
    invoiceId: null,
  });
  if (status === "canceled" && wasSubscriber(log, state, hasPaid) && !log.cancellationNoticed) {
    return [notice("cancellation", status), { ...log, cancellationNoticed: true }];
  }
  if (isInArrears(status) && (log.entered[status] ?? 0) > (log.dunned[status] ?? -1)) {
    return [notice("dunning", `${status} ${at}`), { ...log, dunned: { ...log.dunned, [status]: at } }];
  }
  const trialEnd = Date.parse(subscription.trialEnd ?? "") / SECOND_MS;
  // On a test clock, a trial that has not ended is still ahead, whatever our own clock says.
  const isAhead = state.onTestClock || trialEnd * SECOND_MS > now;
  const isTrialEnding = status === "trialing" && isAhead && log.trialEndsWarned?.includes(trialEnd);
  if (isTrialEnding && !log.trialEndsNoticed?.includes(trialEnd)) {
    const trialEndsNoticed = withTrialEnd(log.trialEndsNoticed, trialEnd);
    return [notice("trial_ending", trialOccasion(trialEnd)), { ...log, trialEndsNoticed }];
  }
  return null;
}

export function receiptNotice({ id, customerId, subscriptionId }: InvoiceSnapshot): Notice {
  return { id: localId("ntc", id), kind: "receipt", customerId, subscriptionId, invoiceId: id };
}
