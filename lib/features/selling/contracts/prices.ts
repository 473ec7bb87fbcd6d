// Tells a price that was made for a contract from a list price, so that it never outlasts its contract.

import type Stripe from "stripe";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";

export const CONTRACT_MARK = { billhook_contract: "true" } as const;

/** By Stripe's id. A price that Checkout makes can carry no mark. */
export const checkoutPrices: Table<{ isForContract: boolean }> = {
  kind: "checkoutPrice",
  blank: { isForContract: false },
};

export async function isContractPrice(store: ReadStore, { id, metadata }: Stripe.Price): Promise<boolean> {
  if (metadata?.billhook_contract === CONTRACT_MARK.billhook_contract) return true;
  return (await readRecord(store, checkoutPrices, id)).isForContract;
}
