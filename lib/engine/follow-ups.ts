// An entry's work has ended only when that of the tasks which it left behind has, and so on.
import { type Entry, isTask, type Outcome, outcomeKey, type TaskEntry } from "./ledger.ts";
import { getAll } from "./store/reading.ts";
import { FEED_SORT_KEY, type ReadStore, type Write } from "./store/store.ts";

/** The tasks that these writes add to the ledger. */
export function tasksIn(writes: readonly Write[]): TaskEntry[] {
  return writes.flatMap((write) => {
    if (write.op !== "put" || write.item.sk !== FEED_SORT_KEY || write.ifVersion !== 0) return [];
    const entry = write.item.data as Entry;
    return isTask(entry) ? [entry] : [];
  });
}

export interface Trace {
  /** Entries that have no outcome yet. Tracing these later goes on from here. */
  unfinished: string[];
  failed: Outcome[];
}

/** Follows entries through their follow-ups, as far as these have got. */
export async function traceFollowUps(store: ReadStore, entryIds: readonly string[]): Promise<Trace> {
  const trace: Trace = { unfinished: [], failed: [] };
  for (let generation = entryIds; generation.length; ) {
    const items = await getAll<Outcome>(store, generation.map(outcomeKey));
    const outcomes = items.flatMap((item) => item?.data ?? []);
    trace.unfinished.push(...generation.filter((_, n) => !items[n]));
    trace.failed.push(...outcomes.filter(({ status }) => status === "failed"));
    generation = outcomes.flatMap(({ followUps = [] }) => followUps);
  }
  return trace;
}
