import { describe, expect, it } from "vitest";
import { accessOf, FREE, MINUTE, owned, PRO } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { RESTRICTED_KEY } from "../../support/stripe-stand-in.ts";
import { concernsOf, lineOf, setUpStripe } from "../sync/support.ts";

describe("POST /v1/checkout", () => {
  async function shop(options = {}) {
    const world = await setUpStripe(options);
    const { billhook, stripe } = world;
    stripe.price("price_pro");
    const urls = { successUrl: "https://app.example.com/thanks", cancelUrl: "https://app.example.com/pricing" };
    const open = (productKey, fields = {}) =>
      billhook.api("POST", "/v1/checkout", { productKey, customerId: "ada", ...urls, ...fields });
    return { ...world, open, asked: () => stripe.requests.findLast(({ method }) => method === "POST").params };
  }

  it("opens a subscription that belongs to the customer, under the config's own metadata key", async () => {
    const { billhook, s, open, asked } = await shop({ config: { ...config, identity: { metadataKeys: ["userId"] } } });
    expect(await open("pro")).toEqual({ status: 200, body: { url: expect.stringContaining("checkout.stripe.com") } });
    expect(asked()).toMatchObject({ mode: "subscription", line_items: [{ price: "price_pro", quantity: "1" }] });
    s.subscribe(s.customer(), "price_pro", asked().subscription_data);
    await billhook.send(s.take());
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
  });

  it("opens a purchase at the config's price, which grants by its metadata alone", async () => {
    const { billhook, stripe, s, open, asked } = await shop();
    await open("credits-1000", { quantity: 3 });
    const { mode, line_items, metadata } = asked();
    expect({ mode, line_items }).toMatchObject({
      mode: "payment",
      line_items: [{ quantity: "3", price_data: { unit_amount: "5000", currency: "usd" } }],
    });
    stripe.requests.length = 0;
    s.checkout(s.customer(), { metadata, amount_subtotal: 15_000, amount_total: 15_000 });
    await billhook.send(s.take());
    expect((await accessOf(billhook, "ada")).calls).toBe(3100);
    expect(stripe.requests).toEqual([]);
  });

  it("finds a price by lookup key or by Stripe product, at the product's interval", async () => {
    const { stripe, open, asked } = await shop();
    expect((await open("extra-seat")).body.error).toContain("no price in Stripe");
    stripe.price("price_seat", { product: "prod_seat" });
    stripe.price("price_seat_yearly", { product: "prod_seat", recurring: { interval: "year" } });
    stripe.price("price_seat_old", { product: "prod_seat", active: false });
    stripe.price("price_life", { lookup_key: "lifetime", recurring: null });
    await open("extra-seat");
    expect(asked().line_items[0].price).toBe("price_seat");
    await open("lifetime");
    expect(asked().line_items[0].price).toBe("price_life");
  });

  it("reuses a Stripe customer that the app named, and never one that a buyer's reference did", async () => {
    const { billhook, s, open, asked } = await shop();
    const named = s.customer(owned("ada"), "customer.created");
    s.checkout(s.customer(), { client_reference_id: "bob", payment_link: "plink_credits" });
    await billhook.send(s.take());
    await open("pro");
    expect(asked().customer).toBe(named.id);
    await open("pro", { customerId: "bob" });
    expect(Object.keys(asked()).filter((name) => name.startsWith("customer"))).toEqual([]);
  });

  it.each([
    ["nothing", {}, 404],
    ["free", {}, 400],
    ["pro", { successUrl: "https://elsewhere.example.org/" }, 400],
    ["pro", { cancelUrl: "javascript:void(0)" }, 400],
  ])("refuses %s with %j before asking Stripe", async (productKey, fields, status) => {
    const { stripe, open } = await shop({
      config: { ...config, checkout: { allowedRedirectHosts: ["app.example.com"] } },
    });
    expect((await open(productKey, fields)).status).toBe(status);
    expect(stripe.requests).toEqual([]);
  });

  it("says what is wrong at Stripe's end, without the key", async () => {
    const { stripe, open } = await shop();
    expect(await open("starter")).toMatchObject({
      status: 400,
      body: { error: expect.stringContaining("price_starter") },
    });
    stripe.keys.set(RESTRICTED_KEY, ["Checkout Sessions"]);
    const forbidden = await open("pro");
    expect(forbidden).toMatchObject({ status: 501, body: { error: expect.stringContaining("Checkout Sessions") } });
    expect(forbidden.body.error).not.toContain(RESTRICTED_KEY);
    stripe.before = () => 429;
    expect((await open("pro")).status).toBe(503);
  });

  it("names the remedy when no key is stored", async () => {
    const { open } = await shop({ stripeApiKey: undefined });
    expect(await open("pro")).toMatchObject({
      status: 501,
      body: { error: expect.stringContaining("stripe connect") },
    });
  });
});

describe("a purchase that names no product", () => {
  const PACK = lineOf("price_pack", 2, { lookup_key: "credits-1000" });

  async function buy(lines, status?: number, fields = {}) {
    const world = await setUpStripe();
    const { billhook, stripe, s, app } = world;
    const session = s.checkout(s.customer(), { ...owned("ada"), ...fields });
    stripe.lineItems.set(session.id, lines);
    stripe.before = ({ path }) => (path.endsWith("/line_items") ? status : undefined);
    await billhook.send(s.take());
    const completions = () => app.events().flatMap(({ type, data }) => (type === "purchase.completed" ? data : []));
    return { ...world, session, completions };
  }

  it("is placed by its line items, however many pages they take", async () => {
    const { billhook, completions } = await buy(Array.from({ length: 101 }, (_, n) => ({ ...PACK, id: `li_${n}` })));
    expect((await accessOf(billhook, "ada")).calls).toBe(202_100);
    expect(completions()).toMatchObject([{ purchase: { productKey: "credits-1000" } }]);
  });

  it("takes its quantity from them when the subtotal contradicts the metadata", async () => {
    const fields = { ...owned("ada", { productKey: "credits-1000" }), amount_subtotal: 10_000 };
    const { billhook } = await buy([PACK], undefined, fields);
    expect((await accessOf(billhook, "ada")).calls).toBe(2100);
    expect(await concernsOf(billhook)).toEqual([]);
  });

  it("waits out a 429, and completes once with its full grants", async () => {
    const { stripe, pass, completions } = await buy([PACK], 429);
    expect(completions()).toEqual([]);
    stripe.before = () => undefined;
    await pass(MINUTE);
    expect(completions()).toMatchObject([{ grants: [{ entitlementKey: "api-calls", amount: 2000 }] }]);
  });

  it.each([
    ["Stripe stays down", [PACK], 500, 15 * MINUTE],
    ["the key may not read them", [PACK], 403, 0],
    ["they cannot be read", [{ ...PACK, price: null }], undefined, 0],
  ])("goes ahead and raises attention when %s", async (_, lines, status, wait) => {
    const { billhook, pass, session } = await buy(lines, status);
    await pass(wait);
    expect(await concernsOf(billhook)).toEqual([`unknown_product ${session.id}`]);
    expect(await accessOf(billhook, "ada")).toEqual(FREE);
  });
});
