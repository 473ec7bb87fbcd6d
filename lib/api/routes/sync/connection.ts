// What `stripe connect` asks of a deployment.
import type Stripe from "stripe";
import * as z from "zod/mini";
import type { StripeContext } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { connectionState, updateConnection } from "../../../features/sync/connection.ts";
import { text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

export async function requireStripe(context: StripeContext): Promise<Stripe> {
  const stripe = await context.stripe();
  if (stripe) return stripe;
  throw new RefusedError("not_configured", 'No Stripe API key is stored. Run "billhook stripe connect"');
}

export const connectionRoutes = [
  route({
    method: "GET",
    path: "/v1/stripe/connection",
    summary: "Which of Stripe's secrets are stored",
    input: () => z.object({}),
    output: schemas.connection,
    handle: (_, context) => connectionState(context),
  }),
  route({
    method: "POST",
    path: "/v1/stripe/connection",
    summary: "Store or remove Stripe's signing secrets and API key",
    audit: {
      action: "stripe_connection.update",
      outsideTheTable: true,
      metadata: ({ signingSecrets, endpointId, apiKey }) => ({
        signingSecrets: signingSecrets?.length,
        endpointId,
        apiKeyEnding: apiKey?.slice(-4) ?? apiKey,
      }),
    },
    input: () =>
      z.object({
        signingSecrets: z.optional(
          z.array(z.string().check(z.regex(/^whsec_[!-+\--~]{1,200}$/, "expected whsec_…"))).check(z.maxLength(5)),
        ),
        endpointId: z.optional(text()),
        sendingSince: z.optional(z.int().check(z.minimum(0))),
        apiKey: z.optional(z.nullable(text())),
      }),
    output: () => z.object({ changed: z.boolean(), connection: schemas.connection() }),
    async handle(update, context) {
      return { changed: await updateConnection(context, update), connection: await connectionState(context) };
    },
  }),
];
