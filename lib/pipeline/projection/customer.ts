import { hasChanged } from "../../billing/common/snapshots.ts";
import { isoFromMs } from "../../billing/common/time.ts";
import { describeCustomer, erasedIdentity, stripeCustomerOf } from "../../billing/customers/customer.ts";
import { latest } from "../../billing/facts/history.ts";
import type { Commit } from "../../engine/commit.ts";
import { parseRef, refOf } from "../../engine/store/keys.ts";
import { type CustomerRecord, customers, payers } from "../records/records.ts";
import { follow } from "./follow.ts";
import { settleAccess } from "./holdings.ts";

async function isUnlinked(commit: Commit, id: string, { details }: CustomerRecord): Promise<boolean> {
  if (!details.stripeCustomerId) return false;
  return (await commit.read(payers, details.stripeCustomerId)).apiOwner !== id;
}

async function readProfile(commit: Commit, id: string, payerId: string | null): Promise<CustomerRecord["profile"]> {
  if (!payerId) return null;
  const { owner, history } = await commit.read(payers, payerId);
  if (owner?.customerId !== id) {
    // It stood in for an app id that has since appeared, and keeps no copy of that customer's details.
    if (payerId === id) return null;
    await follow(commit, payers, payerId, refOf(customers.kind, id));
  }
  return history && latest(history);
}

async function settleIdentity(commit: Commit, id: string): Promise<void> {
  const stored = await commit.read(customers, id);
  if (!stored.mentioned) return;
  const unlinked = await isUnlinked(commit, id, stored);
  const link = unlinked || stored.isUnlinked ? { isUnlinked: unlinked } : {};
  const profile = await readProfile(commit, id, stripeCustomerOf(id, { ...stored, ...link }));
  const identity = { ...link, profile, ...(stored.erased && erasedIdentity({ ...stored, profile })) };

  const now = isoFromMs(commit.now);
  const { createdAt = now, updatedAt = now } = stored.snapshot ?? {};
  const described = { ...describeCustomer(id, { ...stored, ...identity }), createdAt, updatedAt };
  const isChanged = hasChanged(stored.snapshot, described);
  const snapshot = isChanged ? { ...described, updatedAt: now } : described;

  await commit.update(customers, id, { ...identity, snapshot });
  if (isChanged) commit.emit({ type: "customer.updated", data: { customer: snapshot } });
}

export async function settleCustomers(commit: Commit): Promise<void> {
  const stale = [...commit.stale].map(parseRef).flatMap(({ kind, id }) => (kind === customers.kind ? id : []));
  for (const id of stale) await settleIdentity(commit, id);
  const withNewHoldings = commit.edits(customers).filter(({ before, after }) => before.holdings !== after.holdings);
  for (const id of new Set([...stale, ...withNewHoldings.map((edit) => edit.id)])) await settleAccess(commit, id);
}
