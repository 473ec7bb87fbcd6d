// When a release derives something new from stored facts, a rebuild derives it for the records that are older.
import type { Commit } from "./commit.ts";
import type { Table } from "./store/tables.ts";

export interface Rebuild {
  /** Stored, to say that it has run. */
  name: string;
  /** A listed table. */
  table: Table<unknown>;
  /** Must be safe to repeat. What is too large for the commit goes into tasks that it spawns. */
  run(commit: Commit, id: string): Promise<void> | void;
}
