// Puts a subscription's schedule right when no call is there to: after one that broke off, or a change made in Stripe.

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import { MINUTE_MS } from "../../../billing/common/time.ts";
import { latest } from "../../../billing/facts/history.ts";
import type { Commit, Edit } from "../../../engine/commit.ts";
import type { StripeContext } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { type SubscriptionRecord, subscriptions } from "../../../pipeline/records/records.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, NO_KEY } from "../common/stripe-calls.ts";
import { applyAnswer, retrieve } from "./answers.ts";
import { withLease } from "./lease.ts";
import { findSchedule, releaseSchedule, scheduleIntents } from "./schedules.ts";
import { bringBack, isReadyForChange } from "./set-aside.ts";

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    /** Brings back a change that was set aside, records one that waits, or releases a schedule that has none. */
    settleSchedule: { subscriptionId: string; since: number; intentId?: string };
  }
}

/** By then, a call that was cut short has reached Stripe or never will. */
const SETTLE_AFTER_MS = 15 * MINUTE_MS;

/** Comes before a call makes a schedule, so that one which it leaves half made is found. */
export async function intendSchedule(context: PipelineContext, subscriptionId: string): Promise<void> {
  const intentId = randomUUID();
  await commitRequest(context, async (commit) => {
    await commit.update(scheduleIntents, subscriptionId, { intentId });
    const task = { kind: "settleSchedule", subscriptionId, since: commit.now, intentId } as const;
    commit.setTimer(task, commit.now + SETTLE_AFTER_MS);
  });
}

/**
 * Stripe would keep a schedule for a further period, and its portal cannot change a subscription that has one.
 * One that an upgrade has overtaken would undo that upgrade.
 */
function hasFinishedSchedule({ before, after }: Edit<SubscriptionRecord>): boolean {
  if (!before.snapshot?.scheduledChange || !after.history) return false;
  const isOver = !after.snapshot?.scheduledChange || !isDeepStrictEqual(before.snapshot.items, after.snapshot.items);
  return isOver && latest(after.history).scheduleId === after.scheduledChange?.scheduleId;
}

/** It goes by the state and not by a difference, since the withdrawal's event can overtake the cancellation's. */
function isOwedItsChange({ before, after: { setAside, history } }: Edit<SubscriptionRecord>): boolean {
  if (!setAside || !history || history === before.history) return false;
  return isReadyForChange(latest(history), setAside.change);
}

export function settleSchedules(commit: Commit): void {
  for (const edit of commit.edits(subscriptions)) {
    if (!hasFinishedSchedule(edit) && !isOwedItsChange(edit)) continue;
    commit.setTimer({ kind: "settleSchedule", subscriptionId: edit.id, since: commit.now }, commit.now);
  }
}

async function settle(commit: Commit, context: StripeContext, stripe: Stripe, subscriptionId: string): Promise<void> {
  // Read under the lease, since the call that held it before may have withdrawn the change.
  const { setAside } = await readRecord(context.store, subscriptions, subscriptionId);
  const answer = await retrieve(context, stripe, subscriptionId);
  const found = await findSchedule(context, stripe, answer.subscription);
  if (setAside) {
    const made = await bringBack(context, stripe, answer, found, setAside);
    if (made.settlesSetAside) return applyAnswer(commit, made);
  }
  if (found.owner !== "billhook") return;
  if (found.change) await applyAnswer(commit, { answer, scheduledChange: found.change });
  else await releaseSchedule(context, stripe, answer, found);
}

export async function settleSchedule(
  commit: Commit,
  task: TaskOf<"settleSchedule">,
  context: StripeContext,
): Promise<void> {
  const { subscriptionId } = task;
  // Read before Stripe is asked, so that a change that follows makes this commit start again.
  const { intentId } = await commit.read(scheduleIntents, subscriptionId);
  const { setAside } = await commit.read(subscriptions, subscriptionId);
  /** A task that fails is under attention, and can be replayed. */
  function giveUp(cause: string): void {
    if (setAside) throw new Error(`${subscriptionId} lacks its change to ${setAside.change.planKey}: ${cause}`);
  }
  const stripe = await context.stripe();
  if (!stripe) return giveUp(NO_KEY);
  try {
    await withLease(context, subscriptionId, { task: task.kind }, () =>
      settle(commit, context, stripe, subscriptionId),
    );
  } catch (error) {
    const mayPass = error instanceof BusyError || failureOf(error).cause === "busy";
    return mayPass ? tryAgainLater(commit, context, task, task.since) : giveUp(failureOf(error).summary);
  }
  if (intentId === task.intentId) await commit.update(scheduleIntents, subscriptionId, { intentId: null });
}
