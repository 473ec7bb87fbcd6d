// The context of the functions that commit. A check or a spend does without it, and so without all that it can load.
import type { Context } from "../engine/ports.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { once } from "./once.ts";

/** Stripe's client is loaded only once there is a key and a use for it. */
export function withStripe(context: Context): PipelineContext {
  const { secrets } = context;
  const port = once(async () =>
    (await import("../engine/stripe-client.ts")).stripePort(secrets, process.env.BILLHOOK_STRIPE_API_URL),
  );
  return {
    ...context,
    stripe: async () => ((await secrets.stripeApiKey()) ? (await port())() : null),
    features: once(async () => (await import("../api/features.ts")).features),
  };
}
