// Customers, their context, and the catalogue as an app sees it.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { limitOf } from "../../../billing/access/access.ts";
import type { CustomerDetails } from "../../../billing/customers/customer.ts";
import { plansOf } from "../../../billing/selling/plans.ts";
import { has } from "../../../billing/usage/has.ts";
import { balanceOf } from "../../../billing/usage/meter.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { listSubscriptions } from "../../../features/customers/lists.ts";
import { assignOwner } from "../../../features/customers/ownership.ts";
import { idForNewCustomer, saveCustomer } from "../../../features/customers/requests.ts";
import { customerView } from "../../../features/customers/view.ts";
import { meterOf, readAccount } from "../../../features/usage/meters.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { customers } from "../../../pipeline/records/records.ts";
import { customerId, entitlement, text } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { plan } from "../selling/schemas.ts";
import { balance } from "../usage/schemas.ts";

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

/** An app sends the same details with every request, so only what is new is written. */
async function syncDetails(context: PipelineContext, id: string, given: CustomerDetails): Promise<void> {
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

export const customerRoutes = [
  route({
    method: "POST",
    path: "/v1/customers",
    summary: "Create or update a customer, and link a Stripe customer to it",
    audit: {
      action: "customer.update",
      resourceId: ({ id }, saved) => saved?.id ?? id,
      customerId: ({ id }, saved) => saved?.id ?? id,
    },
    input: () => z.object({ id: z.optional(customerId()), ...details() }),
    output: outputs.customer,
    async handle({ id: given, ...fields }, context) {
      const id = given ?? (await idForNewCustomer(context, fields.stripeCustomerId));
      return customerView(id, await saveCustomer(context, id, fields));
    },
  }),
  route({
    method: "POST",
    path: "/v1/ownership",
    summary: "Say whose a Stripe customer, subscription, session, invoice or PaymentIntent is, or undo that with null",
    openTo: "support",
    audit: {
      action: "ownership.assign",
      resourceId: ({ stripeId }) => stripeId,
      customerId: ({ customerId }, output) => customerId ?? output?.previousCustomerId ?? undefined,
      metadata: (input, output) => ({ ...input, previousCustomerId: output?.previousCustomerId ?? undefined }),
    },
    input: () =>
      z.strictObject({ stripeId: text(), customerId: z.nullable(customerId()), reason: z.optional(text(500)) }),
    output: () =>
      z.object({
        stripeId: z.string(),
        customerId: outputs.textOrNull(),
        previousCustomerId: outputs.textOrNull(),
        known: z.boolean(),
      }),
    handle: ({ stripeId, customerId }, context) => assignOwner(context, stripeId, customerId),
  }),
  route({
    method: "POST",
    path: "/v1/context",
    summary: "Several answers about a customer at once, saving any details that come with the id",
    audit: {
      action: "customer.update",
      resourceId: ({ customer }) => customer.id,
      customerId: ({ customer }) => customer.id,
      metadata: ({ customer }) => ({ ...customer }),
    },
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
        usage: z.record(z.string(), balance()),
        limits: z.record(z.string(), outputs.limit()),
        plans: z.array(plan()),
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
        includeSubscription ? listSubscriptions(context, { customerId: id, limit: 1 }) : null,
      ]);
      return {
        customerId: id,
        customer: customerView(id, account.customer),
        features: byKey(features, (key) =>
          has(catalogue, account.customer.holdings, account.meters.get(key)?.meter, key, account.now),
        ),
        usage: byKey(usage, (key) => balanceOf(meterOf(account, key).meter)),
        limits: byKey(limits, (key) => limitOf(catalogue, account.customer.holdings, key, account.now)),
        plans: includePlans ? plansOf(catalogue) : [],
        subscription: subscriptions?.rows[0] ?? null,
      };
    },
  }),
];
