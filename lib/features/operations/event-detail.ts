// One entry in full: what Stripe sent, whose it is, and all that followed from it.
import { entryIdOf, isTask, TASK_LOG, type TaskEntry } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { shardsOf, sortable, startingWith } from "../../engine/store/keys.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { payloadOf, readEntry } from "../search/entries.ts";
import { withOwner } from "./events.ts";
import { readTrail } from "./timeline.ts";
import type { EventDetail, EventTrail } from "./views.ts";

const MAX_FOLLOW_UPS = 25;
const TASKS_SEARCHED = 100;

/** A commit's tasks are due at its own time, so they are found with no list of them. */
async function tasksLeftAt(store: Store, time: string, stripeEventId: string): Promise<string[]> {
  const range = { pks: shardsOf(TASK_LOG), ...startingWith(sortable(Date.parse(time))), limit: TASKS_SEARCHED };
  const { rows } = await indexedItemPage<TaskEntry>(store, range);
  return rows.filter(({ data }) => data.cause.source.eventId === stripeEventId).map(entryIdOf);
}

async function followUpsOf(store: Store, event: EventTrail): Promise<EventTrail[]> {
  const found = new Map([[event.id, event]]);
  for (const { projectedAt } of found.values()) {
    const ids = projectedAt ? await tasksLeftAt(store, projectedAt, event.id) : [];
    const fresh = ids.filter((id) => !found.has(id)).slice(0, MAX_FOLLOW_UPS + 1 - found.size);
    for (const trail of await Promise.all(fresh.map((id) => readTrail(store, id)))) found.set(trail.id, trail);
  }
  return [...found.values()].slice(1);
}

export async function readEventDetail(context: Context, id: string): Promise<EventDetail> {
  const { store } = context;
  const [trail, entry] = await Promise.all([readTrail(store, id), readEntry(store, id)]);
  const [event, payload, followUps] = await Promise.all([
    withOwner(context, trail),
    payloadOf(store, entry),
    entry && !isTask(entry) ? followUpsOf(store, trail) : [],
  ]);
  return { ...event, payload, followUps };
}
