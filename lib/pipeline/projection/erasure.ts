// Erasure spreads from a customer to whatever is placed with them, now or later.

import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Owner } from "../../billing/customers/ownership.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Table } from "../../engine/store/tables.ts";
import { customers, type Erasable } from "../records/records.ts";

declare module "../../engine/tasks.ts" {
  interface Tasks {
    /** Checks the ledger again, for what has come to an erased customer since. The erasure feature handles it. */
    eraseAgain: { customerId: string };
  }
}

/** Long enough for what moves together to share one pass, and for the index to show it all. */
export const NEXT_PASS_MS = 10 * MINUTE_MS;

/** Marks a record as erased if its owner is, and says whether it now is. */
export async function inheritErasure(
  commit: Commit,
  table: Table<Erasable>,
  id: string,
  { customerId, basis }: Pick<Owner, "customerId"> & Partial<Owner>,
): Promise<boolean> {
  const record = await commit.peek(table, id);
  if (record.erased && !record.isErasedByReference) return true;
  // Whoever places an object with a customer writes that customer too, so an erasure cannot slip in between.
  const { erased, nextErasureAt = 0 } = await commit.peek(customers, customerId);
  // Any buyer can type a reference, so an erasure that rests on one ends when the object turns out to be another's.
  await commit.update(table, id, { erased, isErasedByReference: (erased && basis === "reference") || undefined });
  if (!erased || record.erased) return erased === true;
  // Its earlier events came before anything said whose it was, so the ledger has them whole.
  const hasEarlierEvents = commit.seen(table).some((record) => record.id === id && record.version > 0);
  if (hasEarlierEvents && nextErasureAt <= commit.now) {
    await commit.update(customers, customerId, { nextErasureAt: commit.now + NEXT_PASS_MS });
    commit.spawn({ kind: "eraseAgain", customerId }, commit.now + NEXT_PASS_MS);
  }
  return true;
}
