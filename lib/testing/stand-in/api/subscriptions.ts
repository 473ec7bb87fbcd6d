import type Stripe from "stripe";
import { chosenPrice } from "../billing/catalogue.ts";
import { cancelSubscription, changeSubscription, resumeSubscription } from "../billing/changes.ts";
import * as schedules from "../billing/schedules.ts";
import { hasEnded } from "../billing/status.ts";
import { newSubscription, startSubscription } from "../billing/subscriptions.ts";
import type { State } from "../state/state.ts";
import * as common from "./common-params.ts";
import { type Endpoint, endpoint, listing, retrieval } from "./endpoint.ts";
import { count, fields, flag, integerIn, list, metadata, oneOf, or, required, text, timestamp } from "./form.ts";

const SCHEDULE = "subscription_schedule";
const SCHEDULES = "/v1/subscription_schedules";

const itemFields = { metadata, price: text, price_data: common.recurringPriceData, quantity: count };
const timeOrNow = or(timestamp, "now");

export const billingChangeFields = {
  billing_cycle_anchor: fields<Stripe.SubscriptionUpdateParams.BillingCycleAnchor>({
    type: required(oneOf("now", "unchanged")),
  }),
  cancel_at_period_end: flag,
  items: list(fields<Stripe.SubscriptionUpdateParams.Item>({ ...itemFields, id: text, deleted: flag }), 20),
  proration_behavior: common.prorationBehavior,
  proration_date: timestamp,
  trial_end: timeOrNow,
};

const settingFields = {
  automatic_tax: common.automaticTax,
  collection_method: common.collectionMethod,
  days_until_due: count,
  default_payment_method: text,
  default_tax_rates: common.taxRates,
  description: text,
  discounts: common.discounts,
  metadata: or(metadata, ""),
  off_session: flag,
};

const cancellationDetails = fields<Stripe.SubscriptionCancelParams.CancellationDetails>({
  comment: or(text, ""),
  feedback: or(text, ""),
});

function create(state: State, params: Stripe.SubscriptionCreateParams): Stripe.Subscription {
  const items = (params.items ?? []).map((item) => ({ price: chosenPrice(state, item), quantity: item.quantity }));
  return startSubscription(state, newSubscription(state, params, items), params.payment_behavior);
}

function update(state: State, params: Stripe.SubscriptionUpdateParams, id: string): Stripe.Subscription {
  const subscription = state.get("subscription", id);
  changeSubscription(state, subscription, params);
  schedules.followSubscription(state, subscription);
  return subscription;
}

function hasStatus(subscription: Stripe.Subscription, status?: string): boolean {
  if (status === undefined) return subscription.status !== "canceled";
  return status === "all" || status === subscription.status || (status === "ended" && hasEnded(subscription));
}

const phase = fields<Stripe.SubscriptionScheduleUpdateParams.Phase>({
  automatic_tax: common.automaticTax,
  billing_cycle_anchor: oneOf("automatic", "phase_start"),
  collection_method: common.collectionMethod,
  currency: text,
  default_payment_method: text,
  default_tax_rates: common.taxRates,
  discounts: common.discounts,
  duration: fields({ interval: required(oneOf("day", "week", "month", "year")), interval_count: integerIn(1) }),
  end_date: timeOrNow,
  items: required(list(fields<Stripe.SubscriptionScheduleUpdateParams.Phase.Item>(itemFields), 20)),
  invoice_settings: fields({ days_until_due: count, issuer: fields({ type: required(oneOf("self")) }) }),
  metadata,
  proration_behavior: common.prorationBehavior,
  start_date: timeOrNow,
  trial: flag,
  trial_end: timeOrNow,
});

export const phases = list(phase, 10);

function cancelSchedule(state: State, params: Stripe.SubscriptionScheduleCancelParams, id: string): object {
  const schedule = state.get(SCHEDULE, id);
  schedules.requireActive(schedule, "cancel");
  cancelSubscription(state, state.get("subscription", schedule.subscription), {
    invoice_now: params.invoice_now ?? true,
    prorate: params.prorate ?? true,
  });
  return schedule;
}

