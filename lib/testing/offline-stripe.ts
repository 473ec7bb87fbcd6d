// The stand-in on the real clock, for `billhook dev`.
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import { SECOND_MS } from "../billing/common/time.ts";
import type { Handler } from "../local/server.ts";
import { addCataloguePrices } from "./catalogue-prices.ts";
import { StripeAccount } from "./stripe-account.ts";
import { RESTRICTED_KEY, StripeStandIn } from "./stripe-stand-in.ts";
import { takeWebhookEvents, webhookRequest } from "./webhooks.ts";

export interface OfflineStripe {
  url: string;
  apiKey: string;
  /** Starts to post Stripe's events, each second and before a hosted page redirects. */
  sendWebhooksTo(system: { handle: Handler; idle(): Promise<void> }, signingSecret: string): void;
  close(): Promise<void>;
}

/** A stand-in for Stripe on loopback that has the catalogue's prices. */
export async function startOfflineStripe(catalogue: Catalogue): Promise<OfflineStripe> {
  const account = new StripeAccount();
  const standIn = await new StripeStandIn(account, Date.now).start();
  addCataloguePrices(standIn, catalogue);
  let timer: NodeJS.Timeout | undefined;
  return {
    url: standIn.url,
    apiKey: RESTRICTED_KEY,
    sendWebhooksTo(system, signingSecret): void {
      async function send(): Promise<void> {
        standIn.tick();
        for (const event of takeWebhookEvents(account)) {
          const { status } = await system.handle(webhookRequest(event, signingSecret, Date.now()));
          if (status >= 500) account.events.push(event);
        }
      }
      standIn.afterPage = () => send().then(system.idle);
      timer = setInterval(send, SECOND_MS);
    },
    close(): Promise<void> {
      clearInterval(timer);
      return standIn.close();
    },
  };
}
