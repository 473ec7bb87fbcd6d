// Changes what a customer holds, and tells the receivers when that changes their access.
import { isDeepStrictEqual } from "node:util";
import { accessFingerprint, withExpansionsNoted } from "../../billing/access/access.ts";
import {
  type HeldPurchase,
  type Holdings,
  nextChangeAt,
  withoutExpired,
  withPurchase,
} from "../../billing/access/holdings.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import { customers } from "../records/records.ts";

export async function changeHoldings(
  commit: Commit,
  customerId: string,
  change: (holdings: Holdings) => Holdings,
): Promise<void> {
  const { catalogue, now } = commit;
  const customer = await commit.peek(customers, customerId);
  const holdings = change(customer.holdings);
  if (isDeepStrictEqual(holdings, customer.holdings)) return;
  const accessTold = customer.accessTold ?? accessFingerprint(catalogue, customer.holdings, now);
  await commit.update(customers, customerId, { holdings, accessTold });
}

/** What a purchase gave before a commit and gives after it. It may have changed owner. */
export interface PurchaseChange {
  before: HeldPurchase | null;
  after: HeldPurchase | null;
}

export async function holdPurchase(commit: Commit, { before, after }: PurchaseChange): Promise<void> {
  for (const customerId of new Set([before?.customerId, after?.customerId])) {
    if (customerId === undefined) continue;
    const theirs = (purchase: HeldPurchase | null): HeldPurchase | null =>
      purchase?.customerId === customerId ? purchase : null;
    await changeHoldings(commit, customerId, (held) => withPurchase(held, theirs(before), theirs(after), commit.now));
  }
}

function noteChangedByUpgrade(commit: Commit, customerId: string): void {
  const concern: OpenConcern = {
    kind: "access_changed_by_upgrade",
    subjectId: customerId,
    customerId,
    detail: null,
    since: commit.now,
  };
  commit.put(concernKey(concern.kind, customerId), concern);
}

/** Sends `entitlements.updated`, unless the commit already does. */
export function announceAccess(commit: Commit, customerId: string): void {
  const isAnnounced = commit.announcements.some(
    ({ change }) => change.type === "entitlements.updated" && change.data.customerId === customerId,
  );
  if (!isAnnounced) commit.emit({ type: "entitlements.updated", data: { customerId, reason: "access.changed" } });
}

/** Drops what has expired, announces a change of access, and sets a timer for the next that time alone will bring. */
export async function settleAccess(commit: Commit, customerId: string): Promise<void> {
  const { holdings: held, accessTold, timerAt = null } = await commit.read(customers, customerId);
  const live = withoutExpired(held, commit.now);
  const holdings = withExpansionsNoted(commit.catalogue, live, commit.now);
  const access = accessFingerprint(commit.catalogue, holdings, commit.now);
  await commit.update(customers, customerId, { holdings, accessTold: access });

  const nextAt = nextChangeAt(holdings, commit.now);
  if (nextAt !== null && nextAt !== timerAt) {
    await commit.update(customers, customerId, { timerAt: nextAt });
    commit.setTimer({ kind: "refresh", refs: [refOf(customers.kind, customerId)] }, nextAt);
  }

  const hasChanged = accessTold !== null && accessTold !== access;
  if (hasChanged && commit.cause.rebuild) noteChangedByUpgrade(commit, customerId);
  if (hasChanged || live !== held) announceAccess(commit, customerId);
}
