// Customers, their context, and the catalogue as an app sees it.
import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { limitOf } from "../../billing/access/access.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { type CustomerDetails, describeCustomer } from "../../billing/customers/customer.ts";
import { balanceOf } from "../../billing/usage/meter.ts";
import type { Customer, Plan } from "../../billing/wire/wire.ts";
import { openCheckout } from "../../features/selling/checkout.ts";
import { listSubscriptions } from "../../features/customers/lists.ts";
import { idForNewCustomer, saveCustomer } from "../../features/customers/requests.ts";
import type { Context } from "../../engine/ports.ts";
import { type CustomerRecord, customers, readRecord } from "../../pipeline/records/records.ts";
import { meterOf, readAccount } from "../../features/usage/meters.ts";
import { customerId, entitlement, text } from "../http/inputs.ts";
import * as outputs from "../http/outputs.ts";
import { type Route, route } from "../http/route.ts";
import { has } from "./access.ts";

const MAX_METADATA_BYTES = 8192;

const details = (): {
  [Field in keyof CustomerDetails]-?: z.ZodMiniOptional<z.ZodMiniType<CustomerDetails[Field]>>;
} => ({
  name: z.optional(z.nullable(z.string().check(z.maxLength(500)))),
  email: z.optional(z.nullable(z.string().check(z.maxLength(512)))),
  stripeCustomerId: z.optional(z.string().check(z.regex(/^(cus|acct)_[\w-]{1,240}$/, "expected a Stripe customer id"))),
  metadata: z.optional(
    z
      .record(z.string(), z.unknown())
      .check(
        z.refine((value) => Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES, "expected at most 8 KiB"),
      ),
  ),
});

export function customerView(id: string, record: CustomerRecord): Customer {
  const snapshot = record.snapshot ?? { ...describeCustomer(id, record), createdAt: null, updatedAt: null };
  return { ...snapshot, metadata: JSON.parse(snapshot.metadata) };
}

const plansOf = ({ products }: Catalogue): Plan[] =>
  products.map(({ key, name = key, pricing, entitlements }) => ({
    id: key,
    key,
    name,
    config: { pricing, entitlements },
  }));

/** An app sends the same details with every request, so only what is new is written. */
async function syncDetails(context: Context, id: string, given: CustomerDetails): Promise<void> {
  if (!Object.keys(given).length) return;
  const known = (await readRecord(context.store, customers, id)).details;
  const changed = Object.entries(given).filter(
    ([field, value]) => !isDeepStrictEqual(value, known[field as keyof CustomerDetails]),
  );
  if (changed.length) await saveCustomer(context, id, Object.fromEntries(changed));
}

const keys = (): z.ZodMiniDefault<z.ZodMiniArray<z.ZodMiniString<string>>> =>
  z._default(z.array(text(200)).check(z.maxLength(500)), []);

const byKey = <Value>(names: string[], read: (key: string) => Value): Record<string, Value> =>
  Object.fromEntries(names.map((key) => [key, read(key)]));

const redirect = (): z.ZodMiniURL => z.url({ protocol: /^https?$/ }).check(z.maxLength(5000));

export const customerRoutes: Route[] = [
  route({
    method: "POST",
    path: "/v1/customers",
    summary: "Create or update a customer, and link a Stripe customer to it",
    input: () => z.object({ id: z.optional(customerId()), ...details() }),
    output: outputs.customer,
    async handle({ id: given, ...fields }, context) {
      const id = given ?? (await idForNewCustomer(context, fields.stripeCustomerId));
      return customerView(id, await saveCustomer(context, id, fields));
    },
  }),
  route({
    method: "POST",
    path: "/v1/context",
    summary: "Several answers about a customer at once, saving any details that come with the id",
    input: () =>
      z.object({
        customer: z.object({ id: customerId(), ...details() }),
        features: keys(),
        usage: keys(),
        limits: keys(),
        includePlans: z._default(z.boolean(), true),
        includeSubscription: z._default(z.boolean(), true),
      }),
    output: () =>
      z.object({
        customerId: z.string(),
        customer: outputs.customer(),
        features: z.record(z.string(), z.boolean()),
        usage: z.record(z.string(), outputs.balance()),
        limits: z.record(z.string(), outputs.limit()),
        plans: z.array(outputs.plan()),
        subscription: z.nullable(outputs.subscription()),
      }),
    async handle({ customer: { id, ...given }, features, usage, limits, includePlans, includeSubscription }, context) {
      const { catalogue } = context.settings;
      for (const key of usage) entitlement(catalogue, key, "meter");
      for (const key of limits) entitlement(catalogue, key, "limit");
      const meters = [...usage, ...features.filter((key) => entitlement(catalogue, key).type === "meter")];
      await syncDetails(context, id, given);
      const [account, subscriptions] = await Promise.all([
        readAccount(context, id, meters),
        includeSubscription ? listSubscriptions(context.store, { customerId: id, limit: 1 }) : null,
      ]);
      return {
        customerId: id,
        customer: customerView(id, account.customer),
        features: byKey(features, (key) => has(catalogue, account, key)),
        usage: byKey(usage, (key) => balanceOf(meterOf(account, key).meter)),
        limits: byKey(limits, (key) => limitOf(catalogue, account.customer.holdings, key)),
        plans: includePlans ? plansOf(catalogue) : [],
        subscription: subscriptions?.rows[0] ?? null,
      };
    },
  }),
  route({
    method: "GET",
    path: "/v1/plans",
    summary: "The products of the catalogue",
    input: () => z.object({}),
    output: () => z.object({ plans: z.array(outputs.plan()) }),
    handle: (_, { settings }) => ({ plans: plansOf(settings.catalogue) }),
  }),
  route({
    method: "POST",
    path: "/v1/checkout",
    summary: "Open a Stripe Checkout Session for a product",
    input: () =>
      z.object({
        productKey: text(200),
        customerId: customerId(),
        successUrl: redirect(),
        cancelUrl: redirect(),
        quantity: z.optional(z.int().check(z.minimum(1), z.maximum(999_999))),
      }),
    output: () => z.object({ url: z.string() }),
    handle: (input, context) => openCheckout(context, input),
  }),
];
