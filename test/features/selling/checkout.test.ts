import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { unsellableProducts } from "../../../lib/features/selling/catalogue/prices.ts";
import { DAY, FREE, PRO, read } from "../../support/billhook.ts";
import { shopConfig, withProduct } from "./config.ts";
import { openShop, refusal } from "./shop.ts";

const SESSIONS = "/v1/checkout/sessions";
const EMPTY = { empty: true };

it("lists the plans that are not hidden, with their pricing", async () => {
  const { billhook } = await openShop();
  const { plans } = await read(billhook, "/v1/plans");
  expect(plans.map(({ key }) => key)).toEqual(["free", "starter", "pro", "team", "extra-seat", "pack"]);
  expect(plans[2].config).toMatchObject({
    description: "For growing teams",
    trialDays: 14,
    pricing: { mode: "recurring", amount: 3000, yearlyAmount: 30_000, frequency: "month" },
  });
});

describe("the price", () => {
  const listing = (...prices: string[]) => ({
    config: withProduct("starter", { stripe: { prices } }),
    stripeApi: EMPTY,
  });

  it("is the one that agrees with the config, among old ones and those of the other mode", async () => {
    const { stripe, buy, charges } = await openShop(listing("price_live", "price_archived", "price_old", "price_now"));
    stripe.price("price_archived", { unit_amount: 900, active: false });
    stripe.price("price_old", { unit_amount: 700 });
    stripe.price("price_now", { unit_amount: 900 });
    await buy("starter");
    expect(charges()).toEqual([900]);
    expect(stripe.all("subscription")[0].items.data[0].price.id).toBe("price_now");
  });

  it.each([
    [{ active: false }, "price_1 is archived"],
    [{ unit_amount: 1500 }, "price_1 is 15.00 USD every month"],
    [{ currency: "eur" }, "price_1 is 9.00 EUR every month"],
    [{ recurring: { interval_count: 3 } }, "price_1 is 9.00 USD every 3 months"],
    [{ recurring: null }, "price_1 is 9.00 USD once"],
  ])("is refused when it is %j, and doctor says the same", async (fields, reason) => {
    const options = listing("price_1");
    const { stripe, checkout, sent } = await openShop(options);
    stripe.price("price_1", { unit_amount: 900, ...fields });
    expect(await checkout("starter")).toMatchObject(refusal(400, reason));
    expect(sent(SESSIONS)).toBeUndefined();
    const [first] = await unsellableProducts(stripe.client(), parseConfig(options.config));
    expect(first).toEqual({ productKey: "starter", problem: expect.stringContaining(reason) });
  });

  it("goes by the session's subtotal, for a key of release 0.1 that cannot read prices", async () => {
    const options = listing("price_live", "price_archived", "price_old", "price_euro", "price_now");
    const { stripe, buy, checkout, charges } = await openShop(options);
    stripe.price("price_archived", { unit_amount: 900, active: false });
    stripe.price("price_old", { unit_amount: 700 });
    stripe.price("price_euro", { unit_amount: 900, currency: "eur" });
    stripe.keys.set(RESTRICTED_KEY, ["Prices", "Products", "Customers", "Subscriptions", "Invoices"]);
    for (const key of ["starter", "pro"]) expect(await checkout(key)).toMatchObject(refusal(501, "Prices Read"));
    expect(stripe.all("checkout.session").filter(({ status }) => status === "open")).toEqual([]);
    stripe.price("price_now", { unit_amount: 900 });
    await buy("starter");
    expect(charges()).toEqual([900]);
  });

  it("is refused when it would grant another product", async () => {
    const config = withProduct("team", { stripe: { prices: ["price_1"] } });
    const { stripe, checkout } = await openShop({ config, stripeApi: EMPTY });
    stripe.price("price_1", { unit_amount: 900, lookup_key: "starter" });
    expect(await checkout("starter")).toMatchObject(refusal(400, 'would grant "team"'));
  });

  it("is the yearly one when asked, if the config has one", async () => {
    const { buy, checkout, charges } = await openShop();
    expect(await checkout("team", { interval: "year" })).toMatchObject(refusal(400, "yearlyAmount"));
    await buy("starter", { interval: "year" });
    expect(charges()).toEqual([9000]);
  });

  it("sets the mode and the quantity, where the config has no pricing", async () => {
    const unpriced = (id: string) => ({ pricing: undefined, stripe: { prices: [id] } });
    const config = withProduct("pack", unpriced("price_once"), withProduct("starter", unpriced("price_metered")));
    const { stripe, buy, checkout, sent, access } = await openShop({ config, stripeApi: EMPTY });
    stripe.price("price_once", { recurring: null });
    stripe.price("price_metered", { recurring: { usage_type: "metered" } });
    await buy("pack", { quantity: 2 });
    expect((await access()).calls).toBe(2100);
    await checkout("starter");
    expect(sent(SESSIONS)).toMatchObject({ mode: "subscription" });
    expect(sent(SESSIONS).line_items).toEqual([{ price: "price_metered" }]);
  });

  it("of a pack is the config's own, while Stripe has none", async () => {
    const { buy, charges, access } = await openShop({ stripeApi: EMPTY });
    await buy("pack", { quantity: 3 });
    expect([charges(), (await access()).calls]).toEqual([[15_000], 3100]);
  });
});

