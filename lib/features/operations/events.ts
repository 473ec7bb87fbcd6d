// What became of each ledger entry, and how a failed one is resolved.

import { compareText } from "../../billing/common/collections.ts";
import { isoFromMs } from "../../billing/common/time.ts";
import {
  type Entry,
  EVENT_LOG,
  entryIdOf,
  entryKey,
  type Outcome,
  outcomeKey,
  outcomeList,
  putOutcome,
  putTask,
  typeOfEntry,
} from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { retrying } from "../../engine/retrying.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { type Paging, type Placed, search } from "../../engine/store/bounded.ts";
import { shardsOf } from "../../engine/store/keys.ts";
import { getAll, getOne, indexPage, type Page } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { sweepCursors } from "../../pipeline/sweeper/cursors.ts";
import { ownerOfEntry, readEntry } from "../search/entries.ts";
import type { EventView } from "./views.ts";

export function viewOfOutcome(outcome: Outcome): EventView {
  const { entryId: id, type, status, error, receivedAt, at, previous, emitted } = outcome;
  return {
    id,
    type,
    status,
    error,
    receivedAt: isoFromMs(receivedAt),
    projectedAt: isoFromMs(at),
    customerIds: previous.map(([customerId]) => customerId),
    emitted: emitted.map(({ event }) => event.type),
  };
}

const viewOfWaiting = (entry: Entry): EventView => ({
  id: entry.id,
  type: typeOfEntry(entry),
  status: "received",
  error: null,
  receivedAt: isoFromMs(entry.receivedAt),
  projectedAt: null,
  customerIds: [],
  emitted: [],
});

/** An entry holds the whole payload, so it is read only while there is no outcome. */
async function readEvents(store: Store, ids: readonly string[]): Promise<Map<string, EventView>> {
  const outcomes = await getAll<Outcome>(store, ids.map(outcomeKey));
  const waiting = await getAll<Entry>(store, ids.filter((_, n) => !outcomes[n]).map(entryKey));
  const views = [
    ...outcomes.flatMap((item) => (item ? viewOfOutcome(item.data) : [])),
    ...waiting.flatMap((item) => (item ? viewOfWaiting(item.data) : [])),
  ];
  return new Map(views.map((view) => [view.id, view]));
}

export async function readEvent(store: Store, id: string): Promise<EventView> {
  const view = (await readEvents(store, [id])).get(id);
  if (view) return view;
  throw new RefusedError("not_found", "There is no such event. It has not arrived, or it is over 90 days old");
}

/** An outcome names only the customers that it changed. */
export async function withOwner<View extends EventView>(context: Context, view: View): Promise<View> {
  if (view.customerIds.length) return view;
  const owner = await ownerOfEntry(context, await readEntry(context.store, view.id));
  return owner === null ? view : { ...view, customerIds: [owner] };
}

/** The place in the log before which everything is projected. */
async function finishedUpTo(store: Store): Promise<string | undefined> {
  const reached = await readSingleton(store, sweepCursors);
  return shardsOf(EVENT_LOG)
    .map((pk) => reached[pk] ?? "")
    .sort(compareText)[0];
}

/** Newest first. The failed ones include billhook's own tasks. */
export async function listEvents(
  context: Context,
  status: EventView["status"] | undefined,
  paging: Paging,
): Promise<Page<EventView>> {
  const { store } = context;
  const pks = shardsOf(status === "failed" || status === "ignored" ? outcomeList(status) : EVENT_LOG);
  const from = status === "received" ? await finishedUpTo(store) : undefined;

  async function read(range: Paging): Promise<Page<Placed<EventView>>> {
    const { rows, next } = await indexPage(store, { ...range, pks, descending: true, ...(from && { from }) });
    const ids = rows.map(({ key }) => entryIdOf(key));
    const views = await readEvents(store, ids);
    const placed = rows.flatMap(({ key, index }): Placed<EventView>[] => {
      const view = views.get(entryIdOf(key));
      return view ? [[index.sk, view]] : [];
    });
    return { rows: placed, next };
  }

  const { rows, next } = await search(read, (event) => !status || event.status === status, paging);
  return { rows: await Promise.all(rows.map((event) => withOwner(context, event))), next };
}

/** Gives the id of the task that does it, whose own outcome says how it went. */
export async function replayEvent({ store, clock }: Context, entryId: string): Promise<string> {
  await readEvent(store, entryId);
  const task = putTask({ kind: "replay", entryId }, clock.now());
  await store.write([task]);
  return entryIdOf(task.item);
}

/** Lets a failed entry stand as ignored, and so expire. False when it is not a failed one. */
export function dismissEvent({ store, clock }: Context, entryId: string): Promise<boolean> {
  return retrying(clock, async (tries) => {
    const stored = await getOne<Outcome>(store, outcomeKey(entryId));
    if (stored?.data.status !== "failed") return tries > 0 && stored?.data.status === "ignored";
    const [at, error] = [clock.now(), `Dismissed after it failed: ${stored.data.error}`];
    await store.write([
      putOutcome({ ...stored.data, status: "ignored", error, at }, stored.version),
      putTask({ kind: "release", entryId }, at),
    ]);
    return true;
  });
}
