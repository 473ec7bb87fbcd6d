// How far each rebuild has got.
import type { ReadStore } from "../../engine/store/store.ts";
import { readRecord, type Table } from "../../engine/store/tables.ts";

export const REBUILD_STATUSES = ["waiting", "running", "finished"] as const;

export interface RebuildProgress {
  name: string;
  status: (typeof REBUILD_STATUSES)[number];
  /** Records that it has been through, with all that followed from them. */
  done: number;
  /** Its tasks that failed. Each stands as a failed entry, which can be replayed. */
  failed: number;
}

/** The page of records that the running rebuild is at. */
export interface RebuildPage {
  size: number;
  /** Where the next page resumes, or null after the last. */
  next: string | null;
  /** Its tasks and their follow-ups, as far as they had not ended at the last step. */
  unfinished: string[];
  /** Steps that have found it unfinished. */
  waits: number;
}

export interface RebuildsRecord {
  /** The rebuilds that the table has no need of, being younger than they. Null until it is first swept. */
  unneeded: string[] | null;
  /** In the order in which they run. */
  progress: RebuildProgress[];
  page: RebuildPage | null;
  /** When the next step is due. Null while nothing is left to do. */
  stepAt: number | null;
}

export const rebuildsTable: Table<RebuildsRecord> = {
  kind: "setting",
  blank: { unneeded: null, progress: [], page: null, stepAt: null },
};

/** The id of that table's one record. */
export const REBUILDS = "rebuilds";

/** A table that never needed a rebuild has none. */
export const readRebuilds = async (store: ReadStore): Promise<RebuildProgress[]> =>
  (await readRecord(store, rebuildsTable, REBUILDS)).progress;

export const isRebuilding = async (store: ReadStore): Promise<boolean> =>
  (await readRebuilds(store)).some(({ status }) => status !== "finished");