describe("a trial", () => {
  it("of the catalogue is given once", async () => {
    const { billhook, buy, post, charges, access, subscription } = await openShop();
    await buy("pro");
    expect([await subscription(), await access(), charges()]).toMatchObject([{ status: "trialing" }, PRO, []]);
    await post("/v1/subscriptions/cancel", { when: "now" });
    await billhook.skip(DAY);
    await buy("pro");
    expect([await subscription(), charges()]).toMatchObject([{ status: "active" }, [3000]]);
  });

  it.each([
    ["starter", 7, "2027-04-08T00:00:00.000Z"],
    ["pro", 0, null],
  ])("of %s can be set to %i days", async (productKey, trialDays, trialEnd) => {
    const { buy, subscription } = await openShop();
    await buy(productKey, { trialDays });
    expect(await subscription()).toMatchObject({ trialEnd });
  });

  it("with no card ends when none has been added", async () => {
    const { billhook, buy, access, charges } = await openShop({
      config: { ...shopConfig, checkout: { trialWithoutCard: true } },
    });
    await buy("pro");
    await billhook.skip(15 * DAY);
    expect([await access(), charges()]).toEqual([FREE, []]);
  });
});

describe("a customer who has a plan", () => {
  it("is sent to the plan change, and can still buy add-ons and packs", async () => {
    const { buy, checkout, access, stripe } = await openShop();
    await buy("starter");
    expect(await checkout("pro")).toMatchObject(refusal(409, "/v1/subscriptions/change"));
    await buy("extra-seat", { quantity: 2 });
    await buy("pack");
    expect(await access()).toMatchObject({ seats: 5, calls: 2000 });
    expect(stripe.all("customer")).toHaveLength(1);
  });
});

it("passes on metadata and the config's defaults, under the config's own key for a customer", async () => {
  const checkout = { allowPromotionCodes: true, automaticTax: true };
  const { buy, sent, subscription } = await openShop({
    config: { ...shopConfig, checkout, identity: { metadataKeys: ["userId"] } },
  });
  await buy("starter", { metadata: { campaign: "spring" }, planKey: "starter" });
  expect(sent(SESSIONS)).toMatchObject({ allow_promotion_codes: "true", automatic_tax: { enabled: "true" } });
  expect((await subscription()).metadata).toEqual({ campaign: "spring", userId: "ada" });
  await buy("pack", { allowPromotionCodes: false });
  expect(sent(SESSIONS)).toMatchObject({ customer_update: { address: "auto" } });
  expect(sent(SESSIONS).allow_promotion_codes).toBeUndefined();
});

it("sells on an account with Managed Payments on, and uses that only when the config asks", async () => {
  const { billhook, buy, checkout, sent } = await openShop({ stripeApi: { managedPayments: true } });
  await buy("starter");
  await billhook.restart({ config: { ...shopConfig, checkout: { managedPayments: true } } });
  expect(await checkout("pack")).toMatchObject(refusal(400, "tax code"));
  expect(sent(SESSIONS).managed_payments).toEqual({ enabled: "true" });
});

it("never acts on a Stripe customer that only a buyer's reference names", async () => {
  const { billhook, checkout, post, sent } = await openShop();
  const s = billhook.stripe;
  const payer = s.customer();
  s.subscriptionCheckout(payer, s.subscribe(payer, "price_unknown"), { client_reference_id: "ada" });
  await billhook.send();
  await checkout("pack");
  expect(sent(SESSIONS).customer).toBeUndefined();
  const remedy = refusal(409, "POST /v1/customers");
  expect(await post("/v1/portal", { returnUrl: "https://app.example.com" })).toMatchObject(remedy);
  expect(await post("/v1/subscriptions/change", { planKey: "pro" })).toMatchObject(remedy);
  expect(await post("/v1/subscriptions/cancel")).toMatchObject(remedy);
});

it("opens the portal for a customer's own Stripe customer", async () => {
  const { buy, post, sent } = await openShop();
  const { customer } = await buy("starter");
  expect(await post("/v1/portal", { returnUrl: "https://app.example.com/" })).toEqual({
    status: 200,
    body: { url: expect.any(String) },
  });
  expect(sent("/v1/billing_portal/sessions")).toEqual({ customer, return_url: "https://app.example.com/" });
});

it("refuses bad requests before asking Stripe", async () => {
  const { stripe, checkout } = await openShop({
    config: { ...shopConfig, checkout: { allowedRedirectHosts: ["app.example.com"] } },
  });
  stripe.requests.length = 0;
  for (const [productKey, fields, status, text] of [
    ["nothing", {}, 404, "no product"],
    ["free", {}, 400, "no list price"],
    ["enterprise", {}, 409, "contract"],
    ["pro", { successUrl: "https://elsewhere.example.org/" }, 400, "allowedRedirectHosts"],
    ["pro", { cancelUrl: "javascript:void(0)" }, 400, "cancelUrl"],
    ["pro", { coupon: "HALF" }, 400, "coupon"],
    ["pro", { metadata: { customerId: "bob" } }, 400, "billhook's to set"],
    ["pro", { metadata: { "a][b": "c" } }, 400, "square bracket"],
  ]) {
    expect(await checkout(productKey, fields)).toMatchObject(refusal(status, text));
  }
  expect(stripe.requests).toEqual([]);
});

it("says what is wrong at Stripe's end, without the key", async () => {
  const { billhook, stripe, checkout } = await openShop();
  stripe.keys.set(RESTRICTED_KEY, ["Checkout Sessions"]);
  const forbidden = await checkout("pro");
  expect(forbidden).toMatchObject(refusal(501, "Checkout Sessions Write"));
  expect(forbidden.body.error).not.toContain(RESTRICTED_KEY);
  stripe.before = () => 429;
  expect((await checkout("pro")).status).toBe(503);
  await billhook.restart({ stripeApiKey: undefined });
  expect(await checkout("pro")).toMatchObject(refusal(501, "stripe connect"));
});
