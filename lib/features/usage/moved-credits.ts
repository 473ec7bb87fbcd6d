// Credits that were spent stay spent when their purchase moves to another customer.
import { meterTerms, withSpentElsewhere } from "../../billing/access/access.ts";
import { creditsSpent } from "../../billing/usage/meter.ts";
import { own } from "../../billing/common/collections.ts";
import { getOne } from "../../engine/store/reading.ts";
import { customers, type SessionRecord } from "../../pipeline/records/records.ts";
import { type MeterRecord, meterKey, readMeter, rewriteMeter } from "./meters.ts";
import { changeHoldings } from "../../pipeline/projection/customer.ts";
import type { Unit } from "../../engine/commit.ts";

/** Comes before the grants move. What the old owner's other credits cannot cover was spent of this purchase. */
export async function moveSpentCredits(unit: Unit, purchase: SessionRecord, from: string, to: string): Promise<void> {
  for (const { grantType, entitlementKey: key, amount } of purchase.held) {
    if (grantType !== "meter_credit") continue;
    const customer = await unit.open(customers, from);
    const stored = await getOne<MeterRecord>(unit.store, meterKey(from, key));
    const reading = readMeter(unit.catalogue, customer, key, stored, unit.now);
    // Written even if unchanged, so that a spend which races the move has to read again.
    const unchanged = { meter: reading.meter, announcing: stored?.data.announcing ?? false, writtenAt: unit.now };
    for (const write of rewriteMeter(from, key, reading, unchanged)) unit.write(write);

    const uncovered =
      creditsSpent(reading.meter) - (meterTerms(unit.catalogue, customer.holdings, key).credits - amount);
    const spent = Math.min(amount, Math.max(uncovered, own(purchase.spentBeforeMove, key) ?? 0));
    if (spent === 0) continue;
    purchase.spentBeforeMove = { ...purchase.spentBeforeMove, [key]: spent };
    await changeHoldings(unit, from, (holdings) => withSpentElsewhere(holdings, key, -spent));
    await changeHoldings(unit, to, (holdings) => withSpentElsewhere(holdings, key, spent));
  }
}
