// What each way of selling needs of the stored Stripe key, as Stripe's Dashboard names it.

import type Stripe from "stripe";

export interface SellingPermission {
  resource: string;
  access: "Read" | "Write";
}

const read = (resource: string): SellingPermission => ({ resource, access: "Read" });
const write = (resource: string): SellingPermission => ({ resource, access: "Write" });

export const SELLING_PERMISSIONS = {
  checkout: [write("Checkout Sessions"), read("Prices")],
  "the portal": [write("Customer Portal")],
  "plan changes": [write("Subscriptions"), read("Prices"), write("Invoices")],
  cancellations: [write("Subscriptions")],
  refunds: [write("Charges and Refunds"), write("Subscriptions"), read("Invoices")],
  "a change to a contract's price": [write("Prices"), write("Products")],
  "billed overage": [write("Invoices"), read("Subscriptions")],
} as const satisfies Record<string, readonly SellingPermission[]>;

export type SellingFeature = keyof typeof SELLING_PERMISSIONS;

/** It names a refund that does not exist, so it changes nothing, and is 403 only for a key that may not refund. */
export const probeRefunding = (stripe: Stripe): Promise<unknown> =>
  stripe.refunds.update("re_billhook_permission_check");
