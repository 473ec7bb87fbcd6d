// Scrubs a page of the ledger, or of a receiver's deliveries, of whatever is about anyone who is erased.
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { type Entry, EVENT_LOG, entryIdOf, type Outcome, outcomeKey, TASK_LOG } from "../../engine/ledger.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { shardsOf, sortable } from "../../engine/store/keys.ts";
import { getAll, indexedItemPage } from "../../engine/store/reading.ts";
import type { Item, Store, Write } from "../../engine/store/store.ts";
import { type Delivery, deliveryKey } from "../../pipeline/delivery/deliveries.ts";
import { type Receiver, receivers } from "../../pipeline/delivery/receivers.ts";
import { isAboutErased, rewritten, scrubDelivery, scrubEmitted, scrubEntry } from "./scrub.ts";

const ITEMS_PER_STEP = 300;
const AT_ONCE = 32;

/** Each scrub is idempotent and stands alone, so it need not join the step's transaction. */
async function writeNow(store: Store, writes: Write[]): Promise<void> {
  if (writes.length) await store.write(writes);
}

async function scrubOutcome(commit: Commit, store: Store, outcome: Item<Outcome>, all: Receiver[]): Promise<void> {
  const scrubbed = await Promise.all(outcome.data.emitted.map((emitted) => scrubEmitted(commit, emitted)));
  const emitted = outcome.data.emitted.map((whole, n) => scrubbed[n] ?? whole);
  await writeNow(store, rewritten(outcome, { ...outcome.data, emitted }));
  for (const each of scrubbed.filter((one) => one !== null)) {
    const keys = all.map(({ id }) => deliveryKey(id, each.event.id));
    for (const item of await getAll<Delivery>(commit.store, keys))
      if (item) await writeNow(store, scrubDelivery(item, each));
  }
}

export async function scrubLedgerPage(
  commit: Commit,
  store: Store,
  after: string | undefined,
  until: number,
): Promise<{ checked: number; next: string | undefined }> {
  const all = await readSingleton(commit.store, receivers);
  const range = { pks: [EVENT_LOG, TASK_LOG].flatMap(shardsOf), to: sortable(until + 1), after, limit: ITEMS_PER_STEP };
  const { rows, next } = await indexedItemPage<Entry>(commit.store, range);
  const outcomeKeys = rows.map((item) => outcomeKey(entryIdOf(item)));
  const outcomes = await getAll<Outcome>(commit.store, outcomeKeys);
  await concurrently(rows.entries(), AT_ONCE, async ([n, { data: entry }]) => {
    if (await isAboutErased(commit, entry)) await writeNow(store, await scrubEntry(commit, entry.id));
    const outcome = outcomes[n];
    if (outcome) await scrubOutcome(commit, store, outcome, all);
  });
  return { checked: rows.length, next };
}

/** Gives where to go on. */
export async function scrubDeliveryPage(
  commit: Commit,
  store: Store,
  list: string,
  after: string | undefined,
): Promise<string | undefined> {
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, { pks: [list], after, limit: ITEMS_PER_STEP });
  await concurrently(rows, AT_ONCE, async (item) => {
    const emitted = item.data.emitted && (await scrubEmitted(commit, item.data.emitted));
    if (emitted) await writeNow(store, scrubDelivery(item, emitted));
  });
  return next;
}
