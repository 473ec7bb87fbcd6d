// What `doctor` asks of a deployment.

import * as z from "zod/mini";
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
