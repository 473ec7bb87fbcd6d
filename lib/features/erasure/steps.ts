// An erasure goes through what is listed under its customer, a page at a time, and then joins the pass over the ledger.

import { stripeCustomerOf } from "../../billing/customers/customer.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { NEXT_PASS_MS } from "../../pipeline/projection/erasure.ts";
import { refresh } from "../../pipeline/projection/refresh.ts";
import type { Pointer } from "../../pipeline/records/pointers.ts";
import { customers, payers } from "../../pipeline/records/records.ts";
import { eraseAuditEntries } from "../audit/erase.ts";
import { eraseContract } from "../selling/contracts/contracts.ts";
import { eraseGrantReasons } from "../usage/grants.ts";
import { joinPass } from "./pass.ts";

const RECORDS_PER_STEP = 6;

/** Gives where to go on, or undefined after its last page. */
type Step = (commit: Commit, customerId: string, after: string | undefined) => Promise<string | undefined>;

const eraseRecords: Step = async (commit, customerId, after) => {
  // The ledger's turn is still to come, so these records need no pass of their own.
  const customer = await commit.update(customers, customerId, { nextErasureAt: commit.now + 1 });
  const request = { pks: [refOf(customers.kind, customerId)], after, limit: RECORDS_PER_STEP };
  const { rows, next } = await itemPage<Partial<Pointer> | null>(commit.store, request);
  const refs = rows.flatMap(({ data }): Ref[] => {
    const payerId = data?.placement?.payerId;
    return data?.ref ? [data.ref, ...(payerId ? [refOf(payers.kind, payerId)] : [])] : [];
  });
  const ownPayer = stripeCustomerOf(customerId, customer);
  await refresh(commit, { kind: "refresh", refs: [...refs, ...(ownPayer ? [refOf(payers.kind, ownPayer)] : [])] });
  return next;
};

/** In this order. */
const STEPS = {
  records: eraseRecords,
  grants: eraseGrantReasons,
  contract: (commit, customerId) => eraseContract(commit, customerId).then(() => undefined),
  audit: eraseAuditEntries,
} satisfies Record<string, Step>;

export type StepName = keyof typeof STEPS;

export async function erase(commit: Commit, task: TaskOf<"erase">): Promise<void> {
  const { customerId, step, after, isRepeat } = task;
  if (step === "ledger" || step === "deliveries") return joinPass(commit, isRepeat ? null : customerId);
  const next = await STEPS[step](commit, customerId, after);
  if (next !== undefined) return commit.spawn({ ...task, after: next });
  if (isRepeat) return;
  const names = Object.keys(STEPS) as StepName[];
  const following = names[names.indexOf(step) + 1];
  if (following) return commit.spawn({ kind: "erase", customerId, step: following });
  joinPass(commit, customerId);
  // A call that is in flight may yet add its entry to the audit log.
  commit.spawn({ kind: "erase", customerId, step: "audit", isRepeat: true }, commit.now + NEXT_PASS_MS);
}
