// Subscriptions and purchases that a commit gives to another customer.
import { lastingCredits } from "../../billing/access/access.ts";
import { extrasOf, lastingGrantsOf, withSpentElsewhere } from "../../billing/access/holdings.ts";
import { own } from "../../billing/common/collections.ts";
import { type Departure, spentOfLeaving } from "../../billing/usage/moving.ts";
import type { Commit, Edit } from "../../engine/commit.ts";
import { changeHoldings } from "../../pipeline/projection/holdings.ts";
import { customers, heldPurchaseOf, sessions, subscriptions } from "../../pipeline/records/records.ts";
import { readMeterIn } from "./meters.ts";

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

export function movesIn(commit: Commit): Move[] {
  const ofSubscriptions = movedIn(commit.edits(subscriptions)).map(({ id, from, to }): Move => {
    return { from, to, subscriptions: [id], packs: [], creditKeys: [] };
  });
  const ofPurchases = movedIn(commit.edits(sessions)).flatMap(({ before, from, to }): Move[] => {
    const purchase = heldPurchaseOf(before);
    const credits = purchase?.grants.filter(({ grantType }) => grantType === "meter_credit") ?? [];
    if (!purchase || !credits.length) return [];
    const creditKeys = credits.map(({ entitlementKey }) => entitlementKey);
    return [{ from, to, subscriptions: [], packs: extrasOf(purchase).map(({ id }) => id), creditKeys }];
  });
  return [...ofSubscriptions, ...ofPurchases];
}

/** Lasting credits are one total, so what was spent of a purchase that moves is kept in both customers' holdings. */
export async function moveSpentCredits(commit: Commit): Promise<void> {
  for (const { id, before, from, to } of movedIn(commit.edits(sessions))) {
    for (const { grantType, entitlementKey: key, amount } of lastingGrantsOf(heldPurchaseOf(before))) {
      if (grantType !== "meter_credit") continue;
      const { meter } = await readMeterIn(commit, from, key);
      const { holdings } = await commit.read(customers, from);
      const uncovered = meter.credits.spent - lastingCredits(holdings, key);
      const spent = spentOfLeaving(amount, uncovered, own(before.spentBeforeMove, key) ?? 0);
      if (spent === 0) continue;
      const { spentBeforeMove } = await commit.peek(sessions, id);
      await commit.update(sessions, id, { spentBeforeMove: { ...spentBeforeMove, [key]: spent } });
      await changeHoldings(commit, from, (held) => withSpentElsewhere(held, key, -spent));
      await changeHoldings(commit, to, (held) => withSpentElsewhere(held, key, spent));
    }
  }
}
