// Starts a customer's erasure, and tells how far it has come. `steps.ts` does the rest.
import { RefusedError } from "../../engine/store/errors.ts";
import type { Context } from "../../engine/ports.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import { customers } from "../../pipeline/records/records.ts";
import type { Key, Store } from "../../engine/store/store.ts";

export interface ErasureProgress {
  finished: boolean;
  entriesChecked: number;
}

export const progressKey = (customerId: string): Key => ({ pk: refOf("customer", customerId), sk: "erasure" });

/** Running it again is harmless. */
export function eraseCustomer(context: Context, customerId: string): Promise<void> {
  return commitRequest(context, async (unit) => {
    const customer = await unit.touch(customers, customerId);
    if (!customer.mentioned) throw new RefusedError("not_found", "There is no such customer");
    customer.erased = true;
    unit.markStale(customerId, { profile: true });
    unit.put(progressKey(customerId), { finished: false, entriesChecked: 0 } satisfies ErasureProgress);
    unit.spawn({ kind: "erase", customerId, step: "records" });
  });
}

export async function erasureProgress(store: Store, customerId: string): Promise<ErasureProgress | null> {
  return (await getOne<ErasureProgress>(store, progressKey(customerId)))?.data ?? null;
}
