// However a customer opens and pays checkouts, they end up with one plan.
import { RESTRICTED_KEY } from "billhook/testing";
import { expect, it } from "vitest";
import { DAY, read } from "../../support/billhook.ts";
import { withProduct } from "./config.ts";
import { HOUR, openShop, refusal } from "./shop.ts";

/** Stripe's events come only when they are sent, and the key has just what release 0.1 asked for checkout. */
async function slowShop() {
  const shop = await openShop({ stripeApi: { webhooks: false } });
  const { stripe } = shop;
  stripe.keys.set(RESTRICTED_KEY, ["Customers", "Subscriptions", "Invoices", "Prices Write", "Products Write"]);
  const open = () => stripe.all("checkout.session").filter(({ status }) => status === "open");
  return { ...shop, openUrls: () => open().map(({ url }) => url) };
}

it.each([
  ["has no Stripe customer yet", []],
  ["has bought before", ["pack"]],
])("a second tab closes the first, for a customer who %s", async (_, earlier) => {
  const { buy, checkout, openUrls } = await slowShop();
  for (const key of earlier) await buy(key);
  await checkout("starter");
  const { url } = (await checkout("team")).body;
  expect(openUrls()).toEqual([url]);
});

it("of calls made at once, only one session can be paid", async () => {
  const { checkout, openUrls } = await slowShop();
  const answers = await Promise.all([1, 2, 3, 4, 5].map((quantity) => checkout("team", { quantity })));
  expect(answers.map(({ status }) => status)).toEqual(Array(5).fill(200));
  expect(openUrls()).toHaveLength(1);
  expect(answers.map(({ body }) => body.url)).toContain(openUrls()[0]);
});

it("a double click gets one session, and a later click gets a fresh one", async () => {
  const { billhook, checkout, openUrls } = await slowShop();
  const answers = [...(await Promise.all([checkout("starter"), checkout("starter")])), await checkout("starter")];
  const [url] = openUrls();
  expect([...openUrls(), ...answers.map(({ body }) => body.url)]).toEqual(Array(4).fill(url));
  await billhook.skip(2 * HOUR);
  const later = (await checkout("starter")).body.url;
  expect([openUrls(), later === url]).toEqual([[later], false]);
});

it("a paid session counts before its events have come, for as long as they take", async () => {
  const { billhook, stripe, checkout, openUrls } = await slowShop();
  stripe.keys.set(RESTRICTED_KEY, ["Events"]);
  const { subscription } = stripe.completeCheckout((await checkout("starter")).body.url);
  expect(await checkout("starter")).toMatchObject(refusal(409, "has paid"));
  await billhook.skip(2 * DAY);
  expect(await checkout("pro")).toMatchObject(refusal(409, "has paid"));
  expect(openUrls()).toEqual([]);
  await stripe.client().subscriptions.cancel(subscription);
  await billhook.send();
  expect((await checkout("pro")).status).toBe(200);
});

it("a session that is paid just as it is being closed counts", async () => {
  const { stripe, checkout, openUrls } = await slowShop();
  const { url } = (await checkout("starter")).body;
  stripe.before = ({ path }) => void (path.endsWith("/expire") && stripe.completeCheckout(url));
  expect(await checkout("pro")).toMatchObject(refusal(409, "has paid"));
  expect(openUrls()).toEqual([]);
});

it("no session is handed out while the one before cannot be closed", async () => {
  const { stripe, checkout, openUrls } = await slowShop();
  const { url } = (await checkout("starter")).body;
  stripe.before = ({ path }) => (path.endsWith("/expire") ? 500 : undefined);
  expect([(await checkout("pro")).status, openUrls()]).toEqual([503, [url]]);
});

it("add-ons, packs and other customers' plans close nothing", async () => {
  const { checkout, openUrls } = await slowShop();
  for (const key of ["starter", "extra-seat", "pack", "pack"]) await checkout(key);
  await checkout("starter", { customerId: "bob" });
  expect(openUrls()).toHaveLength(5);
});

it("a plan that is made in Stripe closes the checkout", async () => {
  const { billhook, stripe, checkout, openUrls } = await slowShop();
  await checkout("pro");
  const client = stripe.client();
  const [price] = (await client.prices.list({ lookup_keys: ["starter"] })).data;
  const { id: customer } = await client.customers.create({ metadata: { customerId: "ada" } });
  stripe.setCard(customer, "pm_card_visa");
  await client.subscriptions.create({ customer, items: [{ price: price.id }] });
  await billhook.send();
  expect(openUrls()).toEqual([]);
});

it("an abandoned checkout makes no customer", async () => {
  const { billhook, checkout } = await openShop();
  const receiver = await billhook.receiver();
  await checkout("pro");
  await billhook.restart({ config: withProduct("free", { entitlements: { sso: true } }) });
  await billhook.advance(HOUR);
  expect([receiver.events(), (await read(billhook, "/v1/customers")).customers]).toEqual([[], []]);
});
