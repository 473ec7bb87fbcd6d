// Erasure spreads from a customer to whatever is placed with them, now or later, and never leaves it.
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Unit } from "../../engine/commit.ts";
import { customers, type Erasable } from "../records/records.ts";

/** Long enough for what moves together to share one pass, and for the index to show it all. */
export const NEXT_PASS_MS = 10 * MINUTE_MS;

/** Marks a record as erased if its owner is, and says whether that is news. */
export async function inheritErasure(unit: Unit, record: Erasable, customerId: string): Promise<boolean> {
  if (record.erased) return false;
  // Whoever places an object with a customer writes that customer too, so an erasure cannot slip in between.
  const customer = await unit.peek(customers, customerId);
  if (!customer.erased) return false;
  record.erased = true;
  // Its earlier events came before anything said whose it was, so the ledger has them whole.
  if (unit.wasStored(record) && (customer.nextErasureAt ?? 0) <= unit.now) {
    customer.nextErasureAt = unit.now + NEXT_PASS_MS;
    unit.spawn({ kind: "erase", customerId, step: "ledger", isRepeat: true }, customer.nextErasureAt);
  }
  return true;
}
