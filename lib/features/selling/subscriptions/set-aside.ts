// Stripe cannot set a subscription to end while it has a schedule. The change that waited is kept here for a resume.

import type Stripe from "stripe";
import { isoFromSeconds, MINUTE_MS } from "../../../billing/common/time.ts";
import type { PendingChange } from "../../../billing/subscriptions/subscription.ts";
import type { Context } from "../../../engine/ports.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import type { Answer } from "./answers.ts";
import { type FoundSchedule, type NextItem, nextItemOf, scheduleChange, stillHolds } from "./schedules.ts";

interface SetAside {
  change: PendingChange;
  next: NextItem;
  restoredAt: number | null;
}

const changesSetAside: Table<{ kept: SetAside | null }> = { kind: "changeSetAside", blank: { kept: null } };

/** A resume this soon after the one that restored a change is a repeat, and must not withdraw that change. */
const REPEATS_WITHIN_MS = MINUTE_MS;

async function keep(context: PipelineContext, id: string, kept: SetAside | null): Promise<void> {
  await commitRequest(context, (commit) => commit.update(changesSetAside, id, { kept }));
}

export async function setAside(context: PipelineContext, id: string, found: FoundSchedule): Promise<void> {
  if (found.owner !== "billhook" || !found.change) return;
  await keep(context, id, { change: found.change, next: nextItemOf(found.schedule), restoredAt: null });
}

export async function forgetSetAside(context: PipelineContext, id: string): Promise<void> {
  if ((await readRecord(context.store, changesSetAside, id)).kept) await keep(context, id, null);
}

/** Null once its period is over, or the subscription has changed in another way. */
export async function findSetAside(
  { store, clock }: Context,
  { subscription, fact }: Answer,
): Promise<SetAside | null> {
  const { kept } = await readRecord(store, changesSetAside, subscription.id);
  if (!kept || clock.now() >= (kept.restoredAt ?? Number.POSITIVE_INFINITY) + REPEATS_WITHIN_MS) return null;
  const isAhead = kept.change.effectiveAt === isoFromSeconds(fact.observation.state.periodEnd);
  return isAhead && stillHolds(subscription, kept.next) ? kept : null;
}

export async function restore(
  context: PipelineContext,
  stripe: Stripe,
  answer: Answer,
  found: FoundSchedule,
  kept: SetAside,
): Promise<PendingChange> {
  const waiting = found.owner === "billhook" ? found.change : null;
  const change = waiting ?? (await scheduleChange(context, stripe, answer, found, kept.next, kept.change));
  await keep(context, answer.subscription.id, { ...kept, restoredAt: context.clock.now() });
  return change;
}
