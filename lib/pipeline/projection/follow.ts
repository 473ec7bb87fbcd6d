// When a record changes, those derived from it are refreshed by a task, in as many steps as they need.

import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Table } from "../../engine/store/tables.ts";
import { FOLLOWERS, followerKey, type Pointer } from "../records/pointers.ts";
import type { Followed } from "../records/records.ts";

/** Following never ends, since a needless refresh changes nothing. */
export async function follow<Row extends Followed>(
  commit: Commit,
  table: Table<Row>,
  id: string,
  ref: Ref,
): Promise<Row> {
  const parent = await commit.open(table, id);
  const key = followerKey(refOf(table.kind, id), ref);
  if (!(parent.hasFollowers && (await getOne(commit.store, key)))) {
    parent.hasFollowers = true;
    commit.put(key, { ref } satisfies Pointer);
  }
  return parent;
}

export function refreshFollowers(commit: Commit, ref: Ref, record: Followed): void {
  if (record.hasFollowers) commit.spawn({ kind: "refreshList", pk: ref, prefix: FOLLOWERS });
}
