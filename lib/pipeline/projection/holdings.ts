// Changes what a customer holds, and tells the receivers when that changes their access.
import { isDeepStrictEqual } from "node:util";
import { accessFingerprint, anniversaryOf } from "../../billing/access/access.ts";
import { type HeldPurchase, type Holdings, nextChangeAt, withPurchase } from "../../billing/access/holdings.ts";
import { withMove } from "../../billing/usage/periods.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import { customers, heldPurchaseOf, sessions } from "../records/records.ts";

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
  const anniversary = anniversaryOf(holdings);
  const hasMoved = anniversary !== anniversaryOf(customer.holdings);
  const anniversaryMoves = hasMoved
    ? withMove(customer.anniversaryMoves, { at: now, anniversary })
    : customer.anniversaryMoves;
  await commit.update(customers, customerId, { holdings, accessTold, anniversaryMoves });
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
    await changeHoldings(commit, customerId, (holdings) => withPurchase(holdings, theirs(before), theirs(after)));
  }
}

/** For observers: each purchase whose grants or owner this commit changes. */
export function purchaseChanges(commit: Commit): PurchaseChange[] {
  const edits = commit.edits(sessions);
  const before = edits.flatMap((edit) => heldPurchaseOf(edit.before) ?? []);
  const after = edits.flatMap((edit) => heldPurchaseOf(edit.after) ?? []);
  const ids = new Set([...before, ...after].map(({ id }) => id));
  const changes = [...ids].map((id) => ({
    before: before.find((purchase) => purchase.id === id) ?? null,
    after: after.find((purchase) => purchase.id === id) ?? null,
  }));
  return changes.filter((change) => !isDeepStrictEqual(change.before, change.after));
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

/** Announces a change of access, and sets a timer for the next one that time alone will bring. */
export async function settleAccess(commit: Commit, customerId: string): Promise<void> {
  const { holdings, accessTold, timerAt = null } = await commit.read(customers, customerId);
  const access = accessFingerprint(commit.catalogue, holdings, commit.now);
  await commit.update(customers, customerId, { accessTold: access });

  const nextAt = nextChangeAt(holdings, commit.now);
  if (nextAt !== null && nextAt !== timerAt) {
    await commit.update(customers, customerId, { timerAt: nextAt });
    commit.setTimer({ kind: "refresh", refs: [refOf(customers.kind, customerId)] }, nextAt);
  }

  if (accessTold === null || accessTold === access) return;
  if (commit.cause.rebuild) noteChangedByUpgrade(commit, customerId);
  const isAnnounced = commit.announcements.some(
    ({ change }) => change.type === "entitlements.updated" && change.data.customerId === customerId,
  );
  if (!isAnnounced) commit.emit({ type: "entitlements.updated", data: { customerId, reason: "access.changed" } });
}
