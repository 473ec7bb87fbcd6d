// Stripe's side of a webhook.
import { type ApiRequest, WEBHOOK_PATH } from "../api/http/route.ts";
import { SECOND_MS } from "../billing/common/time.ts";
import { ENDPOINT_EVENT_TYPES } from "../features/sync/requirements.ts";
import { type StripeAccount, type StripeEvent, stripeSignature } from "./stripe-account.ts";

export function webhookRequest(event: object, secret: string, nowMs: number): ApiRequest {
  const body = Buffer.from(JSON.stringify(event, null, 2));
  const headers = { "stripe-signature": stripeSignature(body, secret, Math.floor(nowMs / SECOND_MS)) };
  return { method: "POST", path: WEBHOOK_PATH, query: "", headers, body };
}

/** The account's new events, of the types that `billhook stripe connect` subscribes to. */
export const takeWebhookEvents = (account: StripeAccount): StripeEvent[] =>
  account.take().filter(({ type }) => ENDPOINT_EVENT_TYPES.includes(type));
