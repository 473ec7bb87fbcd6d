import { SECRET_KEY } from "billhook/testing";
import { expect, it } from "vitest";
import { DAY, STARTER } from "../../support/billhook.ts";
import { runCli } from "../../support/cli.ts";
import { jsonFile, setEnvironment } from "../sync/support.ts";
import { shopConfig, withProduct } from "./config.ts";
import { openShop } from "./shop.ts";

const dearer = withProduct("starter", {
  pricing: { amount: 1200, yearlyAmount: 9000, currency: "usd", frequency: "month" },
});

async function emptyAccount() {
  const shop = await openShop({ stripeApi: { empty: true } });
  setEnvironment({ BILLHOOK_STRIPE_API_URL: shop.stripe.url, STRIPE_API_KEY: SECRET_KEY });
  const push = (config, ...words: string[]) => runCli("push", "--config", jsonFile(config), ...words);
  const changes = async (config) =>
    (await push(config, "--yes", "--json"))
      .json()
      .changes.map(({ action, productKey, detail }) => `${action} ${productKey}: ${detail}`);
  return { ...shop, push, changes, writes: () => shop.stripe.requests.filter(({ method }) => method !== "GET") };
}

it("shows the difference, asks first, and changes nothing the second time", async () => {
  const { stripe, push, changes, writes } = await emptyAccount();
  expect(await push(shopConfig, "--dry-run")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\+ price +pro +300.00 USD every year/),
  });
  expect(await push(shopConfig)).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect(writes()).toEqual([]);
  expect(await changes(shopConfig)).toHaveLength(12);
  expect(stripe.all("product").find(({ id }) => id === "billhook_pro")).toMatchObject({
    name: "Pro",
    description: "For growing teams",
  });
  expect(await changes(shopConfig)).toEqual([]);
  expect(writes()).toHaveLength(12);
});

it("replaces a price whose amount has changed, and moves no subscriber", async () => {
  const { billhook, changes, buy, charges, access } = await emptyAccount();
  await changes(shopConfig);
  await buy("starter");
  expect(await changes(dearer)).toEqual([
    "create_price starter: 12.00 USD every month",
    "archive_price starter: 9.00 USD every month",
  ]);
  await billhook.restart({ config: dearer });
  await billhook.skip(31 * DAY);
  await buy("starter", { customerId: "bob" });
  expect([charges(), await access()]).toEqual([[900, 900, 1200], STARTER]);
});

it("with --keep-old, sells throughout a change of price", async () => {
  const { billhook, push, changes, buy, charges } = await emptyAccount();
  await changes(shopConfig);
  expect((await push(dearer, "--dry-run")).stderr).toContain("--keep-old");
  await push(dearer, "--keep-old", "--yes");
  await buy("starter");
  await billhook.restart({ config: dearer });
  await buy("starter", { customerId: "bob" });
  expect([charges(), await changes(dearer)]).toEqual([[900, 1200], ["archive_price starter: 9.00 USD every month"]]);
});

it("archives what is no longer on sale, and brings it back", async () => {
  const { changes } = await emptyAccount();
  await changes(shopConfig);
  const without = { ...shopConfig, products: shopConfig.products.filter(({ key }) => key !== "pack") };
  expect(await changes(without)).toEqual([
    "archive_price pack: 50.00 USD once",
    "archive_product pack: no longer on sale",
  ]);
  expect(await changes(without)).toEqual([]);
  expect(await changes(withProduct("pack", { name: "Pack" }))).toEqual([
    'update_product pack: active true, name "Pack"',
    "create_price pack: 50.00 USD once",
  ]);
});

it("leaves alone what it did not create", async () => {
  const { stripe, changes, buy, charges } = await emptyAccount();
  const theirs = [
    stripe.price("price_old", { lookup_key: "starter", unit_amount: 700 }),
    stripe.price("price_team", { lookup_key: "team", unit_amount: 2000 }),
  ];
  const before = JSON.stringify(theirs);
  expect((await changes(shopConfig)).filter((line) => line.includes("team"))).toEqual([]);
  expect(await changes(shopConfig)).toEqual([]);
  expect(JSON.stringify(theirs)).toBe(before);
  await buy("starter");
  expect(charges()).toEqual([900]);
});

it("finishes what an outage cut short", async () => {
  const { stripe, push, changes, writes } = await emptyAccount();
  stripe.failure = () => (writes().length === 5 ? "after" : undefined);
  expect(await push(shopConfig, "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("again") });
  stripe.failure = () => undefined;
  expect(await changes(shopConfig)).toHaveLength(7);
});

it("says what it cannot create, and takes any key", async () => {
  const { push, stripe } = await emptyAccount();
  const product = (key, pricing) => ({
    key,
    pricing: { currency: "usd", frequency: "month", ...pricing },
    entitlements: {},
  });
  const config = {
    entitlements: {},
    products: [product("métré", { type: "usage", amount: 1 }), product("a b/ç", { amount: 100 })],
  };
  expect((await push(config, "--yes")).stdout).toMatch(/! skipped +métré +a usage price/);
  expect(stripe.all("price")).toMatchObject([
    { lookup_key: "a b/ç", product: expect.stringMatching(/^billhook_\w+$/) },
  ]);
});

it("refuses a key of another mode than the deployment that is named", async () => {
  const { billhook, push } = await emptyAccount();
  setEnvironment({ STRIPE_API_KEY: "sk_live_other" });
  expect(await push(shopConfig, "--url", billhook.url, "--key", billhook.serverKey)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is a live key"),
  });
});
