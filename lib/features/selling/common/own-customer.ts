import { trustedStripeCustomer } from "../../../billing/customers/customer.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { customers } from "../../../pipeline/records/records.ts";
import { conflict } from "./refusals.ts";

export const LINK_REMEDY = "If one is theirs, name it as stripeCustomerId in POST /v1/customers";

/** The Stripe customer that billhook may act on for a customer. */
export async function requireStripeCustomer(store: ReadStore, customerId: string): Promise<string> {
  const stripeCustomerId = trustedStripeCustomer(customerId, await readRecord(store, customers, customerId));
  if (stripeCustomerId) return stripeCustomerId;
  throw conflict(
    `The customer has no verified Stripe customer of their own. ${LINK_REMEDY}, or else start with POST /v1/checkout`,
  );
}
