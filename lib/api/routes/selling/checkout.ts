import * as z from "zod/mini";
import { plansOf } from "../../../billing/selling/plans.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { openCheckout } from "../../../features/selling/checkout/checkout.ts";
import { openPortal } from "../../../features/selling/checkout/portal.ts";
import { customerId, text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import { interval, plan, quantity } from "./schemas.ts";

/** Stripe takes 50 keys, and billhook adds three. */
const MAX_METADATA_KEYS = 47;

const redirect = (): z.ZodMiniURL => z.url({ protocol: /^https?$/ }).check(z.maxLength(5000));

const metadata = (): z.ZodMiniType<Record<string, string>, Record<string, string>> =>
  z.record(z.string(), z.string().check(z.maxLength(500))).check(
    z.refine((all) => Object.keys(all).length <= MAX_METADATA_KEYS, `expected at most ${MAX_METADATA_KEYS} keys`),
    z.refine(
      (all) => Object.keys(all).every((key) => /^[^[\]]{1,40}$/.test(key)),
      "expected keys of 1 to 40 characters, with no square bracket",
    ),
  );

export const checkoutRoutes = [
  route({
    method: "GET",
    path: "/v1/plans",
    summary: "The products of the catalogue, but for the hidden ones",
    openTo: "token",
    input: () => z.object({}),
    output: () => z.object({ plans: z.array(plan()) }),
    handle: (_, { settings }) => ({ plans: plansOf(settings.catalogue) }),
  }),
  route({
    method: "POST",
    path: "/v1/checkout",
    summary: "Open a Stripe Checkout Session for a product",
    input: () =>
      z.strictObject({
        productKey: z.optional(text(200)),
        planKey: z.optional(text(200)),
        customerId: customerId(),
        successUrl: redirect(),
        cancelUrl: redirect(),
        quantity: z.optional(quantity()),
        interval: z.optional(interval()),
        trialDays: z.optional(z.int().check(z.minimum(0), z.maximum(730))),
        metadata: z.optional(metadata()),
        allowPromotionCodes: z.optional(z.boolean()),
        automaticTax: z.optional(z.boolean()),
        trialWithoutCard: z.optional(z.boolean()),
      }),
    output: () => z.object({ url: z.string() }),
    audit: {
      action: "checkout.create",
      outsideTheTable: true,
      // A URL may carry a token.
      metadata: ({ successUrl: _success, cancelUrl: _cancel, ...rest }) => rest,
    },
    handle({ planKey, productKey = planKey, ...request }, context) {
      if (productKey === undefined) throw new RefusedError("invalid", "productKey: expected a product's key");
      return openCheckout(context, { ...request, productKey });
    },
  }),
  route({
    method: "POST",
    path: "/v1/portal",
    summary: "Open Stripe's customer portal",
    input: () => z.strictObject({ customerId: customerId(), returnUrl: redirect() }),
    output: () => z.object({ url: z.string() }),
    audit: { action: "portal.create", outsideTheTable: true, metadata: () => ({}) },
    handle: (input, context) => openPortal(context, input.customerId, input.returnUrl),
  }),
];
