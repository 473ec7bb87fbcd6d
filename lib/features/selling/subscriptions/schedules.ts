// A change that waits for the period's end is a Stripe schedule of two phases, tagged as billhook's.

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import { isManaged, MANAGED } from "../../../billing/common/managed.ts";
import { isoFromSeconds, MINUTE_MS } from "../../../billing/common/time.ts";
import { latest } from "../../../billing/facts/history.ts";
import type { Recurrence } from "../../../billing/selling/prices.ts";
import type { PendingChange } from "../../../billing/subscriptions/subscription.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Context, StripeContext } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { conflict } from "../common/refusals.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, idOf } from "../common/stripe-calls.ts";
import { type Answer, applyAnswer, retrieve } from "./answers.ts";
import { withLease } from "./lease.ts";

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    /** Releases a schedule of billhook's that has nothing left to do, and records one that has. */
    settleSchedule: { subscriptionId: string; since: number; intentId?: string };
  }
}

type Phase = Stripe.SubscriptionScheduleUpdateParams.Phase;

/** By then, a call that was cut short has reached Stripe or never will. */
const SETTLE_AFTER_MS = 15 * MINUTE_MS;

/** A schedule cannot be tagged as it is created. While this is set, an untagged one that changes nothing is billhook's. */
const scheduleIntents: Table<{ intentId: string | null }> = { kind: "schedule", blank: { intentId: null } };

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
  const isOurs = isBare && (await readRecord(store, scheduleIntents, subscription.id)).intentId !== null;
  return isOurs ? { owner: "billhook", schedule, change: null } : { owner: "other" };
}

export function refuseOthersSchedule({ owner }: FoundSchedule): void {
  if (owner !== "other") return;
  throw conflict("The subscription follows a schedule that billhook did not make. Change or release that in Stripe");
}

/** Gives the subscription as it is without billhook's schedule. */
export async function releaseSchedule(
  context: Context,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
): Promise<Answer> {
  if (found.owner !== "billhook") return answer;
  await stripe.subscriptionSchedules.release(found.schedule.id);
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
  context: PipelineContext,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
  next: NextItem,
  { planKey, interval, quantity }: ChangeTerms,
): Promise<PendingChange> {
  const waiting = found.owner === "billhook" && found.change ? found.schedule : null;
  const { subscription } = waiting ? answer : await releaseSchedule(context, stripe, answer, found);
  const intentId = randomUUID();
  await commitRequest(context, async (commit) => {
    await commit.update(scheduleIntents, subscription.id, { intentId });
    commit.setTimer(
      { kind: "settleSchedule", subscriptionId: subscription.id, since: commit.now, intentId },
      commit.now + SETTLE_AFTER_MS,
    );
  });
  const schedule = waiting ?? (await stripe.subscriptionSchedules.create({ from_subscription: subscription.id }));
  await stripe.subscriptionSchedules.update(schedule.id, {
    end_behavior: "release",
    proration_behavior: "none",
    metadata: { ...MANAGED, planKey, interval, quantity, next: JSON.stringify(next) },
    phases: phasesOf(subscription, schedule, next),
  });
  const effectiveAt = isoFromSeconds(schedule.current_phase?.end_date ?? null) as string;
  return { scheduleId: schedule.id, planKey, interval, quantity, effectiveAt };
}

/**
 * Stripe would keep a schedule for a further period, and its portal cannot change a subscription that has one.
 * One that an upgrade has overtaken would undo that upgrade.
 */
export function releaseFinishedSchedules(commit: Commit): void {
  for (const { id, before, after } of commit.edits(subscriptions)) {
    if (!before.snapshot?.scheduledChange) continue;
    const isOver = !after.snapshot?.scheduledChange || !isDeepStrictEqual(before.snapshot.items, after.snapshot.items);
    const isAttached = after.history && latest(after.history).scheduleId === after.scheduledChange?.scheduleId;
    if (isOver && isAttached)
      commit.setTimer({ kind: "settleSchedule", subscriptionId: id, since: commit.now }, commit.now);
  }
}

export async function settleSchedule(
  commit: Commit,
  task: TaskOf<"settleSchedule">,
  context: StripeContext,
): Promise<void> {
  const { subscriptionId } = task;
  const stripe = await context.stripe();
  if (!stripe) return;
  // Read before Stripe is asked, so that a change that follows makes this commit start again.
  const { intentId } = await commit.read(scheduleIntents, subscriptionId);
  await commit.read(subscriptions, subscriptionId);
  try {
    await withLease(context, subscriptionId, async () => {
      const answer = await retrieve(context, stripe, subscriptionId);
      const found = await findSchedule(context, stripe, answer.subscription);
      if (found.owner !== "billhook") return;
      if (found.change) await applyAnswer(commit, answer, found.change);
      else await stripe.subscriptionSchedules.release(found.schedule.id);
    });
  } catch (error) {
    const mayPass = error instanceof BusyError || failureOf(error).cause === "busy";
    if (mayPass) tryAgainLater(commit, context, task, task.since);
    return;
  }
  if (intentId === task.intentId) await commit.update(scheduleIntents, subscriptionId, { intentId: null });
}
