// Ends a subscription, now or with its period, and takes that back.

import type Stripe from "stripe";
import { hasEnded } from "../../../billing/subscriptions/status.ts";
import type { ChangeTiming } from "../../../billing/wire/selling.ts";
import type { SubscriptionSnapshot } from "../../../billing/wire/wire.ts";
import type { Context } from "../../../engine/ports.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { subscriptionEnded } from "../common/refusals.ts";
import { failureOf, withStripe } from "../common/stripe-calls.ts";
import { type Answer, ask, type Made, retrieve, storeAnswer } from "./answers.ts";
import { chooseSubscription, refuseIfRepeated, type SubscriptionRequest } from "./choose.ts";
import { withLease } from "./lease.ts";
import { findSchedule, refuseOthersSchedule, releaseSchedule } from "./schedules.ts";
import { bringBack, setAside } from "./set-aside.ts";

/** Each starts from the subscription as Stripe has it, so a repeat changes nothing. */
type Step = (context: PipelineContext, stripe: Stripe, answer: Answer) => Promise<Made>;

export async function endNow(context: Context, stripe: Stripe, answer: Answer): Promise<Answer> {
  const { id, status } = answer.subscription;
  if (hasEnded(status)) return answer;
  try {
    return await ask(context, id, () => stripe.subscriptions.cancel(id));
  } catch (error) {
    // A cancellation takes no idempotency key, so Stripe refuses the client's own retry of one that worked.
    if (!["missing", "invalid"].includes(failureOf(error).cause)) throw error;
    const again = await retrieve(context, stripe, id);
    if (hasEnded(again.subscription.status)) return again;
    throw error;
  }
}

const endAtOnce: Step = async (context, stripe, answer) => ({ answer: await endNow(context, stripe, answer) });

const endWithPeriod: Step = async (context, stripe, answer) => {
  const { id, status, cancel_at, cancel_at_period_end } = answer.subscription;
  const { periodEnd } = answer.fact.observation.state;
  if (hasEnded(status) || cancel_at_period_end || (cancel_at && periodEnd && cancel_at <= periodEnd)) return { answer };
  const found = await findSchedule(context, stripe, answer.subscription);
  refuseOthersSchedule(found);
  await setAside(context, id, found);
  await releaseSchedule(context, stripe, answer, found);
  return { answer: await ask(context, id, () => stripe.subscriptions.update(id, { cancel_at_period_end: true })) };
};

const goOn: Step = async (context, stripe, answer) => {
  const { id, status, cancel_at, cancel_at_period_end } = answer.subscription;
  if (hasEnded(status)) throw subscriptionEnded();
  const { setAside: kept } = await readRecord(context.store, subscriptions, id);
  const isEnding = cancel_at || cancel_at_period_end;
  if (!isEnding && !kept) return { answer };
  const found = await findSchedule(context, stripe, answer.subscription);
  refuseOthersSchedule(found);
  // Stripe's portal may set the date and not the flag.
  const undo = cancel_at_period_end ? { cancel_at_period_end: false } : { cancel_at: "" as const };
  const resumed = isEnding ? await ask(context, id, () => stripe.subscriptions.update(id, undo)) : answer;
  return kept ? bringBack(context, stripe, resumed, found, kept) : { answer: resumed };
};

const STEPS = { endAtOnce, endWithPeriod, goOn };

function take(context: PipelineContext, id: string, step: keyof typeof STEPS): Promise<SubscriptionSnapshot> {
  return withStripe(context, "cancellations", (stripe) =>
    withLease(context, id, { step }, async () => {
      const before = await retrieve(context, stripe, id);
      return storeAnswer(context, await STEPS[step](context, stripe, before));
    }),
  );
}

export async function cancelSubscription(
  context: PipelineContext,
  request: SubscriptionRequest & { when?: ChangeTiming | undefined },
): Promise<SubscriptionSnapshot> {
  const chosen = await chooseSubscription(context, request);
  if (request.when !== "now") return take(context, chosen.stripeId, "endWithPeriod");
  if (!request.subscriptionId) await refuseIfRepeated(context, chosen);
  return take(context, chosen.stripeId, "endAtOnce");
}

/** Withdraws a cancellation, and brings back the change that waited before it. */
export async function resumeSubscription(
  context: PipelineContext,
  request: SubscriptionRequest,
): Promise<SubscriptionSnapshot> {
  return take(context, (await chooseSubscription(context, request)).stripeId, "goOn");
}
