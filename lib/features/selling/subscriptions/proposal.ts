// Works out what a plan change would do. The change and its preview both start here, so they agree.

import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import type { Product } from "../../../billing/catalogue/config.ts";
import { timingOf } from "../../../billing/selling/changes.ts";
import { type Recurrence, recurrenceText } from "../../../billing/selling/prices.ts";
import { hasEnded } from "../../../billing/subscriptions/status.ts";
import type { ChangeTiming } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { subscriptionView } from "../../customers/lists.ts";
import { conflict, invalid, subscriptionEnded } from "../common/refusals.ts";
import { type Answer, billingTime } from "./answers.ts";
import type { KnownSubscription } from "./choose.ts";
import { type FoundSchedule, findSchedule, type NextItem, refuseOthersSchedule } from "./schedules.ts";
import { type ChangeRequest, targetOf } from "./target.ts";

export interface Proposal {
  /** Null when the subscription is on these terms already. */
  when: ChangeTiming | null;
  terms: { planKey: string; interval: string; quantity: number };
  next: NextItem;
  /** As an update and a preview take it. */
  update: { items: { id: string; price?: string; quantity?: number }[]; billing_cycle_anchor?: { type: "now" } };
  schedule: FoundSchedule;
  /** Stripe's times. */
  prorationDate: number;
  periodEnd: number;
}

/** Our clock may be this far ahead of the one that made a preview. */
const SKEW_SECONDS = 60;

function refuseIfUnchangeable(
  context: Context,
  known: KnownSubscription,
  subscription: Stripe.Subscription,
  when: ChangeTiming,
): void {
  const { status, pause_collection, cancel_at, cancel_at_period_end } = subscription;
  if (when === "period_end" && (cancel_at || cancel_at_period_end)) {
    throw conflict("The subscription is set to end. Withdraw that first, with POST /v1/subscriptions/resume");
  }
  if (when === "period_end" && status === "past_due") return;
  // A change now would credit the unused part of a period that nobody has paid for.
  const { suspended } = subscriptionView(known, context.clock.now());
  const isPaidUp = status === "active" || status === "trialing";
  if (!isPaidUp)
    throw conflict(`The subscription is ${status}. Its open invoice has to be paid first, as in the portal`);
  if (when === "now" && pause_collection)
    throw conflict("The subscription's collection is paused. Resume that in Stripe first");
  if (when === "now" && suspended)
    throw conflict(`The subscription is suspended (${suspended}), so its period is not paid for`);
}

function prorationDateOf(given: number | undefined, now: number, start: number, end: number): number {
  if (given === undefined) return Math.max(start, Math.min(now, end - 1));
  if (given >= start && given < end && given <= Math.max(start, now) + SKEW_SECONDS) return given;
  throw invalid("prorationDate: expected the one of a preview made in this period. Preview the change again");
}

export async function propose(
  context: Context,
  stripe: Stripe,
  { known, answer, product }: { known: KnownSubscription; answer: Answer; product: Product },
  request: ChangeRequest,
): Promise<Proposal> {
  const { subscription, fact } = answer;
  if (hasEnded(subscription.status)) throw subscriptionEnded();
  const { from, to, price } = await targetOf(context, stripe, known, subscription, product, request);
  const { charge, quantity } = to;
  const isNewPrice = price.id !== from.item.price.id;
  const isChange = isNewPrice || quantity !== from.quantity;
  const when = isChange ? (request.when ?? timingOf(from, to, product)) : null;
  const schedule = await findSchedule(context, stripe, subscription);
  if (when) {
    refuseOthersSchedule(schedule);
    refuseIfUnchangeable(context, known, subscription, when);
  }

  const recurrence = charge.recurrence as Recurrence;
  const { periodStart, periodEnd } = fact.observation.state as { periodStart: number; periodEnd: number };
  const now = await billingTime(stripe, context.clock, subscription);
  // The end of a trial starts a new period in any case.
  const restartsCycle = subscription.status !== "trialing" && !isDeepStrictEqual(recurrence, from.charge.recurrence);
  const seats = charge.isMetered ? undefined : quantity;
  return {
    when,
    terms: { planKey: product.key, interval: recurrenceText(recurrence), quantity },
    next: { itemId: from.item.id, priceId: price.id, quantity: seats, recurrence, restartsCycle },
    update: {
      items: [
        { id: from.item.id, ...(isNewPrice && { price: price.id }), ...(seats !== undefined && { quantity: seats }) },
      ],
      ...(restartsCycle && { billing_cycle_anchor: { type: "now" } }),
    },
    schedule,
    prorationDate: prorationDateOf(when === "now" ? request.prorationDate : undefined, now, periodStart, periodEnd),
    periodEnd,
  };
}
