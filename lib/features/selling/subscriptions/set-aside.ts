// Stripe cannot set a subscription to end while it has a schedule. The change that waited is set aside, and comes back
// when the cancellation is withdrawn, through billhook or in Stripe.

import { randomUUID } from "node:crypto";
import type Stripe from "stripe";
import { SECOND_MS } from "../../../billing/common/time.ts";
import type { SubscriptionState } from "../../../billing/facts/facts.ts";
import { cancelsAt } from "../../../billing/subscriptions/status.ts";
import type { PendingChange } from "../../../billing/subscriptions/subscription.ts";
import type { Context } from "../../../engine/ports.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { type Answer, ask, type Made, retrieve } from "./answers.ts";
import {
  type FoundSchedule,
  type NextItem,
  nextItemOf,
  releaseSchedule,
  scheduleChange,
  stillHolds,
  updateTo,
} from "./schedules.ts";

export interface SetAside {
  /** It is new each time, so that whoever is just bringing the same change back has to look again. */
  id: string;
  change: PendingChange;
  next: NextItem;
}

declare module "../../../pipeline/records/records.ts" {
  interface SubscriptionRecord {
    /** It is kept here so that projection sees it with no further read. */
    setAside?: SetAside | undefined;
  }
}

export async function setAside(context: PipelineContext, id: string, found: FoundSchedule): Promise<void> {
  if (found.owner !== "billhook" || !found.change) return;
  const kept = { id: randomUUID(), change: found.change, next: nextItemOf(found.schedule) };
  await commitRequest(context, (commit) => commit.update(subscriptions, id, { setAside: kept }));
}

/** It is not set to end. Nor has a renewal gone unpaid, since a backdated change would credit that. */
export function isReadyForChange(state: SubscriptionState, change: PendingChange): boolean {
  const isPaidUp = state.status === "active" || state.status === "trialing";
  const isAhead = (state.periodStart ?? 0) * SECOND_MS < Date.parse(change.effectiveAt);
  return cancelsAt(state) === null && (isPaidUp || (isAhead && state.status === "past_due"));
}

export async function bringBack(
  context: Context,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
  { change, next }: SetAside,
): Promise<Made> {
  const { subscription, fact } = answer;
  const settled = { answer, settlesSetAside: true };
  if (found.owner === "billhook" && found.change) return { ...settled, scheduledChange: found.change };
  const isOvertaken = found.owner === "other" || !stillHolds(subscription, next);
  if (isOvertaken) return { ...settled, answer: await releaseSchedule(context, stripe, answer, found) };
  if (!isReadyForChange(fact.observation.state, change)) return { answer };

  const dueAt = Date.parse(change.effectiveAt) / SECOND_MS;
  if (fact.observation.state.periodStart !== dueAt) {
    const scheduledChange = await scheduleChange(context, stripe, answer, found, next, change);
    return { ...settled, scheduledChange, answer: await retrieve(context, stripe, subscription.id) };
  }
  // It has renewed on the old terms. Stripe takes the credit off that invoice while it is a draft, or else off the next.
  await releaseSchedule(context, stripe, answer, found);
  const backdated: Stripe.SubscriptionUpdateParams = {
    ...updateTo(subscription, next),
    proration_behavior: "always_invoice",
    proration_date: dueAt,
  };
  const changed = await ask(context, subscription.id, () => stripe.subscriptions.update(subscription.id, backdated));
  return { ...settled, answer: changed };
}
