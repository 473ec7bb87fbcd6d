import { startBillhook } from "billhook/testing";
import type { Account } from "./account.ts";
import { merchantOf, newCatalogue } from "./merchant.ts";

/** A merchant whose deployment is on the embedded store. */
export async function embeddedMerchant(account: Account) {
  const catalogue = newCatalogue();
  const billhook = await startBillhook({
    config: catalogue.config,
    stripeApiUrl: account.apiUrl,
    stripeApiKey: account.apiKey,
  });
  async function send(events) {
    await billhook.send(events);
    // Stripe's time is real, so the virtual clock keeps up with it.
    await billhook.advance(Math.max(1000, Date.now() - billhook.clock.now()));
  }
  const merchant = merchantOf(account, { url: billhook.url, serverKey: billhook.serverKey, send }, catalogue);
  return { merchant, close: () => billhook.close() };
}
