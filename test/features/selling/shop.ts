// A shop on the stand-in for Stripe's API, with the catalogue that the selling tests share.
import { startBillhook } from "billhook/testing";
import { expect, onTestFinished } from "vitest";
import { accessOf, DAY, read } from "../../support/billhook.ts";
import { shopConfig } from "./config.ts";

/** April has 30 days, so shares of its period are round. */
export const APRIL = Date.UTC(2027, 3, 1);
export const MAY = "2027-05-01T00:00:00.000Z";
export const HOUR = DAY / 24;
export const URLS = { successUrl: "https://app.example.com/thanks", cancelUrl: "https://app.example.com/pricing" };

export async function openShop({ config = shopConfig, stripeApi = {}, ...options } = {}) {
  const billhook = await startBillhook({ config, now: APRIL, stripeApi, ...options });
  onTestFinished(() => billhook.close());
  const stripe = billhook.stripeApi;
  const post = (path: string, fields = {}) => billhook.api("POST", path, { customerId: "ada", ...fields });
  const checkout = (productKey: string, fields = {}) => post("/v1/checkout", { productKey, ...URLS, ...fields });
  return {
    billhook,
    stripe,
    post,
    checkout,
    /** Checks out and pays. */
    async buy(productKey: string, fields = {}, buyer = {}) {
      const { status, body } = await checkout(productKey, fields);
      expect({ status, body }).toMatchObject({ status: 200 });
      const session = stripe.completeCheckout(body.url, buyer);
      await billhook.send();
      return session;
    },
    change: (planKey: string, fields = {}) => post("/v1/subscriptions/change", { planKey, ...fields }),
    preview: async (planKey: string, fields = {}) =>
      (await post("/v1/subscriptions/change/preview", { planKey, ...fields })).body,
    access: (customerId = "ada") => accessOf(billhook, customerId),
    subscription: async (customerId = "ada") =>
      (await read(billhook, `/v1/subscriptions?customerId=${customerId}`)).subscriptions[0],
    attention: async () => (await read(billhook, "/v1/attention")).items,
    /** What cards have paid, oldest first. */
    charges: () =>
      stripe
        .all("charge")
        .filter(({ paid }) => paid)
        .map(({ amount }) => amount)
        .reverse(),
    /** The parameters of the last POST to a path. */
    sent: (path: string) =>
      stripe.requests.findLast((request) => request.method === "POST" && request.path === path)?.params,
  };
}

export const refusal = (status: number, text: string) => ({ status, body: { error: expect.stringContaining(text) } });

/** Ten days into a paid month. */
export async function subscribed(productKey: string, fields = {}, options = {}) {
  const shop = await openShop(options);
  const { customer, subscription: id } = await shop.buy(productKey, { trialDays: 0, ...fields });
  await shop.billhook.skip(10 * DAY);
  return { ...shop, customer, id };
}
