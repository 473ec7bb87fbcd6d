// When a record changes, those derived from it are refreshed by a task, in as many steps as they need.
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { FOLLOWERS, followerKey, type Pointer } from "../records/pointers.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Followed, Table } from "../records/records.ts";
import type { Unit } from "../../engine/commit.ts";

/** Following never ends, since a needless refresh changes nothing. */
export async function follow<Row extends Followed>(unit: Unit, table: Table<Row>, id: string, ref: Ref): Promise<Row> {
  const parent = await unit.open(table, id);
  const key = followerKey(refOf(table.kind, id), ref);
  if (!(parent.hasFollowers && (await getOne(unit.store, key)))) {
    parent.hasFollowers = true;
    unit.put(key, { ref } satisfies Pointer);
  }
  return parent;
}

export function refreshFollowers(unit: Unit, ref: Ref, record: Followed): void {
  if (record.hasFollowers) unit.spawn({ kind: "refreshList", pk: ref, prefix: FOLLOWERS });
}
