// Ends a subscription, and gives back its unused time or its whole period. It ends first, so that the amount is for the
// time that really goes unused, however long Stripe then takes.

import type Stripe from "stripe";
import { MINUTE_MS, SECOND_MS } from "../../../billing/common/time.ts";
import { hasEnded } from "../../../billing/subscriptions/status.ts";
import type { Refund, RefundInput } from "../../../billing/wire/selling.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { StripeContext } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { findSubscription } from "../common/by-id.ts";
import { probeRefunding } from "../common/permissions.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, NO_KEY, unlessRefused } from "../common/stripe-calls.ts";
import { type Answer, applyAnswer, retrieve, storeAnswer } from "../subscriptions/answers.ts";
import { endNow } from "../subscriptions/cancel.ts";
import { withLease } from "../subscriptions/lease.ts";
import { type AskedRefund, type Ending, type RefundPlan, refunds, setEnding } from "./intents.ts";
import { addIntent, intentOf, type RefundTarget, requestRefund } from "./request.ts";
import { keepTrying } from "./send.ts";
import { planFor } from "./subscription-amount.ts";

/** By then, a cancellation that was cut short has reached Stripe or never will. */
const ENDS_WITHIN_MS = 15 * MINUTE_MS;

/** What was asked for is stored first, so that the refund follows even if this call goes no further. */
async function endForRefund(context: PipelineContext, stripe: Stripe, before: Answer, ending: Ending): Promise<Answer> {
  const { targetId, id: refundId } = ending.asked;
  await commitRequest(context, async (commit) => {
    await setEnding(commit, targetId, ending);
    commit.setTimer({ kind: "refundIfEnded", targetId, refundId }, commit.now + MINUTE_MS);
  });
  try {
    return await endNow(context, stripe, before);
  } catch (error) {
    if (failureOf(error).cause !== "busy") await commitRequest(context, (commit) => setEnding(commit, targetId, null));
    throw error;
  }
}

async function endAndPlan(
  context: PipelineContext,
  stripe: Stripe,
  stripeSubscriptionId: string,
  asked: AskedRefund,
): Promise<RefundPlan> {
  const { clock } = context;
  async function plan(answer: Answer): Promise<RefundPlan> {
    return (await commitRequest(context, (commit) => planFor(commit, stripe, clock, answer, asked.mode))).result;
  }
  const before = await retrieve(context, stripe, stripeSubscriptionId);
  // Nothing is ended if there is nothing to give back, or the key could not give it.
  const estimate = await plan(before);
  await unlessRefused(probeRefunding(stripe));
  const ending = { asked, stripeSubscriptionId, since: clock.now(), endsBy: estimate.effectiveAt + ENDS_WITHIN_MS };
  const ended = hasEnded(before.subscription.status) ? before : await endForRefund(context, stripe, before, ending);
  await storeAnswer(context, { answer: ended });
  return ended === before ? estimate : plan(ended);
}

export async function refundSubscription(context: PipelineContext, id: string, input: RefundInput): Promise<Refund> {
  const found = await findSubscription(context.store, id);
  if (!found) throw new RefusedError("not_found", `There is no subscription ${JSON.stringify(id)}`);
  const { mode = "prorated" } = input;
  const { id: targetId, customerId } = found.snapshot;
  const plan: RefundTarget["plan"] = (stripe, asked) =>
    withLease(context, found.stripeId, asked, () => endAndPlan(context, stripe, found.stripeId, asked));
  return requestRefund(context, { kind: "subscription", targetId, customerId, plan }, input, mode);
}

export async function refundIfEnded(
  commit: Commit,
  task: TaskOf<"refundIfEnded">,
  context: StripeContext,
): Promise<void> {
  const { ending } = await commit.read(refunds, task.targetId);
  if (ending?.asked.id !== task.refundId) return;
  const { asked, since, endsBy } = ending;
  const forget = (): Promise<void> => setEnding(commit, task.targetId, null);
  const stripe = await context.stripe();
  if (!stripe) return keepTrying(commit, context, task, asked, since, NO_KEY);
  try {
    const answer = await retrieve(context, stripe, ending.stripeSubscriptionId);
    const { ended_at } = answer.subscription;
    if (!ended_at && commit.now < since + ENDS_WITHIN_MS) return tryAgainLater(commit, context, task, since);
    if (!ended_at || ended_at * SECOND_MS > endsBy) return await forget();
    await applyAnswer(commit, { answer });
    const plan = await planFor(commit, stripe, context.clock, answer, asked.mode);
    await addIntent(commit, intentOf(asked, plan, commit.now));
  } catch (error) {
    const isNothingLeft = error instanceof RefusedError;
    return isNothingLeft ? forget() : keepTrying(commit, context, task, asked, since, failureOf(error).summary);
  }
}
