// A customer's side of projection: what is placed with them, what they hold, and their own events.
import { isDeepStrictEqual } from "node:util";
import { accessFingerprint, anniversaryOf, type Holdings } from "../../billing/access/access.ts";
import { describeCustomer, stripeCustomerOf } from "../../billing/customers/customer.ts";
import { latest } from "../../billing/facts/history.ts";
import { linksPayer, type Placement, strongestFirst } from "../../billing/customers/ownership.ts";
import { withMove } from "../../billing/usage/periods.ts";
import { isoFromMs } from "../../billing/common/time.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { EVIDENCE, type List, listKey, type Pointer } from "../records/pointers.ts";
import { type CustomerRecord, customers, type Owned, payers } from "../records/records.ts";
import { follow } from "./follow.ts";
import type { Staleness, Unit } from "../../engine/commit.ts";

const EVIDENCE_TESTS = { link: linksPayer, contact: ({ contact }: Placement): boolean => contact !== null };

/** Keeps the strongest evidence at hand. Only losing it takes a look through the customer's lists. */
async function weighEvidence(unit: Unit, customerId: string, objectId: string, next: Placement | null): Promise<void> {
  const customer = await unit.touch(customers, customerId);
  for (const field of ["link", "contact"] as const) {
    const counts = EVIDENCE_TESTS[field];
    const best = customer[field];
    if (next && counts(next) && (!best || strongestFirst(next, best) <= 0)) {
      customer[field] = next;
    } else if (best?.objectId === objectId) {
      const pointers = await unit.pointers(refOf("customer", customerId), EVIDENCE);
      const placements = pointers.flatMap(({ placement }) => placement ?? []);
      customer[field] = placements.filter(counts).sort(strongestFirst)[0] ?? null;
    }
  }
  customer.mentioned = true;
  unit.markStale(customerId, { identity: true });
}

/** Puts an object on its owner's list, and takes it off the last one's. */
export async function place(unit: Unit, list: List, ref: Ref, record: Owned, next: Placement | null): Promise<void> {
  const previous = record.placement;
  if (isDeepStrictEqual(previous, next)) return;
  record.placement = next;
  if (previous) unit.remove(listKey(list, previous));
  if (next) unit.put(listKey(list, next), { ref, placement: next } satisfies Pointer);
  if (previous && previous.customerId !== next?.customerId) {
    await weighEvidence(unit, previous.customerId, previous.objectId, null);
  }
  if (next) await weighEvidence(unit, next.customerId, next.objectId, next);
}

export async function changeHoldings(
  unit: Unit,
  customerId: string,
  change: (holdings: Holdings) => Holdings,
): Promise<void> {
  const customer = await unit.peek(customers, customerId);
  const holdings = change(customer.holdings);
  if (isDeepStrictEqual(holdings, customer.holdings)) return;
  customer.accessTold ??= accessFingerprint(unit.catalogue, customer.holdings);
  const anniversary = anniversaryOf(holdings);
  if (anniversary !== anniversaryOf(customer.holdings)) {
    customer.anniversaryMoves = withMove(customer.anniversaryMoves, { at: unit.now, anniversary });
  }
  customer.holdings = holdings;
  unit.markStale(customerId, { access: true });
}

async function readProfile(unit: Unit, id: string, payerId: string | null): Promise<CustomerRecord["profile"]> {
  if (!payerId) return null;
  const { owner, history } = await unit.open(payers, payerId);
  if (owner?.customerId !== id) {
    // It stood in for an app id that has since appeared, and keeps no copy of that customer's details.
    if (payerId === id) return null;
    await follow(unit, payers, payerId, refOf("customer", id));
  }
  return history && latest(history);
}

async function settleIdentity(
  unit: Unit,
  id: string,
  customer: CustomerRecord,
  profileIsStale: boolean,
): Promise<void> {
  const payerId = stripeCustomerOf(id, customer);
  if (profileIsStale || payerId !== customer.snapshot?.stripeCustomerId) {
    customer.profile = await readProfile(unit, id, payerId);
  }
  if (customer.erased) {
    const { stripeCustomerId } = customer.details;
    customer.details = stripeCustomerId ? { stripeCustomerId } : {};
    customer.profile &&= { ...customer.profile, contact: null, metadata: {} };
    customer.contact = null;
  }
  const now = isoFromMs(unit.now);
  const described = { createdAt: now, updatedAt: now, ...customer.snapshot, ...describeCustomer(id, customer) };
  if (isDeepStrictEqual(described, customer.snapshot)) return;
  customer.snapshot = { ...described, updatedAt: now };
  unit.emit({ type: "customer.updated", data: { customer: customer.snapshot } });
}

function settleAccess(unit: Unit, customerId: string, customer: CustomerRecord): void {
  const [told, access] = [customer.accessTold, accessFingerprint(unit.catalogue, customer.holdings)];
  customer.accessTold = access;
  const isAnnounced = unit.announcements.some(
    ({ change }) => change.type === "entitlements.updated" && change.data.customerId === customerId,
  );
  if (told !== null && told !== access && !isAnnounced) {
    unit.emit({ type: "entitlements.updated", data: { customerId, reason: "access.changed" } });
  }
}

export async function settleCustomer(unit: Unit, id: string, { identity, profile, access }: Staleness): Promise<void> {
  const customer = await unit.open(customers, id);
  if (customer.mentioned && (identity || profile)) await settleIdentity(unit, id, customer, profile ?? false);
  if (access || customer.accessTold === null) settleAccess(unit, id, customer);
}
