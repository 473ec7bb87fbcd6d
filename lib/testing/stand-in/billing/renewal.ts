// The end of a billing period, or of a schedule's phase.
import type Stripe from "stripe";
import { HOUR } from "../state/fields.ts";
import type { State } from "../state/state.ts";
import { discardPendingUpdate } from "./changes.ts";
import { finalize, voidInvoice } from "./collection.ts";
import { saveDraft } from "./drafts.ts";
import { changedItems, costFrom, itemList, periodEndOf, periodStartOf, startedAt } from "./items.ts";
import type { Billable } from "./lines.ts";
import { restartsCycle } from "./quote.ts";
import { applyPhase, boundsOf, itemChangesFor, releaseSchedule, settingsOf } from "./schedules.ts";
import { endSubscription, updateSubscription } from "./status.ts";
import { draftFor } from "./subscriptions.ts";
import { couponOf } from "./totals.ts";

type Phase = Stripe.SubscriptionSchedule.Phase;

export interface Renewal {
  next: Stripe.Subscription;
  billables: Billable[];
}

const phaseStartingAt = (state: State, subscription: Stripe.Subscription, time: number): Phase | undefined =>
  state.find("subscription_schedule", subscription.schedule)?.phases.find(({ start_date }) => start_date === time);

function inPhase(state: State, subscription: Stripe.Subscription, phase: Phase): Stripe.Subscription {
  const { start_date: start, trial_end } = phase;
  const held = subscription.items.data;
  const wanted = changedItems(state, subscription, itemChangesFor(subscription, phase));
  const restarts = phase.billing_cycle_anchor === "phase_start" || restartsCycle(subscription, wanted);
  const keepsPeriod = (item: Stripe.SubscriptionItem): boolean => !restarts && held.some(({ id }) => id === item.id);
  const items = wanted.map((item) => (keepsPeriod(item) ? item : { ...item, current_period_end: start }));
  return {
    ...subscription,
    ...settingsOf(subscription, phase),
    ...(restarts && { billing_cycle_anchor: start }),
    ...(trial_end && { status: "trialing", trial_start: start, trial_end, billing_cycle_anchor: trial_end }),
    items: itemList(subscription.id, items),
  };
}

/** A discount for once lasts until an invoice has used it. */
function isInForce(state: State, subscription: Stripe.Subscription, id: string, time: number): boolean {
  const { end } = state.get("discount", id);
  if (couponOf(state, id)?.duration !== "once") return end === null || end > time;
  const latest = state.find("invoice", subscription.latest_invoice);
  return !latest?.total_discount_amounts?.some(({ discount }) => discount === id);
}

/** The subscription as its next renewal will leave it, and what that bills. */
export function renewalOf(state: State, subscription: Stripe.Subscription, phases?: Phase[]): Renewal {
  const time = periodEndOf(subscription);
  const phase = phases
    ? phases.find(({ start_date }) => start_date === time)
    : phaseStartingAt(state, subscription, time);
  const terms = phase ? inPhase(state, subscription, phase) : subscription;
  const items = terms.items.data.map((item) => (item.current_period_end <= time ? startedAt(terms, item, time) : item));
  const next = {
    ...terms,
    discounts: terms.discounts.filter((id) => isInForce(state, subscription, id as string, time)),
    items: itemList(subscription.id, items),
    status: terms.status === "trialing" && (terms.trial_end ?? 0) <= time ? "active" : terms.status,
  };
  const renewed = items.filter((item) => item.current_period_start === time);
  return { next, billables: renewed.map((item) => costFrom(state, next, item, time)) };
}

/** What the end of a trial does instead of billing, when there is nothing to charge. */
function withoutPaymentMethod(state: State, subscription: Stripe.Subscription): string | undefined {
  const customer = state.get("customer", subscription.customer);
  const hasPaymentMethod = subscription.default_payment_method ?? customer.invoice_settings?.default_payment_method;
  if (subscription.status !== "trialing" || hasPaymentMethod) return undefined;
  return subscription.trial_settings?.end_behavior.missing_payment_method;
}

/** The invoice stays a draft for an hour. */
export function renew(state: State, subscription: Stripe.Subscription): void {
  const instead = withoutPaymentMethod(state, subscription);
  if (instead === "cancel") {
    endSubscription(state, subscription);
    return;
  }
  if (instead === "pause") {
    updateSubscription(state, subscription, { status: "paused" });
    state.emit("customer.subscription.paused", subscription);
    return;
  }
  const { next, billables } = renewalOf(state, subscription);
  const draft = draftFor(state, next, billables, "subscription_cycle");
  const paused = subscription.pause_collection;
  const advancing = { auto_advance: !paused, automatically_finalizes_at: paused ? null : draft.created + HOUR };
  saveDraft(state, Object.assign(draft, advancing, { period_start: periodStartOf(subscription) }));
  updateSubscription(state, subscription, { ...next, latest_invoice: draft.id });
  if (paused?.behavior === "void" && finalize(state, draft).status === "open") voidInvoice(state, draft);
}

export function endPhase(state: State, schedule: Stripe.SubscriptionSchedule): void {
  const subscription = state.get("subscription", schedule.subscription);
  const now = state.timeOf(schedule.customer);
  const phase = phaseStartingAt(state, subscription, now);
  if (phase) {
    discardPendingUpdate(state, subscription);
    state.change(schedule, { current_phase: boundsOf(phase) }, "subscription_schedule.updated");
    // A phase that starts with a period is applied by the renewal, with no proration.
    if (periodEndOf(subscription) !== now) applyPhase(state, schedule, phase, phase.proration_behavior);
  } else if (schedule.end_behavior === "release") {
    releaseSchedule(state, schedule);
  } else {
    const completed = { status: "completed", completed_at: now, current_phase: null };
    state.change(schedule, completed, "subscription_schedule.completed");
  }
}
