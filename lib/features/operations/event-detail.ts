// One entry in full: what Stripe sent, whose it is, and all that followed from it.
import { type Outcome, outcomeKey } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { payloadOf, readEntry } from "../search/entries.ts";
import { withOwner } from "./events.ts";
import { readTrail } from "./timeline.ts";
import type { EventDetail, EventTrail } from "./views.ts";

const MAX_FOLLOW_UPS = 25;

/** Its tasks, then theirs, and so on. */
async function followUpsOf(store: Store, id: string): Promise<EventTrail[]> {
  const ids: string[] = [];
  let generation = [id];
  while (generation.length) {
    const outcomes = await getAll<Outcome>(store, generation.map(outcomeKey));
    generation = outcomes.flatMap((item) => item?.data.followUps ?? []).slice(0, MAX_FOLLOW_UPS - ids.length);
    ids.push(...generation);
  }
  return Promise.all(ids.map((each) => readTrail(store, each)));
}

export async function readEventDetail(context: Context, id: string): Promise<EventDetail> {
  const { store } = context;
  const [trail, entry] = await Promise.all([readTrail(store, id), readEntry(store, id)]);
  const [event, payload, followUps] = await Promise.all([
    withOwner(context, trail),
    payloadOf(store, entry),
    followUpsOf(store, id),
  ]);
  return { ...event, payload, followUps };
}
