import type Stripe from "stripe";
import { WEBHOOK_PATH } from "../../api/http/route.ts";
import type { ConnectionState } from "../../features/sync/connection.ts";
import { type Endpoint, endpointsAt } from "../../features/sync/inspect.ts";
import type { Connection } from "../common/connection.ts";

export interface WebhookUrls {
  webhookUrl: string;
  /** With a domain, the gateway's own address still works, and an older endpoint may send there. */
  gatewayWebhookUrl: string | undefined;
}

export const webhookUrlsOf = ({ url, outputs }: Connection, options: { webhookUrl?: string }): WebhookUrls => ({
  webhookUrl: options.webhookUrl ?? outputs?.WebhookUrl ?? url + WEBHOOK_PATH,
  gatewayWebhookUrl: outputs?.GatewayUrl && outputs.GatewayUrl + WEBHOOK_PATH,
});

export function endpointsOf(stripe: Stripe, urls: WebhookUrls, { endpointId }: ConnectionState): Promise<Endpoint[]> {
  const { webhookUrl, gatewayWebhookUrl = webhookUrl } = urls;
  return endpointsAt(stripe, [webhookUrl, gatewayWebhookUrl], endpointId);
}

/** A billhook on this machine gets its events from `stripe listen`, which makes no endpoint. */
export const needsEndpoint = ({ endpointId }: ConnectionState, webhookUrl: string): boolean =>
  endpointId !== null || !webhookUrl.startsWith("http://");
