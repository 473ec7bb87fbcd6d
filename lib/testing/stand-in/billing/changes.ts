// Updating, cancelling and resuming a subscription.
import type Stripe from "stripe";
import { given, HOUR, idOf, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, noSuch } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { finalize, issue, voidInvoice } from "./collection.ts";
import { requireAttached } from "./customers.ts";
import { saveDraft } from "./drafts.ts";
import { costFrom, creditFrom, itemList, periodEndOf, startedAt } from "./items.ts";
import { addInvoiceItem, pendingItems } from "./lines.ts";
import { type Quote, quote } from "./quote.ts";
import {
  afterFailure,
  cancellationDetails,
  dropPendingProrations,
  endSubscription,
  hasEnded,
  updateSubscription,
} from "./status.ts";
import { draftFor, isCharged, requirePayable } from "./subscriptions.ts";
import { chosenDiscounts, chosenTaxRates } from "./totals.ts";

type Changes = Partial<Stripe.Subscription>;
type Params = Stripe.SubscriptionUpdateParams;

export const PENDING_SECONDS = 23 * HOUR;

const PENDING_UPDATE_PARAMS: readonly string[] = [
  "billing_cycle_anchor",
  "cancel_at_period_end",
  "discounts",
  "items",
  "metadata",
  "payment_behavior",
  "proration_behavior",
  "proration_date",
  "trial_end",
] satisfies (keyof Params)[];

function checkUpdate(subscription: Stripe.Subscription, params: Params): void {
  const names = Object.keys(params);
  if (hasEnded(subscription) && names.some((name) => name !== "metadata" && name !== "cancellation_details"))
    throw invalid("A canceled subscription can only update its cancellation_details and metadata.");
  if (subscription.status === "incomplete" && params.items)
    throw invalid("You cannot update a subscription in `incomplete` status in a way that results in a new invoice.");
  if (params.cancel_at !== undefined && params.cancel_at_period_end !== undefined)
    throw invalid("You may only specify one of these parameters: cancel_at, cancel_at_period_end.");
  if (subscription.schedule && (params.cancel_at ?? params.cancel_at_period_end) !== undefined)
    throw invalid(
      `The subscription is managed by the subscription schedule \`${idOf(subscription.schedule)}\`, so its cancellation cannot be updated directly.`,
    );
  if (params.payment_behavior !== "pending_if_incomplete") return;
  const param = names.find((name) => !PENDING_UPDATE_PARAMS.includes(name));
  if (param) throw invalid(`\`${param}\` is not supported with \`pending_if_incomplete\`.`, { param });
  if (subscription.collection_method !== "charge_automatically")
    throw invalid("`pending_if_incomplete` needs a `collection_method` of `charge_automatically`.");
}

function cancellationChanges(state: State, next: Stripe.Subscription, params: Params): Changes {
  const { cancel_at: wanted, cancel_at_period_end = false } = params;
  if (wanted === undefined && params.cancel_at_period_end === undefined)
    return next.cancel_at_period_end && !hasEnded(next) ? { cancel_at: periodEndOf(next) } : {};
  const latestEnd = Math.max(...next.items.data.map((item) => item.current_period_end));
  const named = wanted === "max_period_end" ? latestEnd : periodEndOf(next);
  const cancel_at = typeof wanted === "number" ? wanted : wanted || cancel_at_period_end ? named : null;
  const now = state.timeOf(next.customer);
  if (cancel_at !== null && cancel_at <= now) throw invalid("Invalid timestamp: must be in the future.");
  if (cancel_at === next.cancel_at && cancel_at_period_end === next.cancel_at_period_end) return {};
  const cancellation_details = cancellationDetails(next, { reason: cancel_at ? "cancellation_requested" : null });
  return { cancel_at, cancel_at_period_end, canceled_at: cancel_at && now, cancellation_details };
}

function settingChanges(state: State, subscription: Stripe.Subscription, params: Params): Changes {
  const { collection_method, days_until_due, default_payment_method, description } = params;
  const { automatic_tax, cancellation_details, default_tax_rates, discounts, pause_collection: pause } = params;
  requireAttached(state, default_payment_method, subscription.customer);
  return given({
    collection_method,
    days_until_due,
    default_payment_method,
    description,
    metadata: mergeMetadata(subscription.metadata, params.metadata),
    automatic_tax: automatic_tax && { ...subscription.automatic_tax, enabled: automatic_tax.enabled },
    cancellation_details: cancellation_details && cancellationDetails(subscription, given(cancellation_details)),
    default_tax_rates: default_tax_rates === undefined ? undefined : chosenTaxRates(state, default_tax_rates),
    discounts: discounts === undefined ? undefined : chosenDiscounts(state, discounts, subscription.customer),
    pause_collection: pause && { resumes_at: null, ...pause },
  });
}

