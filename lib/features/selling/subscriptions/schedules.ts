// A change that waits for the period's end is a Stripe schedule of two phases, tagged as billhook's.

import type Stripe from "stripe";
import { isManaged, MANAGED } from "../../../billing/common/managed.ts";
import { isoFromSeconds } from "../../../billing/common/time.ts";
import type { Recurrence } from "../../../billing/selling/prices.ts";
import type { PendingChange } from "../../../billing/subscriptions/subscription.ts";
import type { Context } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { conflict } from "../common/refusals.ts";
import { failureOf, idOf } from "../common/stripe-calls.ts";
import { type Answer, retrieve } from "./answers.ts";

type Phase = Stripe.SubscriptionScheduleUpdateParams.Phase;

/** A schedule cannot be tagged as it is created. While this is set, an untagged one that changes nothing is billhook's. */
export const scheduleIntents: Table<{ intentId: string | null }> = { kind: "schedule", blank: { intentId: null } };

export interface NextItem {
  itemId: string;
  priceId: string;
  /** Undefined for a metered price. */
  quantity: number | undefined;
  recurrence: Recurrence;
  /** In flexible billing mode Stripe starts no new period for a new interval, unless it is told to. */
  restartsCycle: boolean;
  /** What the item has until then. Once it has anything else, a later change has overtaken this one. */
  replaces: string;
}

export type ChangeTerms = Omit<PendingChange, "scheduleId" | "effectiveAt">;

export const textOfItem = ({ price, quantity }: Stripe.SubscriptionItem): string => `${price.id} ${quantity ?? 1}`;

export const hasItem = (
  items: readonly { price: string | { id: string }; quantity?: number }[],
  next: NextItem,
): boolean =>
  items.some(({ price, quantity }) => idOf(price) === next.priceId && (quantity ?? undefined) === next.quantity);

/** As an update of the subscription, or its preview, takes it. */
export interface ItemUpdate {
  items: { id: string; price?: string; quantity?: number }[];
  billing_cycle_anchor?: { type: "now" };
}

export function updateTo({ items }: Stripe.Subscription, next: NextItem): ItemUpdate {
  const { itemId, priceId, quantity, restartsCycle } = next;
  const isNewPrice = items.data.find(({ id }) => id === itemId)?.price.id !== priceId;
  return {
    items: [{ id: itemId, ...(isNewPrice && { price: priceId }), ...(quantity !== undefined && { quantity }) }],
    ...(restartsCycle && { billing_cycle_anchor: { type: "now" } }),
  };
}

export const stillHolds = ({ items }: Stripe.Subscription, { replaces }: NextItem): boolean =>
  items.data.some((item) => textOfItem(item) === replaces);

/** Of a schedule whose change is ahead. */
export const nextItemOf = ({ metadata }: Stripe.SubscriptionSchedule): NextItem => JSON.parse(metadata?.next as string);

export type FoundSchedule =
  | { owner: "none" }
  | { owner: "other" }
  | { owner: "billhook"; schedule: Stripe.SubscriptionSchedule; change: PendingChange | null };

function changeAhead(subscription: Stripe.Subscription, schedule: Stripe.SubscriptionSchedule): PendingChange | null {
  const { id, metadata, phases, current_phase } = schedule;
  const next = phases.at(-1);
  const { planKey, interval, quantity } = metadata ?? {};
  if (!next || !planKey || !interval || next.start_date <= (current_phase?.start_date ?? 0)) return null;
  if (!stillHolds(subscription, nextItemOf(schedule))) return null;
  return {
    scheduleId: id,
    planKey,
    interval,
    quantity: Number(quantity),
    effectiveAt: isoFromSeconds(next.start_date) as string,
  };
}

/** A change that was set aside is an intent too, since billhook brings it back by itself. */
async function intendsSchedule(store: ReadStore, id: string): Promise<boolean> {
  if ((await readRecord(store, scheduleIntents, id)).intentId !== null) return true;
  return Boolean((await readRecord(store, subscriptions, id)).setAside);
}

export async function findSchedule(
  { store }: Context,
  stripe: Stripe,
  subscription: Stripe.Subscription,
): Promise<FoundSchedule> {
  if (!subscription.schedule) return { owner: "none" };
  const schedule = await stripe.subscriptionSchedules.retrieve(idOf(subscription.schedule));
  if (isManaged(schedule)) return { owner: "billhook", schedule, change: changeAhead(subscription, schedule) };
  const { phases, end_behavior, metadata } = schedule;
  const isBare = phases.length === 1 && end_behavior === "release" && Object.keys(metadata ?? {}).length === 0;
  const isOurs = isBare && (await intendsSchedule(store, subscription.id));
  return isOurs ? { owner: "billhook", schedule, change: null } : { owner: "other" };
}

