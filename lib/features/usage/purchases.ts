// Keeps what was spent of a purchase with whoever spent it, when the purchase moves or its money goes back.

import { type HeldPurchase, withSpentElsewhere } from "../../billing/access/holdings.ts";
import { own } from "../../billing/common/collections.ts";
import { matchedLines } from "../../billing/purchases/order.ts";
import { CREDITS, MOVED } from "../../billing/usage/draws.ts";
import { heldOf, takeFromHolds } from "../../billing/usage/holds.ts";
import { nameOfSpend, paidSpends, unspentOf } from "../../billing/usage/lasting.ts";
import { isPackOf } from "../../billing/usage/packs.ts";
import { meterKeysOf } from "../../billing/usage/terms.ts";
import type { Commit, Edit } from "../../engine/commit.ts";
import { changeHoldings } from "../../pipeline/projection/holdings.ts";
import { heldPurchaseOf, type SessionRecord, sessions } from "../../pipeline/records/records.ts";
import { changeMeter } from "./meter-changes.ts";
import { readMeterIn } from "./meters.ts";
import { followPackNames, followPayment } from "./payments.ts";
import { creditsAfterPurchase, creditsIn, lastingOf, ownersShareOf } from "./unspent.ts";

/** Before any money went back. A backfilled purchase has none. */
function lastingCreditsOrdered(record: SessionRecord, key: string): number {
  const lines = record.facts?.backfilled ? [] : matchedLines(record.order);
  const lasting = lines.flatMap(({ grants, expiresAfterDays }) => (expiresAfterDays ? [] : grants));
  return Math.max(creditsIn(lasting, key), lastingOf(heldPurchaseOf(record), key));
}

/** Notes what the owner that a purchase leaves has spent of it. What they only hold goes with it. */
async function noteSpent(commit: Commit, { id, before }: Edit<SessionRecord>, key: string): Promise<void> {
  const purchase = heldPurchaseOf(before) as HeldPurchase;
  const { customerId } = purchase;
  const { meter } = await readMeterIn(commit, customerId, key);
  // A gauge's total stays with the customer.
  if (meter.reset === null) return;
  const share = ownersShareOf(before, key);
  const left = meter.credits.granted - meter.credits.spent + (own(before.owedOnArrival, key) ?? 0);
  const leftOrHeld = left + heldOf(meter, CREDITS);
  // Money that has gone back may be restored, so what was spent is reckoned as if it had been.
  const takenBack = Math.max(0, lastingCreditsOrdered(before, key) - lastingOf(purchase, key));
  const later = await creditsAfterPurchase(commit.store, purchase, { key, enough: leftOrHeld + takenBack });
  const leaving = unspentOf(share, leftOrHeld, later);
  const held = leaving - unspentOf(share, left, later);
  if (held > 0) changeMeter(commit, { customerId, key }, (draft) => takeFromHolds(draft, CREDITS, [MOVED, held]));

  const { spentBeforeMove } = await commit.peek(sessions, id);
  const name = nameOfSpend(key, customerId);
  const spent = share + takenBack - unspentOf(share + takenBack, leftOrHeld + takenBack, later);
  if (spent === (own(spentBeforeMove, name) ?? 0)) return;
  await commit.update(sessions, id, { spentBeforeMove: { ...spentBeforeMove, [name]: spent } });
}

/** The meter keeps what was spent of credits that expire, so the purchase notes only whose meter that is. */
async function noteSpentOfPacks(commit: Commit, id: string, purchase: HeldPurchase, key: string): Promise<void> {
  const { expiring, endedPacks = [] } = (await readMeterIn(commit, purchase.customerId, key)).meter;
  if (![...expiring, ...endedPacks].some((pack) => isPackOf(purchase.id, pack) && pack.spent > 0)) return;
  const { spentBeforeMove } = await commit.peek(sessions, id);
  const name = nameOfSpend(key, purchase.customerId);
  await commit.update(sessions, id, { spentBeforeMove: { [name]: 0, ...spentBeforeMove } });
}

async function noteOwed(commit: Commit, id: string, { customerId }: HeldPurchase, key: string): Promise<void> {
  const { credits } = (await readMeterIn(commit, customerId, key)).meter;
  const owed = Math.max(0, credits.spent - credits.granted);
  const { owedOnArrival } = await commit.peek(sessions, id);
  if (owed === (own(owedOnArrival, key) ?? 0)) return;
  await commit.update(sessions, id, { owedOnArrival: { ...owedOnArrival, [key]: owed } });
}

/** Lasting credits are one total, so what earlier owners spent of a purchase stays in their totals, and not its owner's. */
async function shareOut(commit: Commit, before: SessionRecord, after: SessionRecord, key: string): Promise<void> {
  const differences = new Map<string, number>();
  const add = (customerId: string, amount: number): unknown =>
    differences.set(customerId, (differences.get(customerId) ?? 0) + amount);
  const addSpends = (record: SessionRecord, sign: number): void => {
    const purchase = heldPurchaseOf(record);
    if (!purchase) return;
    for (const { customerId, amount } of paidSpends(record.spentBeforeMove, key, lastingOf(purchase, key))) {
      add(purchase.customerId, sign * amount);
      if (customerId !== null) add(customerId, -sign * amount);
    }
  };
  addSpends(before, -1);
  addSpends(after, 1);
  for (const [customerId, amount] of differences) {
    if (amount !== 0) await changeHoldings(commit, customerId, (held) => withSpentElsewhere(held, key, amount));
  }
}

export async function followPurchases(commit: Commit): Promise<void> {
  for (const edit of commit.edits(sessions)) {
    const [before, after] = [heldPurchaseOf(edit.before), heldPurchaseOf(edit.after)];
    const hasNewOwner = after !== null && before?.customerId !== after.customerId;
    for (const key of meterKeysOf(commit.catalogue)) {
      if (hasNewOwner && before && lastingCreditsOrdered(edit.before, key) > 0) await noteSpent(commit, edit, key);
      if (hasNewOwner && lastingOf(after, key) > 0) await noteOwed(commit, edit.id, after, key);
      if (hasNewOwner && before) await noteSpentOfPacks(commit, edit.id, before, key);
      if (before && after) await followPayment(commit, { before, after, records: edit }, key);
      followPackNames(commit, edit, key);
      await shareOut(commit, edit.before, await commit.peek(sessions, edit.id), key);
    }
  }
}