/** Voiding its invoice is what discards a pending update. */
export function discardPendingUpdate(state: State, subscription: Stripe.Subscription): void {
  if (subscription.pending_update) voidInvoice(state, state.get("invoice", subscription.latest_invoice));
}

/** Applies the changes if the invoice is paid at once, and otherwise leaves them pending. */
function billFirst(state: State, subscription: Stripe.Subscription, changes: Changes, draft: Stripe.Invoice): void {
  issue(state, saveDraft(state, Object.assign(draft, { auto_advance: false })));
  if (draft.status === "paid") {
    updateSubscription(state, subscription, { ...changes, latest_invoice: draft.id });
    return;
  }
  const lapsesAt = state.timeOf(subscription.customer) + PENDING_SECONDS;
  const pending_update = {
    billing_cycle_anchor: changes.billing_cycle_anchor ?? null,
    expires_at: subscription.status === "paused" ? lapsesAt : Math.min(lapsesAt, periodEndOf(subscription)),
    subscription_items: changes.items?.data ?? null,
    trial_end: changes.trial_end ?? null,
    ...nulls("cancel_at_period_end discount discounts metadata trial_from_plan"),
  };
  state.pendingChanges.set(subscription.id, changes);
  updateSubscription(state, subscription, { pending_update, latest_invoice: draft.id });
}

export function applyQuote(
  state: State,
  subscription: Stripe.Subscription,
  { changes, billables, isInvoicedNow }: Quote,
  paymentBehavior: string = "allow_incomplete",
): void {
  if (!isInvoicedNow) {
    for (const billable of billables) addInvoiceItem(state, subscription.customer, billable);
    updateSubscription(state, subscription, changes);
    return;
  }
  const next = { ...subscription, ...changes };
  const draft = draftFor(state, next, billables, "subscription_update");
  if (paymentBehavior === "error_if_incomplete") requirePayable(state, next, draft);
  if (paymentBehavior === "pending_if_incomplete" && isCharged(draft)) {
    billFirst(state, subscription, changes, draft);
    return;
  }
  updateSubscription(state, subscription, { ...changes, latest_invoice: draft.id });
  saveDraft(state, draft);
  if (paymentBehavior !== "default_incomplete") issue(state, draft);
  else if (finalize(state, draft).status === "open") afterFailure(state, draft);
}

export function changeSubscription(state: State, subscription: Stripe.Subscription, params: Params): void {
  checkUpdate(subscription, params);
  const quoted = quote(state, subscription, params);
  const changesBilling = params.items ?? params.billing_cycle_anchor ?? params.trial_end;
  const changes = { ...(changesBilling && quoted.changes), ...settingChanges(state, subscription, params) };
  Object.assign(changes, cancellationChanges(state, { ...subscription, ...changes }, params));
  if (changesBilling) discardPendingUpdate(state, subscription);
  applyQuote(state, subscription, { ...quoted, changes }, params.payment_behavior);
}

/** Bills what is pending when a subscription ends. */
export function billRemainder(state: State, subscription: Stripe.Subscription): void {
  if (!pendingItems(state, subscription.customer, subscription).length) return;
  issue(state, saveDraft(state, draftFor(state, subscription, [], "subscription_update")));
}

export function cancelSubscription(
  state: State,
  subscription: Stripe.Subscription,
  { prorate, invoice_now, cancellation_details = {} }: Stripe.SubscriptionCancelParams,
): Stripe.Subscription {
  if (hasEnded(subscription)) throw noSuch("subscription", subscription.id);
  discardPendingUpdate(state, subscription);
  const now = state.timeOf(subscription.customer);
  const unused = prorate ? subscription.items.data.map((item) => creditFrom(state, subscription, item, now)) : [];
  for (const credit of unused.filter(({ amount }) => amount)) addInvoiceItem(state, subscription.customer, credit);
  if (!prorate && !invoice_now) dropPendingProrations(state, subscription);
  endSubscription(state, subscription, given(cancellation_details));
  if (invoice_now) billRemainder(state, subscription);
  return subscription;
}

/** Starts a new billing cycle for a subscription that its trial's end paused. */
export function resumeSubscription(state: State, subscription: Stripe.Subscription): Stripe.Subscription {
  if (subscription.status !== "paused") throw invalid("You can only resume a subscription if it is `paused`.");
  const now = state.timeOf(subscription.customer);
  const anchored = { ...subscription, billing_cycle_anchor: now };
  const items = subscription.items.data.map((item) => startedAt(anchored, item, now));
  const changes = { status: "active", billing_cycle_anchor: now, items: itemList(subscription.id, items) };
  const billables = items.map((item) => costFrom(state, anchored, item, now));
  applyQuote(state, subscription, { changes, billables, isInvoicedNow: true }, "pending_if_incomplete");
  if (!subscription.pending_update) state.emit("customer.subscription.resumed", subscription);
  return subscription;
}
