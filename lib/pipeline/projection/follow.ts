import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Table } from "../../engine/store/tables.ts";
import { FOLLOWERS, followerKey, type Pointer } from "../records/pointers.ts";
import type { Followed } from "../records/records.ts";

/** Following never ends, since a needless refresh changes nothing. */
export async function follow(commit: Commit, table: Table<Followed>, id: string, follower: Ref): Promise<void> {
  const { hasFollowers } = await commit.read(table, id);
  const key = followerKey(refOf(table.kind, id), follower);
  if (hasFollowers && (await getOne(commit.store, key))) return;
  await commit.update(table, id, { hasFollowers: true });
  commit.put(key, { ref: follower } satisfies Pointer);
}

export function refreshFollowers(commit: Commit, ref: Ref, { hasFollowers }: Followed): void {
  if (hasFollowers) commit.spawn({ kind: "refreshList", pk: ref, prefix: FOLLOWERS });
}
