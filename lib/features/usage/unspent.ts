// How much is left of one purchase or grant. Lasting credits are stored as one total and spent oldest first, so this
// reads the newer ones, and stops once they account for all that is left.

import { type HeldPurchase, type Holdings, lastingGrantsOf, totalOf } from "../../billing/access/holdings.ts";
import { sum } from "../../billing/common/collections.ts";
import { isLasting } from "../../billing/grants/gift.ts";
import { paidSpends, unspentOf } from "../../billing/usage/lasting.ts";
import { partsOf, remainingOf } from "../../billing/usage/meter.ts";
import type { Grant } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { pages } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { heldPurchaseOf, type SessionRecord } from "../../pipeline/records/records.ts";
import { listPurchaseRecords } from "../customers/lists.ts";
import { listStoredGrants, type StoredGrant } from "./grants.ts";
import { meterOf, readAccount } from "./meters.ts";

const PAGE = 100;

/** Whose credits of which meter are added up, and the total at which to stop. */
interface Search {
  store: ReadStore;
  customerId: string;
  key: string;
  enough: number;
}

export const creditsIn = (grants: readonly Grant[], key: string): number => totalOf(grants, "meter_credit", key);

export const lastingOf = (purchase: HeldPurchase | null, key: string): number =>
  creditsIn(lastingGrantsOf(purchase), key);

/** A purchase's lasting credits, less what other customers spent of them. */
export function ownersShareOf(record: SessionRecord, key: string): number {
  const purchase = heldPurchaseOf(record);
  const paidFor = lastingOf(purchase, key);
  const spends = paidSpends(record.spentBeforeMove, key, paidFor);
  const ofOthers = spends.filter(({ customerId }) => customerId !== purchase?.customerId);
  return Math.max(0, paidFor - sum(ofOthers.map(({ amount }) => amount)));
}

async function grantedWhile(
  { store, customerId, key, enough }: Search,
  isLater: (grant: StoredGrant) => boolean,
): Promise<number> {
  let total = 0;
  for await (const rows of pages((after) => listStoredGrants(store, { customerId, limit: PAGE, after }))) {
    for (const grant of rows) {
      if (total >= enough || !isLater(grant)) return total;
      if (isLasting(grant.gift)) total += creditsIn(grant.revoked?.kept ?? grant.gift.grants, key);
    }
  }
  return total;
}

async function boughtWhile(
  { store, customerId, key, enough }: Search,
  isLater: (held: HeldPurchase) => boolean,
): Promise<number> {
  let total = 0;
  for await (const rows of pages((after) => listPurchaseRecords(store, { customerId, limit: PAGE, after }))) {
    for (const record of rows) {
      const purchase = heldPurchaseOf(record);
      if (!purchase) continue;
      if (total >= enough || !isLater(purchase)) return total;
      total += ownersShareOf(record, key);
    }
  }
  return total;
}

/** The lasting credits that a customer got after a grant, counted up to `enough`. */
export async function creditsAfterGrant(
  store: ReadStore,
  { customerId, place, gift, boughtBefore }: StoredGrant,
  { holdings, key, enough }: { holdings: Holdings; key: string; enough: number },
): Promise<number> {
  const search = { store, customerId, key, enough };
  const granted = await grantedWhile(search, (other) => other.place > place);
  const paidLater = await boughtWhile(search, ({ paidAt }) => paidAt > gift.startsAt);
  // A purchase can also be heard of long after it was paid.
  const heardOfLater = creditsIn(holdings.grants, key) - creditsIn(boughtBefore, key);
  return granted + Math.max(paidLater, heardOfLater);
}

/** The lasting credits that its owner got after a purchase, counted up to `enough`. */
export async function creditsAfterPurchase(
  store: ReadStore,
  { id, customerId, paidAt }: HeldPurchase,
  { key, enough }: { key: string; enough: number },
): Promise<number> {
  const search = { store, customerId, key, enough };
  const granted = await grantedWhile(search, ({ gift }) => gift.startsAt >= paidAt);
  return granted + (await boughtWhile(search, (other) => other.id !== id));
}

/** By meter, how many of the credits that a purchase still gives are neither spent, held nor expired. */
export async function unspentOfPurchase(context: Context, purchase: HeldPurchase): Promise<Record<string, number>> {
  const { id, customerId } = purchase;
  const credits = purchase.grants.filter(({ grantType }) => grantType === "meter_credit");
  const keys = [...new Set(credits.map(({ entitlementKey }) => entitlementKey))];
  const account = await readAccount(context, customerId, keys);
  const unspent: [string, number][] = [];
  for (const key of keys) {
    const parts = partsOf(meterOf(account, key).meter);
    const left = sum(parts.filter(({ source }) => source === "credits").map(remainingOf));
    const later = await creditsAfterPurchase(context.store, purchase, { key, enough: left });
    const expiring = sum(parts.filter((part) => part.id === id).map(remainingOf));
    unspent.push([key, expiring + unspentOf(lastingOf(purchase, key), left, later)]);
  }
  return Object.fromEntries(unspent);
}
