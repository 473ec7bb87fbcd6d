// Starting a subscription, and billing it.
import type Stripe from "stripe";
import { DAY, given, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { collect, defaultPaymentMethod, finalize, issue } from "./collection.ts";
import { cardOf, declineOf, requireAttached } from "./customers.ts";
import { saveDraft, subscriptionDraft } from "./drafts.ts";
import { checkItems, costFrom, itemList, newItem, startedAt } from "./items.ts";
import type { Billable } from "./lines.ts";
import { chosenDiscounts, chosenTaxRates } from "./totals.ts";

export interface PricedItem {
  price: Stripe.Price;
  quantity?: number | undefined;
}

export type SubscriptionTerms = Omit<Stripe.SubscriptionCreateParams, "items">;

function trialEndOf({ trial_end, trial_period_days }: SubscriptionTerms, now: number): number | null {
  if (trial_period_days) return now + trial_period_days * DAY;
  if (typeof trial_end !== "number") return null;
  if (trial_end <= now) throw invalid("Invalid timestamp: must be in the future.", { param: "trial_end" });
  return trial_end;
}

/** It is not stored yet. */
export function newSubscription(state: State, terms: SubscriptionTerms, priced: PricedItem[]): Stripe.Subscription {
  if (!terms.customer) throw missingParam("customer");
  const customer = state.get("customer", terms.customer, "customer");
  const { collection_method = "charge_automatically", days_until_due, default_payment_method, description } = terms;
  if (collection_method === "send_invoice" && days_until_due === undefined) throw missingParam("days_until_due");
  requireAttached(state, default_payment_method, customer);
  const now = state.timeOf(customer);
  const trial_end = trialEndOf(terms, now);
  const { missing_payment_method = "create_invoice" } = terms.trial_settings?.end_behavior ?? {};
  const id = state.id("sub");
  const subscription: Stripe.Subscription = {
    id,
    object: "subscription",
    automatic_tax: { enabled: terms.automatic_tax?.enabled ?? false, disabled_reason: null, liability: null },
    billing_cycle_anchor: trial_end ?? terms.billing_cycle_anchor ?? now,
    billing_mode: { type: terms.billing_mode?.type ?? "flexible", flexible: null },
    billing_schedules: [],
    cancel_at_period_end: false,
    cancellation_details: nulls("comment feedback feedback_option reason"),
    collection_method,
    created: now,
    currency: priced[0]?.price.currency ?? "usd",
    customer: customer.id,
    default_tax_rates: chosenTaxRates(state, terms.default_tax_rates),
    discounts: chosenDiscounts(state, terms.discounts, customer),
    invoice_settings: { issuer: { type: "self" }, ...nulls("account_tax_ids custom_fields description footer") },
    items: itemList(id, []),
    livemode: false,
    metadata: mergeMetadata({}, terms.metadata),
    start_date: now,
    status: trial_end ? "trialing" : "active",
    test_clock: customer.test_clock ?? null,
    trial_end,
    trial_settings: { end_behavior: { missing_payment_method, billing_cycle_anchor: null } },
    trial_start: trial_end && now,
    ...nulls(
      "application application_fee_percent billing_cycle_anchor_config billing_thresholds cancel_at canceled_at",
      "customer_account days_until_due default_payment_method default_source description ended_at latest_invoice",
      "managed_payments next_pending_invoice_item_invoice on_behalf_of pause_collection payment_settings",
      "pending_invoice_item_interval pending_setup_intent pending_update schedule transfer_data",
    ),
    ...given({ days_until_due, default_payment_method, description }),
  };
  const items = priced.map(({ price, quantity }) => newItem(state, subscription, price, quantity));
  checkItems(subscription, items);
  subscription.items.data = items.map((item) => startedAt(subscription, item, now));
  return subscription;
}

/** A subscription's draft, which is not stored yet. */
export function draftFor(
  state: State,
  subscription: Stripe.Subscription,
  billables: readonly Billable[],
  billing_reason: Stripe.Invoice.BillingReason,
): Stripe.Invoice {
  const { collection_method, days_until_due, customer } = subscription;
  const due_date = collection_method === "send_invoice" ? state.timeOf(customer) + (days_until_due ?? 0) * DAY : null;
  return subscriptionDraft(state, subscription, billables, { billing_reason, due_date });
}

export function firstDraftOf(state: State, subscription: Stripe.Subscription): Stripe.Invoice {
  const periods = subscription.items.data.map((item) => costFrom(state, subscription, item, subscription.created));
  return draftFor(state, subscription, periods, "subscription_create");
}

export const isCharged = (draft: Stripe.Invoice): boolean =>
  draft.amount_due > 0 && draft.collection_method === "charge_automatically";

/** For `error_if_incomplete`, which must fail before anything is stored. */
export function requirePayable(state: State, subscription: Stripe.Subscription, draft: Stripe.Invoice): void {
  if (!isCharged(draft)) return;
  const method = subscription.default_payment_method ?? defaultPaymentMethod(state, draft);
  if (!method) throw invalid("This customer has no attached payment source or default payment method.");
  const decline = declineOf(cardOf(state, method), false);
  if (decline) throw decline;
}

/** Stores a new subscription and bills its first period. */
export function startSubscription(
  state: State,
  subscription: Stripe.Subscription,
  paymentBehavior: string = "allow_incomplete",
): Stripe.Subscription {
  const draft = firstDraftOf(state, subscription);
  const hasPaymentMethod = subscription.default_payment_method ?? defaultPaymentMethod(state, draft);
  const waitsForCustomer = paymentBehavior === "default_incomplete";
  if (paymentBehavior === "error_if_incomplete" || (!hasPaymentMethod && !waitsForCustomer))
    requirePayable(state, subscription, draft);
  const status = isCharged(draft) ? "incomplete" : subscription.status;
  state.add(Object.assign(subscription, { status, latest_invoice: draft.id }), "customer.subscription.created");
  saveDraft(state, draft);
  if (waitsForCustomer) finalize(state, Object.assign(draft, { auto_advance: false }));
  else issue(state, draft);
  return subscription;
}

/** As Checkout does it: the subscription is made once its first invoice is paid. */
export function startPaidSubscription(state: State, subscription: Stripe.Subscription): Stripe.Invoice {
  const invoice = finalize(state, saveDraft(state, firstDraftOf(state, subscription)));
  const paymentMethod = subscription.default_payment_method as string;
  if (invoice.status === "open") collect(state, invoice, { by: "customer", paymentMethod });
  state.add(Object.assign(subscription, { latest_invoice: invoice.id }), "customer.subscription.created");
  return invoice;
}
