// Counts over time, from the keys of the index alone. Keeping counters would add a write to every event.

import { sum } from "../../billing/common/collections.ts";
import { HOUR_MS, isoFromMs } from "../../billing/common/time.ts";
import { eventIdAt } from "../../billing/events/stamping.ts";
import { EVENT_LOG, outcomeList } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { shardsOf, sortable, timeOfSortKey } from "../../engine/store/keys.ts";
import type { IndexEntry, Store } from "../../engine/store/store.ts";
import { failedList, timeOfEventId } from "../../pipeline/delivery/deliveries.ts";
import { liveReceivers } from "../receivers/receivers.ts";
import { ACCURACIES, type Series, type Traffic } from "./views.ts";

const BUCKETS = 24;
const KEYS_PER_READ = 600;

/** A list in the index, sorted by time and spread evenly over its partitions. */
interface TimedList {
  pks: string[];
  /** The least sort key at a time. No row has that very key. */
  keyAt(time: number): string;
  timeOf(sk: string): number;
}

const ledgerList = (list: string): TimedList => ({ pks: shardsOf(list), keyAt: sortable, timeOf: timeOfSortKey });

const deliveryList = (receiverId: string): TimedList => ({
  pks: [failedList(receiverId)],
  keyAt: eventIdAt,
  timeOf: timeOfEventId,
});

/** Counts every key while there are few. Past that, one partition stands for all of them. */
async function countOverTime(store: Store, list: TimedList, from: number, bucketMs: number): Promise<Series> {
  const { pks, keyAt, timeOf } = list;
  const read = (pk: string, start: number, buckets: number): Promise<IndexEntry[]> =>
    store.queryIndex({ pk, from: keyAt(start), to: keyAt(start + buckets * bucketMs), limit: KEYS_PER_READ });
  const isFull = (rows: IndexEntry[]): boolean => rows.length === KEYS_PER_READ;
  const starts = Array.from({ length: BUCKETS }, (_, n) => from + n * bucketMs);

  const whole = await Promise.all(pks.map((pk) => read(pk, from, BUCKETS)));
  if (!whole.some(isFull)) {
    const buckets = whole.flat().map(({ index }) => Math.floor((timeOf(index.sk) - from) / bucketMs));
    return { counts: starts.map((_, n) => buckets.filter((bucket) => bucket === n).length), accuracy: "exact" };
  }
  const samples = await Promise.all(starts.map((start) => read(pks[0] as string, start, 1)));
  const accuracy = samples.some(isFull) ? "capped" : pks.length > 1 ? "estimated" : "exact";
  return { counts: samples.map(({ length }) => length * pks.length), accuracy };
}

const added = (all: Series[]): Series => ({
  counts: Array.from({ length: BUCKETS }, (_, n) => sum(all.map(({ counts }) => counts[n] ?? 0))),
  accuracy: ACCURACIES.findLast((level) => all.some(({ accuracy }) => accuracy === level)) ?? "exact",
});

/** The last bucket is the one under way. */
export async function readTraffic({ store, clock }: Context, hours: number): Promise<Traffic> {
  const bucketMs = (hours * HOUR_MS) / BUCKETS;
  const from = (Math.floor(clock.now() / bucketMs) + 1 - BUCKETS) * bucketMs;
  const count = (list: TimedList): Promise<Series> => countOverTime(store, list, from, bucketMs);
  const live = await liveReceivers(store);
  const [received, failedEvents, ...failedDeliveries] = await Promise.all([
    count(ledgerList(EVENT_LOG)),
    count(ledgerList(outcomeList("failed"))),
    ...live.map(({ id }) => count(deliveryList(id))),
  ]);
  return { from: isoFromMs(from), bucketMs, received, failedEvents, failedDeliveries: added(failedDeliveries) };
}
