import Stripe from "stripe";
import type { Secrets, StripeContext } from "./ports.ts";

export const STRIPE_TIMEOUT_MS = 8000;

/** `apiUrl` points the client at a stand-in for Stripe. */
export function createStripeClient(apiKey: string, apiUrl?: string): Stripe {
  const url = apiUrl ? new URL(apiUrl) : undefined;
  const standIn = url && {
    host: url.hostname,
    port: url.port,
    protocol: url.protocol === "http:" ? ("http" as const) : ("https" as const),
  };
  return new Stripe(apiKey, { telemetry: false, timeout: STRIPE_TIMEOUT_MS, maxNetworkRetries: 1, ...standIn });
}

/** The `stripe` port, which follows the stored key as it is set, changed or removed. */
export function stripePort(secrets: Secrets, apiUrl?: string): StripeContext["stripe"] {
  let current: { apiKey: string; client: Stripe } | undefined;
  return async () => {
    const apiKey = await secrets.stripeApiKey();
    if (!apiKey) return null;
    if (current?.apiKey !== apiKey) current = { apiKey, client: createStripeClient(apiKey, apiUrl) };
    return current.client;
  };
}