export function refuseOthersSchedule({ owner }: FoundSchedule): void {
  if (owner !== "other") return;
  throw conflict("The subscription follows a schedule that billhook did not make. Change or release that in Stripe");
}

/** An earlier try's request can reach Stripe late, just ahead of this one, which Stripe then refuses. */
async function refusalOrRace(stripe: Stripe, before: Stripe.Subscription, error: unknown): Promise<never> {
  if (failureOf(error).cause !== "invalid") throw error;
  const { schedule } = await stripe.subscriptions.retrieve(before.id);
  throw schedule === before.schedule ? error : new BusyError("The subscription's schedule has just changed. Try again");
}

/** Gives the subscription as it is without billhook's schedule. */
export async function releaseSchedule(
  context: Context,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
): Promise<Answer> {
  if (found.owner !== "billhook") return answer;
  await stripe.subscriptionSchedules
    .release(found.schedule.id)
    .catch((error) => refusalOrRace(stripe, answer.subscription, error));
  return retrieve(context, stripe, answer.subscription.id);
}

const discountsOf = ({ discounts }: { discounts?: readonly (string | { id: string })[] }): Pick<Phase, "discounts"> =>
  discounts?.length ? { discounts: discounts.map((discount) => ({ discount: idOf(discount) })) } : {};

/** Stripe drops from a subscription whatever its phase leaves out. */
function phaseOf(subscription: Stripe.Subscription, next?: NextItem): Phase {
  const { items, default_tax_rates, automatic_tax } = subscription;
  return {
    items: items.data.map((item) => {
      const { priceId, quantity } =
        item.id === next?.itemId ? next : { priceId: item.price.id, quantity: item.quantity };
      return {
        price: priceId,
        ...(typeof quantity === "number" && { quantity }),
        ...(item.tax_rates?.length && { tax_rates: item.tax_rates.map(idOf) }),
        ...(Object.keys(item.metadata ?? {}).length > 0 && { metadata: item.metadata }),
        ...discountsOf(item),
      };
    }),
    ...(default_tax_rates?.length && { default_tax_rates: default_tax_rates.map(idOf) }),
    ...(automatic_tax?.enabled && { automatic_tax: { enabled: true } }),
    ...discountsOf(subscription),
  };
}

/** The present phase as it is, and then the change. */
export function phasesOf(
  subscription: Stripe.Subscription,
  { current_phase }: Stripe.SubscriptionSchedule,
  next: NextItem,
): Phase[] {
  const trialEnd = subscription.status === "trialing" && subscription.trial_end;
  const duration = { interval: next.recurrence.interval, interval_count: next.recurrence.count } as Phase["duration"];
  return [
    { ...phaseOf(subscription), ...current_phase, ...(trialEnd && { trial_end: trialEnd }) },
    {
      ...phaseOf(subscription, next),
      duration,
      proration_behavior: "none",
      ...(next.restartsCycle && { billing_cycle_anchor: "phase_start" }),
    },
  ];
}

/** A change that waits is overwritten in one call, so a failure leaves it as it was. */
export async function scheduleChange(
  context: Context,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
  next: NextItem,
  { planKey, interval, quantity }: ChangeTerms,
): Promise<PendingChange> {
  const waiting = found.owner === "billhook" && found.change ? found.schedule : null;
  const { subscription } = waiting ? answer : await releaseSchedule(context, stripe, answer, found);
  const schedule =
    waiting ??
    (await stripe.subscriptionSchedules
      .create({ from_subscription: subscription.id })
      .catch((error) => refusalOrRace(stripe, subscription, error)));
  await stripe.subscriptionSchedules.update(schedule.id, {
    end_behavior: "release",
    proration_behavior: "none",
    metadata: { ...MANAGED, planKey, interval, quantity, next: JSON.stringify(next) },
    phases: phasesOf(subscription, schedule, next),
  });
  const effectiveAt = isoFromSeconds(schedule.current_phase?.end_date ?? null) as string;
  return { scheduleId: schedule.id, planKey, interval, quantity, effectiveAt };
}
