// The projector: gives each ledger entry its one outcome, then enqueues the domain events.

import { groupBy } from "../../billing/common/collections.ts";
import { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { errorReport } from "../../engine/error-report.ts";
import {
  causeOf,
  type Entry,
  entryKey,
  isTask,
  type Outcome,
  outcomeKey,
  type TaskEntry,
} from "../../engine/ledger.ts";
import { isTransient, retrying } from "../../engine/retrying.ts";
import { getAll, getOne } from "../../engine/store/reading.ts";
import { dispatch } from "../delivery/dispatch.ts";
import { prepareDeployment } from "../deployment/deployment.ts";
import { applyEntry, callsStripe } from "./apply-entry.ts";
import { commitEntry } from "./commit.ts";
import { commitFailure } from "./failure.ts";
import type { PipelineContext } from "./features.ts";

const CUSTOMERS_AT_ONCE = 32;

function outcomeOf(context: PipelineContext, entry: Entry): Promise<Outcome> {
  return retrying(context.clock, async (tries) => {
    // A repeat is rare and its commit would be refused. So the first try does not look for an event's outcome, and
    // for a task's, which may call Stripe or send messages, it looks at half the price.
    const mayBeDone = tries > 0 || isTask(entry);
    const known = mayBeDone && (await getOne<Outcome>(context.store, outcomeKey(entry.id), { consistent: tries > 0 }));
    if (known) return known.data;
    try {
      const commit = new Commit(context, causeOf(entry));
      const verdict = await applyEntry(commit, entry, context);
      return await commitEntry(context, commit, entry, verdict);
    } catch (error) {
      if (isTransient(error)) throw error;
      return commitFailure(context, entry, error);
    }
  });
}

function stripeObjectOf(entry: Entry): Record<string, unknown> | undefined {
  if (!isTask(entry)) return entry.event?.data.object;
  return entry.task.kind === "import" ? (entry.task.object as Record<string, unknown>) : undefined;
}

/** Entries that probably touch the same records go one after another, in the order in which they came. */
function affinity(entry: Entry): unknown {
  const object = stripeObjectOf(entry);
  if (object) return object.customer ?? object.payment_intent ?? object.id ?? entry.id;
  return (isTask(entry) && entry.cause.source.objectId) || entry.id;
}

/** An entry that already has its outcome is enqueued again, in case its projector died before the queue. */
async function projectAll(
  context: PipelineContext,
  entries: readonly Entry[],
  isPutOff: (entry: TaskEntry) => boolean | Promise<boolean>,
): Promise<string[]> {
  const unfinished: string[] = [];
  const outcomes: Outcome[] = [];
  const giveUp = (ids: string[], error: unknown): void => {
    unfinished.push(...ids);
    context.report(errorReport("projection", error));
  };

  await prepareDeployment(context);
  const inOrder = entries.toSorted((a, b) => a.receivedAt - b.receivedAt);
  await concurrently(groupBy(inOrder, affinity).values(), CUSTOMERS_AT_ONCE, async (related) => {
    for (const entry of related) {
      try {
        if (isTask(entry) && (await isPutOff(entry))) await context.queue.wake(entry.id, entry.receivedAt);
        else outcomes.push(await outcomeOf(context, entry));
      } catch (error) {
        giveUp([entry.id], error);
      }
    }
  });
  const projectedIds = outcomes.map(({ entryId }) => entryId);
  await dispatch(context, outcomes).catch((error) => giveUp(projectedIds, error));
  return unfinished;
}

const isEarly = ({ clock }: PipelineContext, entry: TaskEntry): boolean => entry.receivedAt > clock.now();

/**
 * Projects a batch of the change feed, and gives the ids of the entries that the caller should bring again. The next
 * batch waits for this one, so a task that calls Stripe is handed to the queue.
 */
export function project(context: PipelineContext, entries: readonly Entry[]): Promise<string[]> {
  return projectAll(context, entries, (entry) => isEarly(context, entry) || callsStripe(context, entry.task));
}

/** Like `project`, for entries that the queue or the sweeper names. Nothing waits behind these. */
export async function projectIds(context: PipelineContext, ids: readonly string[]): Promise<string[]> {
  const items = await getAll<Entry>(context.store, ids.map(entryKey));
  const entries = items.flatMap((item) => item?.data ?? []);
  return projectAll(context, entries, (entry) => isEarly(context, entry));
}
