import { createGuapocadoClient } from "billhook/sdk";
import { expect, it } from "vitest";
import { DAY, FREE, PRO, STARTER } from "../../support/billhook.ts";
import { openShop, refusal } from "./shop.ts";

const PRICE = { priceAmount: 120_000, priceCurrency: "USD", priceInterval: "year" };

async function withContracts(options = {}) {
  const shop = await openShop(options);
  const { url: apiUrl, serverKey: apiKey } = shop.billhook;
  return { ...shop, contracts: createGuapocadoClient({ apiUrl, apiKey, customerId: "ada" }).contracts };
}

it("sets, reads and deletes a contract, with no Stripe key", async () => {
  const { billhook, contracts, access } = await withContracts({ stripeApiKey: undefined });
  expect(await contracts.get()).toBeNull();
  const contract = await contracts.set({
    basePlanKey: "pro",
    entitlements: { seats: { included: 50 }, exports: true },
  });
  expect(contract).toMatchObject({ customerId: "ada", status: "active", priceAmount: null, notes: null });
  expect(await access()).toEqual({ ...PRO, seats: 50, exports: true });
  await billhook.skip(DAY);
  expect(await contracts.set(contract)).toEqual(contract);
  expect(await contracts.set({ ...contract, status: "draft" })).toMatchObject({
    id: contract.id,
    createdAt: contract.createdAt,
  });
  expect(await access()).toEqual(FREE);
  expect([await contracts.delete(), await contracts.delete()]).toEqual([{ deleted: true }, { deleted: false }]);
});

it("replaces the plan's values only within its dates, tells the app, and lets packs add", async () => {
  const { billhook, contracts, buy, access } = await withContracts();
  await buy("starter");
  await buy("pack");
  await contracts.set({
    entitlements: { "api-calls": { included: 7000 } },
    startsAt: "2027-04-03",
    endsAt: "2027-04-05T00:00:00Z",
  });
  const app = await billhook.receiver({ events: ["entitlements.updated"] });
  await billhook.skip(DAY);
  const earlier = app.events().length;
  for (const calls of [2000, 8000, 2000]) {
    expect(await access()).toEqual({ ...STARTER, calls });
    await billhook.skip(2 * DAY);
  }
  expect(app.events()).toHaveLength(earlier + 2);
});

it("takes the customer in the path or the query", async () => {
  const { billhook } = await openShop();
  const id = encodeURIComponent("org/1?x");
  expect((await billhook.api("PUT", `/v1/contracts?customerId=${id}`, {})).body.contract).toMatchObject({
    customerId: "org/1?x",
  });
  expect((await billhook.api("GET", `/v1/contracts?customerId=${id}`)).status).toBe(200);
  expect((await billhook.api("PUT", "/v1/contracts/ada", {})).status).toBe(200);
  expect((await billhook.api("DELETE", "/v1/contracts/ada")).body).toEqual({ deleted: true });
  expect((await billhook.api("GET", "/v1/contracts/ada")).status).toBe(404);
});

it("refuses terms that the config cannot honour", async () => {
  const { billhook } = await openShop();
  for (const [terms, text] of [
    [{ entitlements: { constructor: true } }, "no such entitlement"],
    [{ entitlements: { sso: { included: 1 } } }, "a feature takes"],
    [{ entitlements: { seats: true } }, "a limit takes"],
    [{ entitlements: { seats: { included: 1.5 } } }, "seats"],
    [{ basePlanKey: "gold" }, "no product"],
    [{ basePlanKey: "pack" }, "expected a plan"],
    [{ startsAt: "2027-05-01", endsAt: "2027-04-01" }, "after startsAt"],
    [{ endsAt: "next year" }, "endsAt"],
    [{ price: 100 }, "price"],
  ]) {
    expect(await billhook.api("PUT", "/v1/contracts/ada", terms)).toMatchObject(refusal(400, text));
  }
});

it.each(["enterprise", "pro"])("is the price at which %s is checked out", async (productKey) => {
  const { contracts, buy, charges, subscription, attention } = await withContracts();
  await contracts.set({ ...PRICE, basePlanKey: "pro" });
  await buy(productKey, { trialDays: 0 });
  expect([charges(), await subscription(), await attention()]).toMatchObject([[120_000], { planKey: productKey }, []]);
});

it("is the price to which a subscriber changes", async () => {
  const { contracts, buy, change, charges, access } = await withContracts();
  await buy("starter");
  await contracts.set(PRICE);
  expect((await change("enterprise")).body).toMatchObject({ planKey: "enterprise", changed: true });
  expect((await change("enterprise")).body).toMatchObject({ changed: false });
  expect([charges(), (await access()).exports]).toEqual([[900, 119_100], true]);
});

it.each([[{ status: "draft" }], [{ endsAt: "2027-03-01" }], [{ priceInterval: null }]])(
  "sells nothing when it has %j",
  async (terms) => {
    const { contracts, checkout } = await withContracts();
    await contracts.set({ ...PRICE, ...terms });
    expect(await checkout("enterprise")).toMatchObject(refusal(409, "priceInterval"));
  },
);

it("keeps the seats that are paid for", async () => {
  const { contracts, buy, change, access } = await withContracts();
  await buy("team", { quantity: 20 });
  await contracts.set({ basePlanKey: "team", ...PRICE });
  expect(await change("team")).toMatchObject(refusal(409, '"seats"'));
  expect((await access()).seats).toBe(20);
  await contracts.set({ basePlanKey: "team", ...PRICE, entitlements: { seats: { included: 25 } } });
  expect((await change("team")).body).toMatchObject({ changed: true });
});

it.each(["checkout", "change"])("leaves its price, got by a %s, to no change after it", async (way) => {
  const { contracts, stripe, buy, change } = await withContracts();
  if (way === "change") await buy("team");
  await contracts.set({ basePlanKey: "team", priceAmount: 30_000, priceInterval: "month" });
  await (way === "change" ? change("team") : buy("team"));
  await contracts.delete();
  await change("team", { quantity: 25 });
  expect(stripe.all("subscription")[0].items.data).toMatchObject([{ quantity: 25, price: { unit_amount: 2000 } }]);
});
