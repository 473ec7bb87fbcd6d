// Feeds the subscription that Stripe answers with through projection, so that access has changed when a route returns.
import type Stripe from "stripe";
import { fingerprint } from "../../../billing/common/digest.ts";
import { SECOND_MS } from "../../../billing/common/time.ts";
import type { FactOf } from "../../../billing/facts/facts.ts";
import { latestAt, latestLinkIds } from "../../../billing/facts/history.ts";
import { readObject } from "../../../billing/stripe/read.ts";
import type { PendingChange } from "../../../billing/subscriptions/subscription.ts";
import type { SubscriptionSnapshot } from "../../../billing/wire/wire.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Clock, Context } from "../../../engine/ports.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { timed } from "../../../engine/stripe-time.ts";
import { applyFact } from "../../../pipeline/projection/apply-fact.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { subscriptionView } from "../../customers/lists.ts";
import { idOf } from "../common/stripe-calls.ts";

export interface Answer {
  subscription: Stripe.Subscription;
  fact: FactOf<"subscription">;
}

/** How a step left a subscription. */
export interface Made {
  answer: Answer;
  scheduledChange?: PendingChange;
  /** A change that was set aside is back, or is no longer wanted. */
  settlesSetAside?: boolean;
}

/** Makes a call that gives a subscription. Its answer is newer than all that was stored before the call. */
export async function ask(
  { store, clock }: Context,
  id: string,
  request: () => Promise<Stripe.Response<Stripe.Subscription>>,
): Promise<Answer> {
  const { history } = await readRecord(store, subscriptions, id);
  const [subscription, readAt] = await timed(clock, request);
  const fact = readObject("subscription", subscription, readAt) as FactOf<"subscription">;
  const { at, state } = fact.observation;
  const known = history && latestAt(history) >= at ? { at: latestAt(history), follows: latestLinkIds(history) } : {};
  const eventId = `answer ${fingerprint({ at, state, ...known })}`;
  return { subscription, fact: { ...fact, observation: { ...fact.observation, ...known, eventId } } };
}

export const retrieve = (context: Context, stripe: Stripe, id: string): Promise<Answer> =>
  ask(context, id, () => stripe.subscriptions.retrieve(id));

export async function applyAnswer(commit: Commit, { answer, scheduledChange, settlesSetAside }: Made): Promise<void> {
  const { fact } = answer;
  commit.cause = { ...commit.cause, source: { provider: "stripe", objectId: fact.id, objectType: "subscription" } };
  if (scheduledChange) await commit.update(subscriptions, fact.id, { scheduledChange });
  if (settlesSetAside) await commit.update(subscriptions, fact.id, { setAside: undefined });
  await applyFact(commit, fact);
}

export async function storeAnswer(context: PipelineContext, made: Made): Promise<SubscriptionSnapshot> {
  const { commit } = await commitRequest(context, (commit) => applyAnswer(commit, made));
  const { snapshot, suspensions } = await commit.peek(subscriptions, made.answer.fact.id);
  return subscriptionView({ snapshot: snapshot as SubscriptionSnapshot, suspensions }, commit.now);
}

/** The time by which Stripe bills a subscription, in seconds. In a sandbox that may be a test clock's. */
export async function billingTime(stripe: Stripe, clock: Clock, { test_clock }: Stripe.Subscription): Promise<number> {
  if (!test_clock) return Math.floor(clock.now() / SECOND_MS);
  return (await stripe.testHelpers.testClocks.retrieve(idOf(test_clock))).frozen_time;
}
