// Writes down where a subscription or a purchase belongs.
import { isDeepStrictEqual } from "node:util";
import { dependsOnPayer, type Placement } from "../../billing/customers/ownership.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import type { List } from "../records/pointers.ts";
import { payers } from "../records/records.ts";
import { follow } from "./follow.ts";
import { listWithOwner } from "./listing.ts";

/** Sees to it that the object is placed again when its payer changes. One with a claim is found through that. */
export async function place(
  commit: Commit,
  table: Table<{ placement: Placement | null }>,
  id: string,
  list: List,
  placement: Placement,
): Promise<void> {
  const { payerId } = placement;
  const { placement: previous } = await commit.peek(table, id);
  if (payerId && dependsOnPayer(placement)) await follow(commit, payers, payerId, refOf(table.kind, id));
  if (payerId && !isDeepStrictEqual(previous, placement)) await commit.read(payers, payerId);
  await listWithOwner(commit, table, id, list, placement);
}

export async function isPayerErased(commit: Commit, { payerId }: Placement): Promise<boolean> {
  return payerId !== null && (await commit.peek(payers, payerId)).erased === true;
}
