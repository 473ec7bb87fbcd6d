import type { Departure } from "../../billing/usage/moving.ts";
import type { Commit, Edit } from "../../engine/commit.ts";
import { heldPurchaseOf, type SessionRecord, sessions, subscriptions } from "../../pipeline/records/records.ts";

export interface Move extends Departure {
  from: string;
  to: string;
  /** The meters of which it moves credits. */
  creditKeys: string[];
}

type Owned = { snapshot: { customerId: string } | null };

function movedIn<Row extends Owned>(edits: Edit<Row>[]): (Edit<Row> & Pick<Move, "from" | "to">)[] {
  return edits.flatMap((edit) => {
    const from = edit.before.snapshot?.customerId;
    const to = edit.after.snapshot?.customerId;
    return from && to && from !== to ? { ...edit, from, to } : [];
  });
}

export const moneyReturned = ({ snapshot }: SessionRecord): number =>
  snapshot ? snapshot.amountRefunded + snapshot.amountDisputed : 0;

export function movesIn(commit: Commit): Move[] {
  const ofSubscriptions = movedIn(commit.edits(subscriptions)).map(({ id, from, to }): Move => {
    return { from, to, subscriptions: [id], purchases: [], creditKeys: [] };
  });
  const ofPurchases = movedIn(commit.edits(sessions)).flatMap(({ before, from, to }): Move[] => {
    const purchase = heldPurchaseOf(before);
    const credits = purchase?.grants.filter(({ grantType }) => grantType === "meter_credit") ?? [];
    // One whose money has gone back gives no credits now, but may again.
    if (!purchase || (!credits.length && moneyReturned(before) === 0)) return [];
    const creditKeys = credits.map(({ entitlementKey }) => entitlementKey);
    return [{ from, to, subscriptions: [], purchases: [purchase.id], creditKeys }];
  });
  return [...ofSubscriptions, ...ofPurchases];
}
