// Works out what a plan change would do. The change and its preview both start here, so they agree.

import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import type { Product } from "../../../billing/catalogue/config.ts";
import { DAY_MS, SECOND_MS } from "../../../billing/common/time.ts";
import { mayCredit, timingOf } from "../../../billing/selling/changes.ts";
import { type Recurrence, recurrenceText } from "../../../billing/selling/prices.ts";
import { hasEnded } from "../../../billing/subscriptions/status.ts";
import type { ChangeTiming } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { subscriptionView } from "../../customers/lists.ts";
import { conflict, invalid, subscriptionEnded } from "../common/refusals.ts";
import { idOf } from "../common/stripe-calls.ts";
import { type Answer, billingTime } from "./answers.ts";
import type { KnownSubscription } from "./choose.ts";
import {
  type FoundSchedule,
  findSchedule,
  hasItem,
  type ItemUpdate,
  type NextItem,
  refuseOthersSchedule,
  textOfItem,
  updateTo,
} from "./schedules.ts";
import { type ChangeRequest, targetOf } from "./target.ts";

export interface Proposal {
  /** Null when the subscription is on these terms already. */
  when: ChangeTiming | null;
  terms: { planKey: string; interval: string; quantity: number };
  next: NextItem;
  update: ItemUpdate;
  schedule: FoundSchedule;
  /** Stripe's times. */
  prorationDate: number;
  periodEnd: number;
}

/** Our clock may be this far ahead of the one that made a preview. */
const SKEW_SECONDS = 60;
const PREVIEW_LASTS_SECONDS = DAY_MS / SECOND_MS;

function refuseIfUnchangeable(
  context: Context,
  known: KnownSubscription,
  subscription: Stripe.Subscription,
  when: ChangeTiming,
  periodEnd: number,
): void {
  const { status, pause_collection, cancel_at, cancel_at_period_end } = subscription;
  if (cancel_at_period_end || (cancel_at && (when === "period_end" || cancel_at <= periodEnd))) {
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

/** Newest first, and without that of an update which waits for its payment. */
async function invoicesSince(
  stripe: Stripe,
  subscription: Stripe.Subscription,
  since: number,
): Promise<Stripe.Invoice[]> {
  const { id, pending_update, latest_invoice } = subscription;
  const { data } = await stripe.invoices.list({ subscription: id, limit: 100 });
  const pendingId = pending_update && latest_invoice && idOf(latest_invoice);
  return data.filter((invoice) => invoice.created >= since && invoice.id !== pendingId && invoice.status !== "void");
}

/** A subscription is active while its renewal is a draft, on its way through a bank, or not yet due. */
async function refuseCreditIfUnpaid(
  stripe: Stripe,
  subscription: Stripe.Subscription,
  periodStart: number,
): Promise<void> {
  const unpaid = (await invoicesSince(stripe, subscription, periodStart)).find(({ status }) => status !== "paid");
  if (!unpaid) return;
  const remedy = 'Try again once it is paid, or give when: "period_end"';
  throw conflict(`The period's invoice is ${unpaid.status}, so there is nothing to credit yet. ${remedy}`);
}

/** An old date would charge for time that has passed, or credit a plan that the customer did not have then. */
async function prorationDateOf(
  stripe: Stripe,
  subscription: Stripe.Subscription,
  given: number | undefined,
  { now, periodStart, periodEnd }: { now: number; periodStart: number; periodEnd: number },
): Promise<number> {
  if (given === undefined) return Math.max(periodStart, Math.min(now, periodEnd - 1));
  const earliest = Math.max(periodStart, now - PREVIEW_LASTS_SECONDS);
  if (given >= earliest && given < periodEnd && given <= Math.max(periodStart, now) + SKEW_SECONDS) {
    const later = await invoicesSince(stripe, subscription, given + SKEW_SECONDS);
    if (!later.some(({ billing_reason }) => billing_reason === "subscription_update")) return given;
  }
  const expected = "the one of a preview from the last 24 hours, made in this period and since the last change";
  throw invalid(`prorationDate: expected ${expected}. Preview the change again`);
}

/** The open invoice of an earlier call for the same change. A repeat pays that one. */
export function pendingInvoiceFor(
  { pending_update, latest_invoice }: Stripe.Subscription,
  next: NextItem,
): string | null {
  return latest_invoice && hasItem(pending_update?.subscription_items ?? [], next) ? idOf(latest_invoice) : null;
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
  const isChange = price.id !== from.item.price.id || quantity !== from.quantity;
  const when = isChange ? (request.when ?? timingOf(from, to, product)) : null;
  const schedule = await findSchedule(context, stripe, subscription);
  const { periodStart, periodEnd } = fact.observation.state as { periodStart: number; periodEnd: number };
  if (when) {
    refuseOthersSchedule(schedule);
    refuseIfUnchangeable(context, known, subscription, when, periodEnd);
  }
  if (when === "now" && mayCredit(from, to, product)) await refuseCreditIfUnpaid(stripe, subscription, periodStart);

  const recurrence = charge.recurrence as Recurrence;
  const now = await billingTime(stripe, context.clock, subscription);
  // The end of a trial starts a new period in any case.
  const restartsCycle = subscription.status !== "trialing" && !isDeepStrictEqual(recurrence, from.charge.recurrence);
  const seats = charge.isMetered ? undefined : quantity;
  const replaces = textOfItem(from.item);
  const next = { itemId: from.item.id, priceId: price.id, quantity: seats, recurrence, restartsCycle, replaces };
  const givenDate = when === "now" ? request.prorationDate : undefined;
  return {
    when,
    terms: { planKey: product.key, interval: recurrenceText(recurrence), quantity },
    next,
    update: updateTo(subscription, next),
    schedule,
    prorationDate: await prorationDateOf(stripe, subscription, givenDate, { now, periodStart, periodEnd }),
    periodEnd,
  };
}
