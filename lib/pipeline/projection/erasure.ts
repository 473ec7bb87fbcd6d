// Erasure spreads from a customer to whatever is placed with them, now or later, and never leaves it.
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { customers, type Erasable, invoices, payers, payments, sessions, subscriptions } from "../records/records.ts";

declare module "../../engine/tasks.ts" {
  interface Tasks {
    /** Checks the ledger again, for what has come to an erased customer since. The erasure feature handles it. */
    eraseAgain: { customerId: string };
  }
}

/** Long enough for what moves together to share one pass, and for the index to show it all. */
export const NEXT_PASS_MS = 10 * MINUTE_MS;

/** Marks a record as erased if its owner is, and says whether that is news. */
export async function inheritErasure(commit: Commit, record: Erasable, customerId: string): Promise<boolean> {
  if (record.erased) return false;
  // Whoever places an object with a customer writes that customer too, so an erasure cannot slip in between.
  const customer = await commit.peek(customers, customerId);
  if (!customer.erased) return false;
  record.erased = true;
  // Its earlier events came before anything said whose it was, so the ledger has them whole.
  if (
    [payers, subscriptions, sessions, invoices, payments].some((table) =>
      commit.seen<object>(table).some(({ after, version }) => after === record && version > 0),
    ) &&
    (customer.nextErasureAt ?? 0) <= commit.now
  ) {
    await commit.update(customers, customerId, { nextErasureAt: commit.now + NEXT_PASS_MS });
    commit.spawn({ kind: "eraseAgain", customerId }, customer.nextErasureAt);
  }
  return true;
}
