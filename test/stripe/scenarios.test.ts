// `npm run test:stripe`. Each scenario also tries something that Stripe's documentation leaves open.
import { afterAll, expect, test } from "vitest";
import { chosenAccount, KEY_VARIABLE, sandboxKey } from "./account.ts";
import { embeddedMerchant } from "./embedded.ts";
import { journey, PRO, STARTER } from "./journey.ts";

const TIMEOUT_MS = 600_000;

const account = await chosenAccount();
const { merchant, close } = await embeddedMerchant(account);
const { stripe, key, newBuyer, eventually } = merchant;
afterAll(async () => {
  await merchant.cleanUp().finally(close);
  await account.standIn?.close();
});

const scenario = (title: string, play: () => Promise<void>) => test(title, play, TIMEOUT_MS);

async function subscriber(name: string, product: string, options = {}) {
  await merchant.push();
  const buyer = await newBuyer(name);
  await buyer.buy(product, options);
  await eventually(async () =>
    expect(await buyer.billing.subscription.current()).toMatchObject({ planKey: key(product) }),
  );
  return buyer;
}

test.each(["sk_live_abc", "rk_live_abc", "pk_test_abc"])("the key %s is refused", (apiKey) => {
  expect(() => sandboxKey({ [KEY_VARIABLE]: apiKey })).toThrow("must be a test key");
});

scenario("from push to a refund", () => journey(merchant, { onPage: false }));

scenario("an upgrade on a declined card applies once its invoice is paid", async () => {
  const { billing, customer, useCard, wait, access } = await subscriber("bob", "starter");
  await wait(5);
  await useCard("pm_card_chargeCustomerFail");
  const answer = await billing.subscription.change(key("pro"));
  expect(answer).toMatchObject({ changed: false, pendingPayment: { url: expect.stringMatching(/^http/) } });
  expect(await access()).toEqual(STARTER);
  const [open] = (await stripe.invoices.list({ customer, status: "open" })).data;
  await stripe.invoices.pay(open.id, { payment_method: await useCard("pm_card_visa") });
  await eventually(async () => expect(await access()).toEqual(PRO));
});

scenario("a change to yearly starts the year now, at the price previewed", async () => {
  const { billing, wait, invoiced } = await subscriber("cy", "pro");
  await wait(5);
  const { amountDue, renewal, prorationDate } = await billing.subscription.preview(key("pro"), { interval: "year" });
  const { currentPeriodEnd } = await billing.subscription.change(key("pro"), { interval: "year", prorationDate });
  expect([await invoiced(), renewal]).toEqual([[3000, amountDue], { amount: 30_000, at: currentPeriodEnd }]);
});

scenario("changes in a trial keep the trial, and charge nothing", async () => {
  const { billing, wait, invoiced } = await subscriber("di", "starter", { trialDays: 14 });
  expect(await billing.subscription.preview(key("pro"), { interval: "year" })).toMatchObject({ amountDue: 0 });
  expect(await billing.subscription.change(key("pro"), { interval: "year" })).toMatchObject({ status: "trialing" });
  expect(await billing.subscription.change(key("starter"), { interval: "month" })).toMatchObject({
    status: "trialing",
  });
  expect(await invoiced()).toEqual([]);
  await wait(15);
  expect(await invoiced()).toEqual([900]);
});

scenario("a deferred downgrade keeps the discount, and can be withdrawn", async () => {
  const { billing, wait, invoiced } = await subscriber("ed", "pro");
  const { id: coupon } = await stripe.coupons.create({ percent_off: 50, duration: "forever" });
  await stripe.subscriptions.update((await billing.subscription.current()).stripeSubscriptionId, {
    discounts: [{ coupon }],
  });
  await stripe.coupons.del(coupon);
  await billing.subscription.change(key("starter"));
  expect(await billing.subscription.change(key("pro"))).toMatchObject({ scheduledChange: null });
  await billing.subscription.change(key("starter"));
  await wait(32);
  expect(await invoiced()).toEqual([3000, 450]);
});

scenario("a pack is refunded for what is unspent", async () => {
  await merchant.push();
  const { billing, buy } = await newBuyer("flo");
  await buy("pack");
  await eventually(async () => expect((await billing.usage.balance("api-calls")).balance).toBe(1100));
  await billing.usage.consume("api-calls", 350);
  const [{ id }] = await billing.purchases.list();
  expect(await billing.purchases.refund(id, { idempotencyKey: "unused", mode: "prorated" })).toMatchObject({
    amount: 3750,
  });
  expect((await billing.usage.balance("api-calls")).balance).toBe(0);
});

scenario("cleaning up leaves no customer, and nothing on sale", async () => {
  const { customer } = await subscriber("gus", "starter");
  await merchant.cleanUp();
  await eventually(async () => expect(await stripe.customers.retrieve(customer)).toMatchObject({ deleted: true }));
  expect((await stripe.prices.list({ lookup_keys: [key("starter"), key("pack")], active: true })).data).toEqual([]);
});
