// What an invoice's fate does to its subscription, and how a subscription ends.
import type Stripe from "stripe";
import type { State } from "../state/state.ts";
import { pendingItems } from "./lines.ts";

export const hasEnded = ({ status }: Stripe.Subscription): boolean =>
  status === "canceled" || status === "incomplete_expired";

export const subscriptionOf = (state: State, invoice: Stripe.Invoice): Stripe.Subscription | undefined =>
  state.find("subscription", invoice.parent?.subscription_details?.subscription);

export const updateSubscription = (
  state: State,
  subscription: Stripe.Subscription,
  changes: Partial<Stripe.Subscription>,
): Stripe.Subscription => state.change(subscription, changes, "customer.subscription.updated");

/** Only a subscription's latest invoice decides its status. */
export function subscriptionDecidedBy(state: State, invoice: Stripe.Invoice): Stripe.Subscription | undefined {
  const subscription = subscriptionOf(state, invoice);
  return subscription?.latest_invoice === invoice.id && !hasEnded(subscription) ? subscription : undefined;
}

export function afterPayment(state: State, invoice: Stripe.Invoice): void {
  const subscription = subscriptionDecidedBy(state, invoice);
  if (!subscription) return;
  if (subscription.pending_update) {
    updateSubscription(state, subscription, { ...state.pendingChanges.get(subscription.id), pending_update: null });
    state.emit("customer.subscription.pending_update_applied", subscription);
  }
  if (["incomplete", "past_due", "unpaid"].includes(subscription.status))
    updateSubscription(state, subscription, { status: "active" });
}

export function afterFailure(state: State, invoice: Stripe.Invoice): void {
  const subscription = subscriptionDecidedBy(state, invoice);
  if (subscription?.status === "active" && !subscription.pending_update)
    updateSubscription(state, subscription, { status: "past_due" });
}

export function afterVoiding(state: State, invoice: Stripe.Invoice): void {
  const subscription = subscriptionDecidedBy(state, invoice);
  if (subscription?.pending_update) {
    updateSubscription(state, subscription, { pending_update: null });
    state.emit("customer.subscription.pending_update_expired", subscription);
  } else if (subscription?.status === "incomplete") {
    const ended_at = state.timeOf(subscription.customer);
    updateSubscription(state, subscription, { status: "incomplete_expired", ended_at });
  } else if (subscription?.status === "past_due") {
    updateSubscription(state, subscription, { status: "active" });
  }
}

export function cancellationDetails(
  { cancellation_details }: Stripe.Subscription,
  changes: Partial<Stripe.Subscription.CancellationDetails>,
): Stripe.Subscription.CancellationDetails {
  return { comment: null, feedback: null, feedback_option: null, reason: null, ...cancellation_details, ...changes };
}

export function dropPendingProrations(state: State, subscription: Stripe.Subscription): void {
  const prorations = pendingItems(state, subscription.customer, subscription).filter((item) => item.proration);
  for (const item of prorations) state.remove(item, "invoiceitem.deleted");
}

/** Its unpaid invoices stay as they are, and are no longer collected. */
export function endSubscription(
  state: State,
  subscription: Stripe.Subscription,
  details: Partial<Stripe.Subscription.CancellationDetails> = {},
): Stripe.Subscription {
  const now = state.timeOf(subscription.customer);
  const isAsScheduled = subscription.cancel_at === now;
  const unpaid = state.all("invoice").filter(({ status }) => status === "draft" || status === "open");
  for (const invoice of unpaid.filter((one) => subscriptionOf(state, one) === subscription)) {
    const stopped = { auto_advance: false, automatically_finalizes_at: null, next_payment_attempt: null };
    state.change(invoice, stopped, "invoice.updated");
  }
  const ended = {
    status: "canceled",
    ended_at: now,
    pending_update: null,
    cancellation_details: cancellationDetails(subscription, { reason: "cancellation_requested", ...details }),
    ...(!isAsScheduled && { canceled_at: now, cancel_at: null, cancel_at_period_end: false }),
  };
  state.change(subscription, ended, "customer.subscription.deleted");
  const schedule = state.find("subscription_schedule", subscription.schedule);
  const canceled = { status: "canceled", canceled_at: now, current_phase: null };
  if (schedule?.status === "active") state.change(schedule, canceled, "subscription_schedule.canceled");
  return subscription;
}
