// A customer's side of projection: what is placed with them, what they hold, and their own events.
import { isDeepStrictEqual } from "node:util";
import { isoFromMs } from "../../billing/common/time.ts";
import { describeCustomer, stripeCustomerOf } from "../../billing/customers/customer.ts";
import { linksPayer, type Placement, strongestFirst } from "../../billing/customers/ownership.ts";
import { latest } from "../../billing/facts/history.ts";
import type { Commit } from "../../engine/commit.ts";
import { parseRef, type Ref, refOf } from "../../engine/store/keys.ts";
import { EVIDENCE, type List, listKey, type Pointer } from "../records/pointers.ts";
import { type CustomerRecord, customers, type Owned, payers } from "../records/records.ts";
import { follow } from "./follow.ts";
import { settleAccess } from "./holdings.ts";

const EVIDENCE_TESTS = { link: linksPayer, contact: ({ contact }: Placement): boolean => contact !== null };

/** Keeps the strongest evidence at hand. Only losing it takes a look through the customer's lists. */
async function weighEvidence(
  commit: Commit,
  customerId: string,
  objectId: string,
  next: Placement | null,
): Promise<void> {
  const customer = await commit.touch(customers, customerId);
  for (const field of ["link", "contact"] as const) {
    const counts = EVIDENCE_TESTS[field];
    const best = customer[field];
    if (next && counts(next) && (!best || strongestFirst(next, best) <= 0)) {
      customer[field] = next;
    } else if (best?.objectId === objectId) {
      const pointers = await commit.list<Pointer>(refOf("customer", customerId), EVIDENCE);
      const placements = pointers.flatMap(({ placement }) => placement ?? []);
      customer[field] = placements.filter(counts).sort(strongestFirst)[0] ?? null;
    }
  }
  customer.mentioned = true;
  commit.stale.add(refOf("customer", customerId));
}

/** Puts an object on its owner's list, and takes it off the last one's. */
export async function place(
  commit: Commit,
  list: List,
  ref: Ref,
  record: Owned,
  next: Placement | null,
): Promise<void> {
  const previous = record.placement;
  if (isDeepStrictEqual(previous, next)) return;
  record.placement = next;
  if (previous) commit.remove(listKey(list, previous));
  if (next) commit.put(listKey(list, next), { ref, placement: next } satisfies Pointer);
  if (previous && previous.customerId !== next?.customerId) {
    await weighEvidence(commit, previous.customerId, previous.objectId, null);
  }
  if (next) await weighEvidence(commit, next.customerId, next.objectId, next);
}

async function readProfile(commit: Commit, id: string, payerId: string | null): Promise<CustomerRecord["profile"]> {
  if (!payerId) return null;
  const { owner, history } = await commit.open(payers, payerId);
  if (owner?.customerId !== id) {
    // It stood in for an app id that has since appeared, and keeps no copy of that customer's details.
    if (payerId === id) return null;
    await follow(commit, payers, payerId, refOf("customer", id));
  }
  return history && latest(history);
}

async function settleIdentity(
  commit: Commit,
  id: string,
  customer: CustomerRecord,
  profileIsStale: boolean,
): Promise<void> {
  const payerId = stripeCustomerOf(id, customer);
  if (profileIsStale || payerId !== customer.snapshot?.stripeCustomerId) {
    customer.profile = await readProfile(commit, id, payerId);
  }
  if (customer.erased) {
    const { stripeCustomerId } = customer.details;
    customer.details = stripeCustomerId ? { stripeCustomerId } : {};
    customer.profile &&= { ...customer.profile, contact: null, metadata: {} };
    customer.contact = null;
  }
  const now = isoFromMs(commit.now);
  const described = { createdAt: now, updatedAt: now, ...customer.snapshot, ...describeCustomer(id, customer) };
  if (isDeepStrictEqual(described, customer.snapshot)) return;
  customer.snapshot = { ...described, updatedAt: now };
  commit.emit({ type: "customer.updated", data: { customer: customer.snapshot } });
}

export async function settleCustomers(commit: Commit): Promise<void> {
  const edited = commit.edits(customers).filter(({ before, after }) => before.holdings !== after.holdings);
  const stale = [...commit.stale].map((ref) => parseRef(ref).id);
  for (const id of new Set([...stale, ...edited.map((edit) => edit.id)])) {
    const customer = await commit.open(customers, id);
    if (customer.mentioned && stale.includes(id)) await settleIdentity(commit, id, customer, true);
    await settleAccess(commit, id);
  }
}
