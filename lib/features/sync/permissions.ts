// The permissions that a restricted key needs for each feature, under the names of Stripe's Dashboard.
import type Stripe from "stripe";
import { concurrently } from "../../engine/concurrently.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { probeRefunding, SELLING_PERMISSIONS, type SellingFeature } from "../selling/common/permissions.ts";

const ONE = { limit: 1 };
/** A sandbox allows 25 requests a second. */
const PROBES_AT_ONCE = 4;

/** A read lists one object. A write names an object that does not exist, so it changes nothing. */
const PROBES = {
  "Charges and Refunds Read": (stripe) => stripe.refunds.list(ONE),
  "Charges and Refunds Write": probeRefunding,
  "Checkout Sessions Read": (stripe) => stripe.checkout.sessions.list(ONE),
  "Checkout Sessions Write": (stripe) => stripe.checkout.sessions.expire("cs_billhook_permission_check"),
  "Credit Notes Read": (stripe) => stripe.creditNotes.list(ONE),
  "Customer Portal Write": (stripe) =>
    stripe.billingPortal.sessions.create({ customer: "cus_billhook_permission_check" }),
  "Customers Read": (stripe) => stripe.customers.list(ONE),
  "Events Read": (stripe) => stripe.events.list(ONE),
  "Invoices Read": (stripe) => stripe.invoices.list(ONE),
  "Invoices Write": (stripe) => stripe.invoices.update("in_billhook_permission_check"),
  "Payment Disputes Read": (stripe) => stripe.disputes.list(ONE),
  "Payment Intents Read": (stripe) => stripe.paymentIntents.list(ONE),
  "Prices Read": (stripe) => stripe.prices.list(ONE),
  "Prices Write": (stripe) => stripe.prices.update("price_billhook_permission_check"),
  "Products Read": (stripe) => stripe.products.list(ONE),
  "Products Write": (stripe) => stripe.products.update("prod_billhook_permission_check"),
  "Subscriptions Read": (stripe) => stripe.subscriptions.list(ONE),
  "Subscriptions Write": (stripe) => stripe.subscriptions.update("sub_billhook_permission_check"),
  "Webhook Endpoints Read": (stripe) => stripe.webhookEndpoints.list(ONE),
} satisfies Record<string, (stripe: Stripe) => Promise<unknown>>;

export type Permission = keyof typeof PROBES;

export const OVERAGE_FEATURE: SellingFeature = "billed overage";

const SELLING = Object.entries(SELLING_PERMISSIONS).map(([feature, needed]) => [
  feature,
  needed.map(({ resource, access }) => `${resource} ${access}`),
]);

/** In Stripe, Write includes Read. */
export const FEATURE_PERMISSIONS: Readonly<Record<string, readonly Permission[]>> = {
  "the hourly catch-up": ["Events Read", "Subscriptions Read"],
  "reconcile and backfill": [
    "Events Read",
    "Customers Read",
    "Subscriptions Read",
    "Invoices Read",
    "Checkout Sessions Read",
    "Charges and Refunds Read",
    "Payment Disputes Read",
  ],
  "importing PaymentIntents and credit notes": ["Payment Intents Read", "Credit Notes Read"],
  "looking up what was bought": ["Checkout Sessions Read", "Invoices Read", "Prices Read", "Products Read"],
  doctor: ["Webhook Endpoints Read", "Prices Read"],
  ...Object.fromEntries(SELLING),
};

async function isGranted(stripe: Stripe, permission: Permission): Promise<boolean> {
  try {
    await PROBES[permission](stripe);
    return true;
  } catch (error) {
    const { cause } = stripeFailure(error);
    if (cause === "busy" || cause === "bad_key") throw error;
    return cause !== "forbidden";
  }
}

export async function missingPermissions(stripe: Stripe): Promise<Permission[]> {
  const all = Object.keys(PROBES) as Permission[];
  const granted = new Set<Permission>();
  await concurrently(all, PROBES_AT_ONCE, async (permission) => {
    if (await isGranted(stripe, permission)) granted.add(permission);
  });
  return all.filter((permission) => !granted.has(permission));
}

/** The features that a key cannot serve, each with what the key lacks for it. */
export function blockedFeatures(missing: readonly string[], billsOverage: boolean): [feature: string, string[]][] {
  return Object.entries(FEATURE_PERMISSIONS)
    .filter(([feature]) => billsOverage || feature !== OVERAGE_FEATURE)
    .map(([feature, needed]): [string, string[]] => [feature, needed.filter((name) => missing.includes(name))])
    .filter(([, lacking]) => lacking.length);
}
