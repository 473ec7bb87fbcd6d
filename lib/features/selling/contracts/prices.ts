// Tells a price that was made for a contract from a list price, so that it never outlasts its contract.

import type Stripe from "stripe";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { learnPrice } from "../../../pipeline/projection/price.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";

export const CONTRACT_MARK = { billhook_contract: "true" } as const;

/** By Stripe's id. A price that Checkout makes can carry no mark. */
const checkoutPrices: Table<{ isForContract: boolean }> = {
  kind: "checkoutPrice",
  blank: { isForContract: false },
};

export async function isContractPrice(store: ReadStore, { id, metadata }: Stripe.Price): Promise<boolean> {
  if (metadata?.billhook_contract === CONTRACT_MARK.billhook_contract) return true;
  return (await readRecord(store, checkoutPrices, id)).isForContract;
}

/** A subscription is known by its price, and the one that Checkout has made for a contract says nothing of itself. */
export async function learnCheckoutPrice(
  context: PipelineContext,
  stripe: Stripe,
  session: Stripe.Checkout.Session,
  productKey: string,
): Promise<void> {
  const { data } = await stripe.checkout.sessions.listLineItems(session.id);
  const id = data[0]?.price?.id as string;
  await commitRequest(context, async (commit) => {
    await commit.update(checkoutPrices, id, { isForContract: true });
    await learnPrice(commit, { id, lookupKey: null, product: null, productKey }, session.created);
  });
}