export const subscriptionEndpoints: Endpoint[] = [
  endpoint(
    "POST /v1/subscriptions",
    "subscription",
    {
      ...settingFields,
      billing_cycle_anchor: timestamp,
      billing_mode: common.billingMode,
      customer: required(text),
      items: required(list(fields<Stripe.SubscriptionCreateParams.Item>(itemFields), 20)),
      payment_behavior: oneOf("allow_incomplete", "default_incomplete", "error_if_incomplete"),
      trial_end: timeOrNow,
      trial_period_days: common.trialDays,
      trial_settings: common.trialSettings,
    },
    create,
  ),
  endpoint(
    "POST /v1/subscriptions/:id",
    "subscription",
    {
      ...settingFields,
      ...billingChangeFields,
      cancel_at: or(timestamp, "", "min_period_end", "max_period_end"),
      cancellation_details: cancellationDetails,
      default_payment_method: or(text, ""),
      pause_collection: or(
        fields<Stripe.SubscriptionUpdateParams.PauseCollection>({
          behavior: required(oneOf("keep_as_draft", "void")),
          resumes_at: timestamp,
        }),
        "",
      ),
      payment_behavior: oneOf("allow_incomplete", "default_incomplete", "error_if_incomplete", "pending_if_incomplete"),
    },
    update,
  ),
  endpoint<Stripe.SubscriptionCancelParams>(
    "DELETE /v1/subscriptions/:id",
    "subscription",
    { cancellation_details: cancellationDetails, invoice_now: flag, prorate: flag },
    (state, params, id) => cancelSubscription(state, state.get("subscription", id), params),
  ),
  endpoint<Stripe.SubscriptionResumeParams>(
    "POST /v1/subscriptions/:id/resume",
    "subscription",
    { billing_cycle_anchor: fields({ type: required(oneOf("now")) }) },
    (state, _, id) => resumeSubscription(state, state.get("subscription", id)),
  ),
  retrieval("/v1/subscriptions", "subscription"),
  listing<"subscription", Stripe.SubscriptionListParams>(
    "/v1/subscriptions",
    "subscription",
    { customer: text, price: text, status: text, test_clock: text },
    { status: hasStatus, price: ({ items }, id) => !id || items.data.some(({ price }) => price.id === id) },
  ),

  endpoint<Stripe.SubscriptionScheduleCreateParams>(
    `POST ${SCHEDULES}`,
    SCHEDULE,
    { from_subscription: required(text) },
    (state, { from_subscription = "" }) =>
      schedules.createSchedule(state, state.get("subscription", from_subscription, "from_subscription")),
  ),
  endpoint<Stripe.SubscriptionScheduleUpdateParams>(
    `POST ${SCHEDULES}/:id`,
    SCHEDULE,
    {
      end_behavior: oneOf("cancel", "release"),
      metadata: or(metadata, ""),
      phases,
      proration_behavior: common.prorationBehavior,
    },
    (state, params, id) => schedules.updateSchedule(state, state.get(SCHEDULE, id), params),
  ),
  endpoint<Stripe.SubscriptionScheduleReleaseParams>(
    `POST ${SCHEDULES}/:id/release`,
    SCHEDULE,
    { preserve_cancel_date: flag },
    (state, params, id) => schedules.releaseSchedule(state, state.get(SCHEDULE, id), params.preserve_cancel_date),
  ),
  endpoint(`POST ${SCHEDULES}/:id/cancel`, SCHEDULE, { invoice_now: flag, prorate: flag }, cancelSchedule),
  retrieval(SCHEDULES, SCHEDULE),
  listing<typeof SCHEDULE, Stripe.SubscriptionScheduleListParams>(SCHEDULES, SCHEDULE, { customer: text }),
];
