// A merchant with a deployment and a Stripe account. It uses only what a sandbox offers too: test clocks, test cards
// and the Events API.
import { randomBytes } from "node:crypto";
import { createGuapocadoClient } from "billhook/sdk";
import { expect, vi } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { createStripeClient } from "../../lib/engine/stripe-client.ts";
import { applyPush, planPush } from "../../lib/features/selling/catalogue/push.ts";
import { ENDPOINT_EVENT_TYPES } from "../../lib/features/sync/requirements.ts";
import { shopConfig } from "../features/selling/config.ts";
import type { Account } from "./account.ts";

const DAY_SECONDS = 86_400;
const URLS = { successUrl: "https://app.example.com/thanks", cancelUrl: "https://app.example.com/pricing" };

export interface Deployment {
  url: string;
  serverKey: string;
  /** Posts these as webhooks, and waits for what follows. */
  send(events: object[]): Promise<void>;
}

/** Stripe cannot delete a product that has a price, so each run has product keys of its own. */
export function newCatalogue() {
  const prefix = `test-${randomBytes(4).toString("hex")}-`;
  const products = shopConfig.products.map((product) => ({ ...product, key: prefix + product.key }));
  return { prefix, config: { ...shopConfig, products, defaultProduct: `${prefix}free` } };
}

export function merchantOf(
  account: Account,
  deployment: Deployment,
  { prefix, config }: ReturnType<typeof newCatalogue>,
) {
  const stripe = createStripeClient(account.apiKey, account.apiUrl);
  const startedAt = Math.floor(Date.now() / 1000);
  const patience = account.standIn ? { timeout: 30_000, interval: 50 } : { timeout: 120_000, interval: 2000 };
  const delivered = new Set<string>();
  const clocks: string[] = [];

  async function deliver() {
    const events = await stripe.events
      .list({ created: { gte: startedAt - 60 }, limit: 100 })
      .autoPagingToArray({ limit: 10_000 });
    const fresh = events.filter(({ id, type }) => !delivered.has(id) && ENDPOINT_EVENT_TYPES.includes(type));
    for (const { id } of fresh) delivered.add(id);
    await deployment.send(fresh.reverse());
  }

  /** Stripe lists an event some time after it happened. */
  const eventually = <Result>(check: () => Promise<Result>) => vi.waitFor(() => deliver().then(check), patience);

  /** Gives the number of changes. The account may hold the products of other configs, which stay. */
  async function push(pushed = config) {
    const { steps } = await planPush(stripe, parseConfig(pushed));
    const own = steps.filter(({ productKey }) => productKey.startsWith(prefix));
    await applyPush(stripe, { steps: own, skipped: [] });
    return own.length;
  }

  async function newBuyer(name: string) {
    const customerId = prefix + name;
    const billing = createGuapocadoClient({
      apiUrl: deployment.url,
      apiKey: deployment.serverKey,
      customerId,
      timeoutMs: 30_000,
    });
    const clock = await stripe.testHelpers.testClocks.create({
      frozen_time: Math.floor(Date.now() / 1000),
      name: customerId,
    });
    clocks.push(clock.id);
    const { id: customer } = await stripe.customers.create({ test_clock: clock.id, metadata: { customerId } });
    await billing.customers.create({ id: customerId, stripeCustomerId: customer });

    async function useCard(card: string) {
      const { id } = await stripe.paymentMethods.attach(card, { customer });
      await stripe.customers.update(customer, { invoice_settings: { default_payment_method: id } });
      return id;
    }

    /** No API pays a Checkout Session. This buys what the session offers, as its page would have. */
    async function payWithoutPage(trialDays: number) {
      const [session] = (await stripe.checkout.sessions.list({ customer, limit: 1 })).data;
      const [{ price, quantity }] = (await stripe.checkout.sessions.listLineItems(session.id)).data;
      await stripe.checkout.sessions.expire(session.id);
      const payment_method = await useCard("pm_card_visa");
      const { metadata, amount_total: amount, currency } = session;
      if (session.mode === "subscription") {
        const trial = trialDays && { trial_period_days: trialDays };
        await stripe.subscriptions.create({ customer, items: [{ price: price.id, quantity }], metadata, ...trial });
      } else {
        await stripe.paymentIntents.create({
          customer,
          amount,
          currency,
          metadata,
          payment_method,
          confirm: true,
          off_session: true,
        });
      }
    }

    return {
      billing,
      customer,
      useCard,
      /** With `onPage`, the stand-in's hosted page is paid. */
      async buy(product: string, { trialDays = 0, onPage = false } = {}) {
        const { url } = await billing.checkout.create({ productKey: prefix + product, trialDays, ...URLS });
        if (onPage) account.standIn.completeCheckout(url);
        else await payWithoutPage(trialDays);
      },
      async wait(days: number) {
        const { frozen_time } = await stripe.testHelpers.testClocks.retrieve(clock.id);
        await stripe.testHelpers.testClocks.advance(clock.id, { frozen_time: frozen_time + days * DAY_SECONDS });
        await eventually(async () =>
          expect((await stripe.testHelpers.testClocks.retrieve(clock.id)).status).toBe("ready"),
        );
      },
      access: async () => ({
        sso: await billing.has("sso"),
        exports: await billing.has("exports"),
        seats: (await billing.limit("seats")).limit,
      }),
      /** What Stripe has invoiced for more than zero, oldest first. */
      async invoiced() {
        const { data } = await stripe.invoices.list({ customer, limit: 100 });
        return data
          .filter(({ total, status }) => total > 0 && status !== "void")
          .map(({ total }) => total)
          .reverse();
      },
    };
  }

  /** Deleting a clock deletes its customer, with their subscriptions. */
  async function cleanUp() {
    for (const id of clocks.splice(0)) await stripe.testHelpers.testClocks.del(id);
    await push({ entitlements: {}, products: [] });
  }

  return { stripe, key: (product: string) => prefix + product, push, newBuyer, eventually, cleanUp };
}

export type Merchant = ReturnType<typeof merchantOf>;
