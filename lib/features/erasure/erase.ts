// Starts a customer's erasure. `steps.ts` does the rest.

import { RefusedError } from "../../engine/refusals.ts";
import { refOf } from "../../engine/store/keys.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { customers } from "../../pipeline/records/records.ts";
import { isStored } from "../search/ids.ts";
import { NOT_BEGUN, progressKey } from "./progress.ts";

/** Running it again is harmless. */
export async function eraseCustomer(context: PipelineContext, customerId: string): Promise<void> {
  await commitRequest(context, async (commit) => {
    await commit.touch(customers, customerId);
    if (!(await isStored(commit.store, customerId))) throw new RefusedError("not_found", "There is no such customer");
    await commit.update(customers, customerId, { erased: true });
    commit.stale.add(refOf("customer", customerId));
    commit.put(progressKey(customerId), NOT_BEGUN);
    commit.spawn({ kind: "erase", customerId, step: "records" });
  });
}
