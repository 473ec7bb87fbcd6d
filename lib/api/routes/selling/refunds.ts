import * as z from "zod/mini";
import type { Refund, RefundInput } from "../../../billing/wire/selling.ts";
import { refundPurchase } from "../../../features/selling/refunds/purchase.ts";
import { refundSubscription } from "../../../features/selling/refunds/subscription.ts";
import { text } from "../../http/inputs.ts";
import { type RouteOf, route } from "../../http/route.ts";
import { refund, refundMode } from "./schemas.ts";

type Input = RefundInput & { id: string };

function refundRoute<Kind extends Refund["kind"]>(
  kind: Kind,
  summary: string,
  makeRefund: typeof refundPurchase,
): RouteOf<"POST", `/v1/${Kind}s/:id/refunds`, Input, { refund: Refund }> {
  return route({
    method: "POST",
    path: `/v1/${kind}s/:id/refunds`,
    summary,
    input: () =>
      z.strictObject({
        id: text(),
        idempotencyKey: text(),
        mode: z.optional(refundMode()),
        reason: z.optional(text(500)),
      }),
    output: () => z.object({ refund: refund() }),
    isPending: (output) => output.refund.status === "pending",
    audit: {
      action: `${kind}.refund`,
      // The path may hold Stripe's id.
      resourceId: ({ id }, output) => output?.refund[`${kind}Id`] ?? id,
      customerId: (_, output) => output?.refund.customerId,
    },
    handle: async ({ id, ...input }, context) => ({ refund: await makeRefund(context, id, input) }),
  });
}

export const refundRoutes = [
  refundRoute("purchase", "Refund a purchase, in full or for what is unspent", refundPurchase),
  refundRoute("subscription", "End a subscription, and refund its unused time or its whole period", refundSubscription),
];
