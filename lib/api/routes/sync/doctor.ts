// What `doctor` asks of a deployment.

import * as z from "zod/mini";
import { productsOnSale } from "../../../billing/selling/prices.ts";
import { unsellableProducts } from "../../../features/selling/catalogue/prices.ts";
import { withStripe } from "../../../features/selling/common/stripe-calls.ts";
import { previewConfig, type Rules } from "../../../features/sync/config-preview.ts";
import { inspectAccount } from "../../../features/sync/inspect.ts";
import { readRebuilds } from "../../../pipeline/deployment/rebuild-progress.ts";
import { customerId, text } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { requireStripe } from "./connection.ts";
import * as schemas from "./schemas.ts";

/** 1,000 products, with room for dozens of entitlements on each. */
const MAX_CONFIG_BYTES = 4_000_000;
/** Each takes a few requests to Stripe. */
const PRODUCTS_PER_PAGE = 20;

export const doctorRoutes = [
  route({
    method: "GET",
    path: "/v1/stripe/account",
    summary: "What the stored API key can see in Stripe: the endpoints at a URL, and prices that match no product",
    input: () => z.object({ webhookUrl: text(2048), gatewayWebhookUrl: z.optional(text(2048)) }),
    output: schemas.account,
    async handle({ webhookUrl, gatewayWebhookUrl = webhookUrl }, context) {
      return inspectAccount(context, await requireStripe(context), [webhookUrl, gatewayWebhookUrl]);
    },
  }),
  route({
    method: "GET",
    path: "/v1/stripe/unsellable-products",
    summary: "Of one page of the products on sale, those for which checkout would find no price in Stripe",
    input: () => z.object({ after: z.optional(text(200)) }),
    output: () =>
      z.object({
        products: z.array(z.object({ productKey: z.string(), problem: z.string() })),
        checked: z.number(),
        next: textOrNull(),
      }),
    async handle({ after }, context) {
      const { catalogue } = context.settings;
      const onSale = productsOnSale(catalogue);
      const rest = onSale.slice(onSale.findIndex(({ key }) => key === after) + 1);
      const page = rest.slice(0, PRODUCTS_PER_PAGE);
      const products = await withStripe(context, "checkout", (stripe) => unsellableProducts(stripe, catalogue, page));
      return { products, checked: page.length, next: rest.length > page.length ? (page.at(-1)?.key ?? null) : null };
    },
  }),
  route({
    method: "GET",
    path: "/v1/rebuilds",
    summary: "How far the rebuilds of an upgrade have got",
    openTo: "read",
    input: () => z.object({}),
    output: () => z.object({ rebuilds: z.array(schemas.rebuild()) }),
    handle: async (_, { store }) => ({ rebuilds: await readRebuilds(store) }),
  }),
  route({
    method: "POST",
    path: "/v1/config/preview",
    summary:
      "For one page of customers, the access lost and the prices unknown under another catalogue. It changes nothing",
    audit: false,
    maxBodyBytes: MAX_CONFIG_BYTES,
    input: () => z.object({ catalogue: schemas.rules(), after: z.optional(customerId()) }),
    output: () =>
      z.object({
        losers: z.array(schemas.loser()),
        unknownPrices: z.array(z.string()),
        checked: z.number(),
        next: textOrNull(),
      }),
    handle: ({ catalogue, after }, context) => previewConfig(context, catalogue as Rules, after),
  }),
];
