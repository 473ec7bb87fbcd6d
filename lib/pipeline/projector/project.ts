// The projector: gives each ledger entry its one outcome, then enqueues the domain events.
import { groupBy } from "../../billing/common/collections.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { dispatch } from "../delivery/dispatch.ts";
import { prepareDeployment } from "../deployment/deployment.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { isTransient, retrying } from "../../engine/retrying.ts";
import { type Entry, entryKey, type Outcome, outcomeKey, putOutcome, setEntryExpiry } from "../../engine/ledger.ts";
import { getAll, getOne } from "../../engine/store/reading.ts";
import { applyEntry } from "./apply-entry.ts";
import { COMPLETED, conclude, type Verdict } from "./commit.ts";
import { Unit } from "../../engine/commit.ts";

const CUSTOMERS_AT_ONCE = 32;
const LONGEST_WAKE_MS = 15 * MINUTE_MS;
const MAX_ERROR_LENGTH = 1000;

const newUnit = (context: StripeContext, entry: Entry): Unit =>
  new Unit(context, "task" in entry ? entry.cause : { source: { provider: "stripe", eventId: entry.id } });

async function commit(context: StripeContext, unit: Unit, entry: Entry, verdict: Verdict): Promise<Outcome> {
  const outcome = await conclude(unit, entry, verdict);
  await context.store.write([putOutcome(outcome), ...unit.writes()]);
  const { entryId, type, status, error, emitted, at, receivedAt } = outcome;
  const types = emitted.map(({ event }) => event.type);
  context.report({ what: "projected", entryId, type, status, error, emitted: types, lagMs: at - receivedAt });
  return outcome;
}

/** Records a failure that trying again would only repeat, in such a way that it holds up nothing else. */
async function commitFailure(context: StripeContext, entry: Entry, error: unknown): Promise<Outcome> {
  const unit = newUnit(context, entry);
  const task = "task" in entry ? entry.task : undefined;
  if (task?.kind === "refresh" && task.refs.length > 1) {
    for (const ref of task.refs) unit.spawn({ kind: "refresh", refs: [ref] });
    return commit(context, unit, entry, COMPLETED);
  }
  const message = (error instanceof Error ? error.message : String(error)).slice(0, MAX_ERROR_LENGTH);
  // The entry that was replayed still stands as failed, and once is enough.
  if (task?.kind === "replay") return commit(context, unit, entry, { status: "completed", error: message });
  await setEntryExpiry(context.store, entry.id, undefined);
  return commit(context, unit, entry, { status: "failed", error: message });
}

function outcomeOf(context: StripeContext, entry: Entry): Promise<Outcome> {
  return retrying(context.clock, async (tries) => {
    // A repeated event is rare and its commit would be refused, so the first try does not look.
    const known = (tries > 0 || "task" in entry) && (await getOne<Outcome>(context.store, outcomeKey(entry.id)));
    if (known) return known.data;
    try {
      const unit = newUnit(context, entry);
      return await commit(context, unit, entry, await applyEntry(unit, entry, context));
    } catch (error) {
      if (isTransient(error)) throw error;
      return commitFailure(context, entry, error);
    }
  });
}

/** Entries that probably touch the same records go one after another, in the order in which they came. */
function affinity(entry: Entry): unknown {
  if ("task" in entry && entry.task.kind !== "import") return entry.cause.source.objectId ?? entry.id;
  const object = (
    "task" in entry && "object" in entry.task ? entry.task.object : "event" in entry && entry.event?.data.object
  ) as Record<string, unknown> | undefined;
  return object?.customer ?? object?.payment_intent ?? object?.id ?? entry.id;
}

/**
 * Gives the ids of the entries that are left unfinished, which the caller should bring again. An entry that already
 * has its outcome is enqueued again, in case its projector died between the commit and the queue.
 */
export async function project(context: StripeContext, entries: readonly Entry[]): Promise<string[]> {
  const { clock, queue, report } = context;
  const unfinished: string[] = [];
  const outcomes: Outcome[] = [];
  const giveUp = (ids: string[], error: unknown): void => {
    unfinished.push(...ids);
    report({ what: "error", during: "projection", error: String(error) });
  };

  await prepareDeployment(context);
  const inOrder = entries.toSorted((a, b) => a.receivedAt - b.receivedAt);
  await concurrently(groupBy(inOrder, affinity).values(), CUSTOMERS_AT_ONCE, async (related) => {
    for (const entry of related) {
      try {
        const wait = "task" in entry ? entry.receivedAt - clock.now() : 0;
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
export async function projectIds(context: StripeContext, ids: readonly string[]): Promise<string[]> {
  const items = await getAll<Entry>(context.store, ids.map(entryKey));
  return project(
    context,
    items.flatMap((item) => item?.data ?? []),
  );
}
