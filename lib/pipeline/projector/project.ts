// The projector: gives each ledger entry its one outcome, then enqueues the domain events.

import { groupBy } from "../../billing/common/collections.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { errorReport } from "../../engine/error-report.ts";
import {
  COMPLETED,
  type Entry,
  entryKey,
  isTask,
  type Outcome,
  outcomeKey,
  setEntryExpiry,
} from "../../engine/ledger.ts";
import { isTransient, retrying } from "../../engine/retrying.ts";
import { getAll, getOne } from "../../engine/store/reading.ts";
import { dispatch } from "../delivery/dispatch.ts";
import { prepareDeployment } from "../deployment/deployment.ts";
import { applyEntry } from "./apply-entry.ts";
import { commitEntry } from "./commit.ts";
import type { PipelineContext } from "./features.ts";

const CUSTOMERS_AT_ONCE = 32;
const LONGEST_WAKE_MS = 15 * MINUTE_MS;
const MAX_ERROR_LENGTH = 1000;

const newCommit = (context: PipelineContext, entry: Entry): Commit =>
  new Commit(context, isTask(entry) ? entry.cause : { source: { provider: "stripe", eventId: entry.id } });

/** Records a failure that trying again would only repeat, in such a way that it holds up nothing else. */
async function commitFailure(context: PipelineContext, entry: Entry, error: unknown): Promise<Outcome> {
  const commit = newCommit(context, entry);
  const task = isTask(entry) ? entry.task : undefined;
  if (task?.kind === "refresh" && task.refs.length > 1) {
    for (const ref of task.refs) commit.spawn({ kind: "refresh", refs: [ref] });
    return commitEntry(context, commit, entry, COMPLETED);
  }
  const message = (error instanceof Error ? error.message : String(error)).slice(0, MAX_ERROR_LENGTH);
  // The entry that was replayed still stands as failed, and once is enough.
  if (task?.kind === "replay") return commitEntry(context, commit, entry, { status: "completed", error: message });
  await setEntryExpiry(context.store, entry.id, undefined);
  return commitEntry(context, commit, entry, { status: "failed", error: message });
}

function outcomeOf(context: PipelineContext, entry: Entry): Promise<Outcome> {
  return retrying(context.clock, async (tries) => {
    // A repeated event is rare and its commit would be refused, so the first try does not look.
    const known = (tries > 0 || isTask(entry)) && (await getOne<Outcome>(context.store, outcomeKey(entry.id)));
    if (known) return known.data;
    try {
      const commit = newCommit(context, entry);
      return await commitEntry(context, commit, entry, await applyEntry(commit, entry, context));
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

/**
 * Gives the ids of the entries that are left unfinished, which the caller should bring again. An entry that already
 * has its outcome is enqueued again, in case its projector died between the commit and the queue.
 */
export async function project(context: PipelineContext, entries: readonly Entry[]): Promise<string[]> {
  const { clock, queue, report } = context;
  const unfinished: string[] = [];
  const outcomes: Outcome[] = [];
  const giveUp = (ids: string[], error: unknown): void => {
    unfinished.push(...ids);
    report(errorReport("projection", error));
  };

  await prepareDeployment(context);
  const inOrder = entries.toSorted((a, b) => a.receivedAt - b.receivedAt);
  await concurrently(groupBy(inOrder, affinity).values(), CUSTOMERS_AT_ONCE, async (related) => {
    for (const entry of related) {
      try {
        const wait = isTask(entry) ? entry.receivedAt - clock.now() : 0;
        if (wait > 0) await queue.wake(entry.id, clock.now() + Math.min(wait, LONGEST_WAKE_MS));
        else outcomes.push(await outcomeOf(context, entry));
      } catch (error) {
        giveUp([entry.id], error);
      }
    }
  });
  await dispatch(context, outcomes).catch((error) =>
    giveUp(
      outcomes.map(({ entryId }) => entryId),
      error,
    ),
  );
  return unfinished;
}

/** Like `project`, for entries that are known only by id. */
export async function projectIds(context: PipelineContext, ids: readonly string[]): Promise<string[]> {
  const items = await getAll<Entry>(context.store, ids.map(entryKey));
  return project(
    context,
    items.flatMap((item) => item?.data ?? []),
  );
}
