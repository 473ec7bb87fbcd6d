// What each way of selling needs of the stored Stripe key, as Stripe's Dashboard names it.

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
