// Credits that were spent stay spent when their purchase moves to another customer.

import { meterTerms } from "../../billing/access/access.ts";
import { withSpentElsewhere } from "../../billing/access/holdings.ts";
import { own } from "../../billing/common/collections.ts";
import { creditsSpent } from "../../billing/usage/meter.ts";
import type { Commit } from "../../engine/commit.ts";
import { getOne } from "../../engine/store/reading.ts";
import { changeHoldings } from "../../pipeline/projection/holdings.ts";
import { customers, type SessionRecord, sessions } from "../../pipeline/records/records.ts";
import { type MeterRecord, meterKey, readMeter, rewriteMeter } from "./meters.ts";

/** What the old owner's other credits cannot cover was spent of this purchase. */
async function moveWith(commit: Commit, id: string, purchase: SessionRecord, from: string, to: string): Promise<void> {
  for (const { grantType, entitlementKey: key, amount } of purchase.held) {
    if (grantType !== "meter_credit") continue;
    const customer = await commit.read(customers, from);
    const stored = await getOne<MeterRecord>(commit.store, meterKey(from, key));
    const reading = readMeter(commit.catalogue, customer, key, stored, commit.now);
    // Written even if unchanged, so that a spend which races the move has to read again.
    const unchanged = { meter: reading.meter, announcing: stored?.data.announcing ?? false, writtenAt: commit.now };
    for (const write of rewriteMeter(from, key, reading, unchanged)) commit.write(write);

    const uncovered =
      creditsSpent(reading.meter) - meterTerms(commit.catalogue, customer.holdings, key, commit.now).credits;
    const spent = Math.min(amount, Math.max(uncovered, own(purchase.spentBeforeMove, key) ?? 0));
    if (spent === 0) continue;
    const { spentBeforeMove } = await commit.peek(sessions, id);
    await commit.update(sessions, id, { spentBeforeMove: { ...spentBeforeMove, [key]: spent } });
    await changeHoldings(commit, from, (holdings) => withSpentElsewhere(holdings, key, -spent));
    await changeHoldings(commit, to, (holdings) => withSpentElsewhere(holdings, key, spent));
  }
}

export async function moveSpentCredits(commit: Commit): Promise<void> {
  for (const { id, before, after } of commit.edits(sessions)) {
    const from = before.snapshot?.customerId;
    const to = after.snapshot?.customerId;
    if (from && to && from !== to) await moveWith(commit, id, before, from, to);
  }
}
