// An erasure, a page at a time: the customer's records, then the whole ledger, then deliveries that outlive it.
// Nothing lists a customer's ledger entries, since that would cost a write for every event to serve a rare request.

import { stripeCustomerOf } from "../../billing/customers/customer.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { type Entry, EVENT_LOG, entryIdOf, type Outcome, outcomeKey, TASK_LOG } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { type Ref, refOf, shardsOf, sortable } from "../../engine/store/keys.ts";
import { getAll, getOne, indexedItemPage, itemPage } from "../../engine/store/reading.ts";
import type { Item, Store, Write } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { type Delivery, deliveryKey, failedList, openList } from "../../pipeline/delivery/deliveries.ts";
import { type Receiver, receivers } from "../../pipeline/delivery/receivers.ts";
import { NEXT_PASS_MS } from "../../pipeline/projection/erasure.ts";
import { refresh } from "../../pipeline/projection/refresh.ts";
import type { Pointer } from "../../pipeline/records/pointers.ts";
import { customers } from "../../pipeline/records/records.ts";
import { type ErasureProgress, progressKey } from "./erase.ts";
import { isAboutErased, rewritten, scrubDelivery, scrubEmitted, scrubEntry } from "./scrub.ts";

const RECORDS_PER_STEP = 6;
const ITEMS_PER_STEP = 300;

type Erase = TaskOf<"erase">;

/** Each scrub is idempotent and stands alone, so it need not join the step's transaction. */
async function writeNow(store: Store, writes: Write[]): Promise<void> {
  if (writes.length) await store.write(writes);
}

async function eraseRecords(commit: Commit, task: Erase): Promise<Erase> {
  const { customerId, after } = task;
  const customer = await commit.peek(customers, customerId);
  // The ledger's turn is still to come, so these records need no pass of their own.
  await commit.update(customers, customerId, { nextErasureAt: commit.now + 1 });
  const request = { pks: [refOf("customer", customerId)], after, limit: RECORDS_PER_STEP };
  const { rows, next } = await itemPage<Partial<Pointer>>(commit.store, request);
  const refs = rows.flatMap(({ data }): Ref[] => {
    const payerId = data.placement?.payerId;
    return data.ref ? [data.ref, ...(payerId ? [refOf("payer", payerId)] : [])] : [];
  });
  const ownPayer = stripeCustomerOf(customerId, customer);
  await refresh(commit, { kind: "refresh", refs: [...refs, ...(ownPayer ? [refOf("payer", ownPayer)] : [])] });
  return next ? { ...task, after: next } : { kind: "erase", customerId, step: "ledger" };
}

async function eraseOutcome(commit: Commit, store: Store, entryId: string, all: Receiver[]): Promise<void> {
  const outcome = await getOne<Outcome>(commit.store, outcomeKey(entryId));
  if (!outcome) return;
  const scrubbed = await Promise.all(outcome.data.emitted.map((emitted) => scrubEmitted(commit, emitted)));
  const emitted = outcome.data.emitted.map((whole, n) => scrubbed[n] ?? whole);
  await writeNow(store, rewritten(outcome, { ...outcome.data, emitted }));
  for (const each of scrubbed.filter((one) => one !== null)) {
    const keys = all.map(({ id }) => deliveryKey(id, each.event.id));
    for (const item of await getAll<Delivery>(commit.store, keys))
      if (item) await writeNow(store, scrubDelivery(item, each));
  }
}

async function eraseLedger(commit: Commit, task: Erase, store: Store): Promise<Erase> {
  const { after, entriesChecked = 0, until = commit.now, ...rest } = task;
  const all = await readSingleton(commit.store, receivers);
  // What arrives from now on is scrubbed as it is projected.
  const range = { pks: [EVENT_LOG, TASK_LOG].flatMap(shardsOf), to: sortable(until + 1), after, limit: ITEMS_PER_STEP };
  const { rows, next } = await indexedItemPage<Entry>(commit.store, range);
  await concurrently(rows, 32, async (item: Item<Entry>) => {
    if (await isAboutErased(commit, item.data)) await writeNow(store, await scrubEntry(commit, entryIdOf(item)));
    await eraseOutcome(commit, store, entryIdOf(item), all);
  });
  const checked = { ...rest, entriesChecked: entriesChecked + rows.length };
  return next ? { ...checked, until, after: next } : { ...checked, step: "deliveries" };
}

async function eraseDeliveries(commit: Commit, task: Erase, store: Store): Promise<Erase | null> {
  const lists = (await readSingleton(commit.store, receivers))
    .flatMap(({ id }) => [failedList(id), openList(id)])
    .sort();
  const [list, following] = lists.filter((each) => each >= (task.list ?? ""));
  if (!list) return null;
  const { after, ...rest } = task;
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, { pks: [list], after, limit: ITEMS_PER_STEP });
  await concurrently(rows, 32, async (item) => {
    const emitted = item.data.emitted && (await scrubEmitted(commit, item.data.emitted));
    if (emitted) await writeNow(store, scrubDelivery(item, emitted));
  });
  return next ? { ...rest, list, after: next } : following ? { ...rest, list: following } : null;
}

const STEPS = { records: eraseRecords, ledger: eraseLedger, deliveries: eraseDeliveries };

export async function erase(commit: Commit, task: Erase, { store }: Context): Promise<void> {
  const { customerId, isRepeat, entriesChecked = 0 } = task;
  const next = await STEPS[task.step](commit, task, store);
  if (next) commit.spawn(next);
  if (isRepeat) return;
  commit.put(progressKey(customerId), {
    finished: !next,
    entriesChecked: next?.entriesChecked ?? entriesChecked,
  } satisfies ErasureProgress);
  // The index may have lagged, and an attempt in flight may yet write down the event that it read before the erasure.
  const recent = { step: "ledger", after: sortable(commit.now - NEXT_PASS_MS), isRepeat: true } as const;
  if (task.step === "records" && next?.step === "ledger")
    commit.spawn({ kind: "erase", customerId, ...recent }, commit.now + NEXT_PASS_MS);
}
