// Subscription schedules that are made from a subscription.
import type Stripe from "stripe";
import { idOf, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { chosenPrice, recurrenceOf } from "./catalogue.ts";
import { applyQuote } from "./changes.ts";
import { checkItems, type ItemChange, newItem, periodEndOf, periodStartOf } from "./items.ts";
import { addIntervals } from "./periods.ts";
import { quote } from "./quote.ts";
import { hasEnded, updateSubscription } from "./status.ts";
import { chosenDiscounts, chosenTaxRates } from "./totals.ts";

type Schedule = Stripe.SubscriptionSchedule;
type Phase = Stripe.SubscriptionSchedule.Phase;
type PhaseParams = Stripe.SubscriptionScheduleUpdateParams.Phase;

export const phaseItemsOf = (items: Stripe.SubscriptionItem[]): Phase["items"] =>
  items.map(({ price, quantity, metadata }) => ({
    billing_thresholds: null,
    discounts: [],
    metadata,
    plan: price.id,
    price: price.id,
    tax_rates: [],
    ...(quantity !== undefined && { quantity }),
  }));

function presentPhase(state: State, subscription: Stripe.Subscription): Phase {
  const discounts = subscription.discounts.map((id) => state.get("discount", id));
  return {
    add_invoice_items: [],
    automatic_tax: subscription.automatic_tax,
    currency: subscription.currency,
    default_tax_rates: subscription.default_tax_rates ?? [],
    discounts: discounts.map(({ id, source }) => ({ discount: id, coupon: source.coupon, promotion_code: null })),
    start_date: periodStartOf(subscription),
    end_date: subscription.cancel_at ?? periodEndOf(subscription),
    items: phaseItemsOf(subscription.items.data),
    metadata: {},
    proration_behavior: "create_prorations",
    trial_end: subscription.status === "trialing" ? subscription.trial_end : null,
    ...nulls("application_fee_percent billing_cycle_anchor billing_thresholds collection_method"),
    ...nulls("default_payment_method description invoice_settings on_behalf_of transfer_data"),
  };
}

export const boundsOf = ({ start_date, end_date }: Phase): Schedule["current_phase"] => ({ start_date, end_date });

export function createSchedule(state: State, subscription: Stripe.Subscription): Schedule {
  if (hasEnded(subscription) || subscription.status === "incomplete")
    throw invalid(`You cannot migrate a subscription that is currently in the \`${subscription.status}\` status.`);
  if (subscription.schedule)
    throw invalid(
      `You cannot migrate a subscription that is already attached to a schedule: \`${subscription.schedule}\`.`,
    );
  const { automatic_tax, billing_mode, collection_method, customer, default_payment_method } = subscription;
  const phase = presentPhase(state, subscription);
  const schedule: Schedule = {
    id: state.id("sub_sched"),
    object: "subscription_schedule",
    billing_mode,
    created: state.timeOf(customer),
    current_phase: boundsOf(phase),
    customer,
    default_settings: {
      automatic_tax,
      billing_cycle_anchor: "automatic",
      collection_method,
      default_payment_method,
      invoice_settings: { ...subscription.invoice_settings, days_until_due: subscription.days_until_due },
      ...nulls("application_fee_percent billing_thresholds description on_behalf_of transfer_data"),
    },
    end_behavior: subscription.cancel_at ? "cancel" : "release",
    livemode: false,
    metadata: {},
    pause_schedules: [],
    phases: [phase],
    status: "active",
    subscription: subscription.id,
    test_clock: subscription.test_clock,
    ...nulls("application canceled_at completed_at customer_account released_at released_subscription"),
  };
  state.add(schedule, "subscription_schedule.created");
  updateSubscription(state, subscription, { schedule: schedule.id });
  return schedule;
}

/** A phase keeps nothing that it does not restate. With no end, it lasts one billing period. */
function phaseFor(state: State, subscription: Stripe.Subscription, params: PhaseParams, start_date: number): Phase {
  const now = state.timeOf(subscription.customer);
  const heldPrices = subscription.items.data.map(({ price }) => price);
  const items = params.items.map((item) =>
    newItem(state, subscription, chosenPrice(state, item, heldPrices), item.quantity),
  );
  checkItems(subscription, items);
  if (params.duration && params.end_date)
    throw invalid("You may only specify one of these parameters: duration, end_date.");
  const periodEnds = items.map(({ price }) => addIntervals(start_date, params.duration ?? recurrenceOf(price)));
  const end_date = params.end_date === "now" ? now : (params.end_date ?? Math.max(...periodEnds));
  if (end_date <= start_date) throw invalid("A phase must end after it starts.", { param: "phases" });
  const trial_end = params.trial_end === "now" ? null : (params.trial_end ?? (params.trial ? end_date : null));
  const discounts = chosenDiscounts(state, params.discounts, subscription.customer);
  return {
    ...presentPhase(state, { ...subscription, discounts }),
    automatic_tax: {
      ...subscription.automatic_tax,
      ...(params.automatic_tax && { enabled: params.automatic_tax.enabled }),
    },
    billing_cycle_anchor: params.billing_cycle_anchor ?? null,
    collection_method: params.collection_method ?? null,
    default_payment_method: params.default_payment_method ?? null,
    default_tax_rates: chosenTaxRates(state, params.default_tax_rates),
    start_date,
    end_date,
    items: phaseItemsOf(items).map((item, n) => ({ ...item, metadata: mergeMetadata({}, params.items[n]?.metadata) })),
    metadata: mergeMetadata({}, params.metadata),
    proration_behavior: params.proration_behavior ?? "create_prorations",
    trial_end,
  };
}

export function phasesFor(state: State, schedule: Schedule, given: PhaseParams[]): Phase[] {
  const subscription = state.get("subscription", schedule.subscription);
  const now = state.timeOf(schedule.customer);
  const phases: Phase[] = [];
  for (const params of given) {
    const previousEnd = phases.at(-1)?.end_date;
    const start = params.start_date === "now" ? now : (params.start_date ?? previousEnd);
    if (start === undefined) throw missingParam("phases[0][start_date]");
    if (start !== (previousEnd ?? start)) throw invalid("There is a gap or an overlap between phases.");
    phases.push(phaseFor(state, subscription, params, start));
  }
  const present = phases.find(({ end_date }) => end_date > now);
  if (!present) throw invalid("You can not update a phase that has already ended.");
  if (present.start_date !== schedule.current_phase?.start_date && present.start_date !== now)
    throw invalid("You can not modify the start date of the current phase.");
  return phases;
}

/** The item changes that give the subscription the phase's items. */
export function itemChangesFor(subscription: Stripe.Subscription, phase: Phase): ItemChange[] {
  const held = subscription.items.data;
  const dropped = held.filter(({ price }) => !phase.items.some((item) => item.price === price.id));
  const kept = phase.items.map(({ price, quantity }) => ({
    id: held.find((item) => item.price.id === price)?.id,
    price: idOf(price),
    quantity,
    isAgreed: true,
  }));
  return [...dropped.map(({ id }) => ({ id, deleted: true })), ...kept];
}

export function settingsOf(subscription: Stripe.Subscription, phase: Phase): Partial<Stripe.Subscription> {
  return {
    automatic_tax: phase.automatic_tax ?? subscription.automatic_tax,
    collection_method: phase.collection_method ?? subscription.collection_method,
    default_payment_method: phase.default_payment_method ?? subscription.default_payment_method,
    default_tax_rates: phase.default_tax_rates ?? [],
    discounts: phase.discounts.flatMap(({ discount }) => (discount ? idOf(discount) : [])),
    metadata: mergeMetadata(subscription.metadata, phase.metadata),
  };
}

/** Gives a subscription a phase's terms in the middle of a billing period. */
export function applyPhase(state: State, schedule: Schedule, phase: Phase, proration_behavior?: string): void {
  const subscription = state.get("subscription", schedule.subscription);
  const now = state.timeOf(schedule.customer);
  const restartsCycle = phase.start_date === now && phase.billing_cycle_anchor === "phase_start";
  const quoted = quote(state, subscription, {
    items: itemChangesFor(subscription, phase),
    proration_behavior,
    trial_end: phase.trial_end && phase.trial_end > now ? phase.trial_end : "now",
    ...(restartsCycle && { billing_cycle_anchor: { type: "now" } }),
  });
  const cancel_at = schedule.end_behavior === "cancel" ? (schedule.phases.at(-1)?.end_date ?? null) : null;
  const cancellation = cancel_at === subscription.cancel_at ? {} : { cancel_at, cancel_at_period_end: false };
  const changes = { ...quoted.changes, ...settingsOf(subscription, phase), ...cancellation };
  applyQuote(state, subscription, { ...quoted, changes });
}

export function requireActive({ status }: Schedule, action: string): void {
  if (status !== "active")
    throw invalid(`You cannot ${action} a subscription schedule that is currently in the \`${status}\` status.`);
}

export function updateSchedule(
  state: State,
  schedule: Schedule,
  params: Stripe.SubscriptionScheduleUpdateParams,
): Schedule {
  requireActive(schedule, "update");
  const phases = params.phases ? phasesFor(state, schedule, params.phases) : schedule.phases;
  const present = phases.find(({ end_date }) => end_date > state.timeOf(schedule.customer)) as Phase;
  const changes = {
    phases,
    current_phase: boundsOf(present),
    end_behavior: params.end_behavior ?? schedule.end_behavior,
    metadata: mergeMetadata(schedule.metadata, params.metadata),
  };
  state.change(schedule, changes, "subscription_schedule.updated");
  if (params.phases || params.end_behavior) applyPhase(state, schedule, present, params.proration_behavior);
  return schedule;
}

/** A direct change to a subscription lasts for the present phase. The later phases stay as they were. */
export function followSubscription(state: State, subscription: Stripe.Subscription): void {
  const schedule = state.find("subscription_schedule", subscription.schedule);
  if (schedule?.status !== "active") return;
  const { items, discounts, default_tax_rates } = presentPhase(state, subscription);
  const phases = schedule.phases.map((phase) =>
    phase.start_date === schedule.current_phase?.start_date ? { ...phase, items, discounts, default_tax_rates } : phase,
  );
  state.change(schedule, { phases }, "subscription_schedule.updated");
}

export function releaseSchedule(state: State, schedule: Schedule, preservesCancelDate = false): Schedule {
  requireActive(schedule, "release");
  const subscription = state.get("subscription", schedule.subscription);
  const released = { released_at: state.timeOf(schedule.customer), released_subscription: subscription.id };
  const detached = { status: "released", current_phase: null, subscription: null };
  state.change(schedule, { ...released, ...detached }, "subscription_schedule.released");
  const uncanceled = { cancel_at: null, canceled_at: null, cancel_at_period_end: false };
  updateSubscription(state, subscription, { schedule: null, ...(!preservesCancelDate && uncanceled) });
  return schedule;
}
