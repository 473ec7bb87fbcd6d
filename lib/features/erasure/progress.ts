// Where the one pass over the ledger stands, and how far that takes each customer's erasure.
import { refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Key, ReadStore } from "../../engine/store/store.ts";
import { readRecord, type Table } from "../../engine/store/tables.ts";

/** The pass goes round: through the ledger, then the deliveries that outlive it, and then from the start again. */
export interface Position {
  lap: number;
  /** A receiver's list of deliveries, or empty in the ledger. */
  list: string;
  /** The last sort key that was checked there, or empty at its start. */
  after: string;
}

export interface Pass {
  position: Position;
  /** Where the latest erasure to join has come full circle. Null while the pass rests. */
  goal: Position | null;
  /** When that one joined. What arrives later is scrubbed as it is projected. */
  until: number;
  steppedAt: number;
  entriesChecked: number;
  /** When the latest entries will next be checked a second time. */
  recheckAt: number;
}

export const PASS_ID = "ledger";

export const passes: Table<Pass> = {
  kind: "erasurePass",
  blank: {
    position: { lap: 0, list: "", after: "" },
    goal: null,
    until: 0,
    steppedAt: 0,
    entriesChecked: 0,
    recheckAt: 0,
  },
};

export function hasReached(position: Position, goal: Position): boolean {
  if (position.lap !== goal.lap) return position.lap > goal.lap;
  return position.list === goal.list ? position.after >= goal.after : position.list > goal.list;
}

export interface ErasureProgress {
  finished: boolean;
  entriesChecked: number;
}

/** Format 1 stored the progress itself, and so does an erasure that has yet to join the pass. */
export type StoredProgress = ErasureProgress & { joined?: { goal: Position; entriesChecked: number } };

export const NOT_BEGUN: ErasureProgress = { finished: false, entriesChecked: 0 };

export const progressKey = (customerId: string): Key => ({ pk: refOf("customer", customerId), sk: "erasure" });

export async function erasureProgress(store: ReadStore, customerId: string): Promise<ErasureProgress | null> {
  const stored = (await getOne<StoredProgress>(store, progressKey(customerId)))?.data;
  if (!stored?.joined) return stored ?? null;
  const { position, entriesChecked } = await readRecord(store, passes, PASS_ID);
  return {
    finished: hasReached(position, stored.joined.goal),
    entriesChecked: entriesChecked - stored.joined.entriesChecked,
  };
}
