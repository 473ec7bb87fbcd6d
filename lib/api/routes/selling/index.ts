import * as z from "zod/mini";
import { plansOf } from "../../../billing/selling/plans.ts";
import { openCheckout } from "../../../features/selling/checkout.ts";
import { customerId, text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import { plan } from "./schemas.ts";

const redirect = (): z.ZodMiniURL => z.url({ protocol: /^https?$/ }).check(z.maxLength(5000));

export const sellingRoutes = [
  route({
    method: "GET",
    path: "/v1/plans",
    summary: "The products of the catalogue",
    input: () => z.object({}),
    output: () => z.object({ plans: z.array(plan()) }),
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
