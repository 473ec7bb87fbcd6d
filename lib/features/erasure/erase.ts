// Starts a customer's erasure, and tells how far it has come. `steps.ts` does the rest.

import { RefusedError } from "../../engine/store/errors.ts";
import { refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Key, Store } from "../../engine/store/store.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { customers } from "../../pipeline/records/records.ts";

export interface ErasureProgress {
  finished: boolean;
  entriesChecked: number;
}

export const progressKey = (customerId: string): Key => ({ pk: refOf("customer", customerId), sk: "erasure" });

/** Running it again is harmless. */
export async function eraseCustomer(context: PipelineContext, customerId: string): Promise<void> {
  await commitRequest(context, async (commit) => {
    const customer = await commit.touch(customers, customerId);
    if (!customer.mentioned) throw new RefusedError("not_found", "There is no such customer");
    await commit.update(customers, customerId, { erased: true });
    commit.stale.add(refOf("customer", customerId));
    commit.put(progressKey(customerId), { finished: false, entriesChecked: 0 } satisfies ErasureProgress);
    commit.spawn({ kind: "erase", customerId, step: "records" });
  });
}

export async function erasureProgress(store: Store, customerId: string): Promise<ErasureProgress | null> {
  return (await getOne<ErasureProgress>(store, progressKey(customerId)))?.data ?? null;
}
