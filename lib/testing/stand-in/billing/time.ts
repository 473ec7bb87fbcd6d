// What Stripe does by itself as time passes.
import type Stripe from "stripe";
import { DAY, HOUR } from "../state/fields.ts";
import type { ApiObject, Reference, State } from "../state/state.ts";
import { billRemainder, discardPendingUpdate, PENDING_SECONDS } from "./changes.ts";
import { expireSession } from "./checkout.ts";
import { collect, issue, voidInvoice } from "./collection.ts";
import { cardOf } from "./customers.ts";
import { periodEndOf } from "./items.ts";
import { failRefund } from "./payments.ts";
import { endPhase, renew } from "./renewal.ts";
import { afterFailure, endSubscription, hasEnded, subscriptionDecidedBy, updateSubscription } from "./status.ts";

/** When something happens, if it will, and the work. Of two at one time, the first in a list comes first. */
type Timer = [at: number | null | undefined, run: () => unknown];

function subscriptionTimers(state: State, subscription: Stripe.Subscription): Timer[] {
  const { id, status, created, trial_end, pending_update, pause_collection, cancel_at } = subscription;
  if (hasEnded(subscription)) return [];
  if (status === "incomplete") {
    const first = state.find("invoice", subscription.latest_invoice);
    return first?.status === "open" ? [[created + PENDING_SECONDS, () => voidInvoice(state, first)]] : [];
  }
  const schedule = state.find("subscription_schedule", subscription.schedule);
  const unannouncedEnd = status === "trialing" && state.announcedTrialEnds.get(id) !== trial_end ? trial_end : null;
  const announceTrialEnd = (): void => {
    state.announcedTrialEnds.set(id, trial_end as number);
    state.emit("customer.subscription.trial_will_end", subscription);
  };
  return [
    [unannouncedEnd && unannouncedEnd - 3 * DAY, announceTrialEnd],
    [pending_update?.expires_at, () => discardPendingUpdate(state, subscription)],
    [pause_collection?.resumes_at, () => updateSubscription(state, subscription, { pause_collection: null })],
    [schedule?.current_phase?.end_date, () => endPhase(state, schedule as Stripe.SubscriptionSchedule)],
    [cancel_at, () => billRemainder(state, endSubscription(state, subscription))],
    [status === "paused" ? null : periodEndOf(subscription), () => renew(state, subscription)],
  ];
}

function invoiceTimers(state: State, invoice: Stripe.Invoice): Timer[] {
  if (invoice.status === "draft") return [[invoice.automatically_finalizes_at, () => issue(state, invoice)]];
  if (invoice.status !== "open") return [];
  const canFallOverdue = subscriptionDecidedBy(state, invoice)?.status === "active";
  return [
    [invoice.next_payment_attempt, () => collect(state, invoice, { by: "stripe" })],
    [canFallOverdue ? invoice.due_date : null, () => afterFailure(state, invoice)],
  ];
}

function refundTimers(state: State, refund: Stripe.Refund): Timer[] {
  const at = refund.created + HOUR;
  if (refund.status === "pending") return [[at, () => state.change(refund, { status: "succeeded" }, "refund.updated")]];
  const willFail = refund.status === "succeeded" && cardOf(state, refund.payment_method) === "pm_card_refundFail";
  return willFail ? [[at, () => failRefund(state, refund)]] : [];
}

function timersOf(state: State, object: ApiObject): [customer: Reference | null, timers: Timer[]] {
  switch (object.object) {
    case "subscription":
      return [object.customer, subscriptionTimers(state, object)];
    case "invoice":
      return [object.customer, invoiceTimers(state, object)];
    case "refund":
      return [null, refundTimers(state, object)];
    case "checkout.session":
      return [null, object.status === "open" ? [[object.expires_at, () => expireSession(state, object)]] : []];
    default:
      return [null, []];
  }
}

function firstTimer(state: State, clock?: Stripe.TestHelpers.TestClock): { at: number; run: Timer[1] } | undefined {
  let first: { at: number; run: Timer[1] } | undefined;
  for (const object of state.watched) {
    const [customer, timers] = timersOf(state, object);
    if (!timers.length) state.watched.delete(object);
    if (state.testClockOf(customer) !== clock) continue;
    for (const [at, run] of timers) if (at && (!first || at < first.at)) first = { at, run };
  }
  return first;
}

/** Moves Stripe's clock, or a test clock, and does on the way what falls due, each at its own time. */
export function runUntil(state: State, time: number, clock?: Stripe.TestHelpers.TestClock): void {
  for (let timer = firstTimer(state, clock); timer && timer.at <= time; timer = firstTimer(state, clock)) {
    if (clock) clock.frozen_time = Math.max(clock.frozen_time, timer.at);
    else state.now = Math.max(state.now, timer.at);
    timer.run();
  }
  if (clock) clock.frozen_time = time;
  else state.now = time;
}
