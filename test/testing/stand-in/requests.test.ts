import { RESTRICTED_KEY, SECRET_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { at, DAY, setUpStandIn } from "./support.ts";

describe("an idempotency key", () => {
  const KEY = { idempotencyKey: "once" };

  it("replays its answer for 24 hours, and is then forgotten", async () => {
    const { stripe, goTo } = setUpStandIn();
    const first = await stripe.customers.create({ name: "Ada" }, KEY);
    goTo(at("04-01") + DAY - 1);
    expect((await stripe.customers.create({ name: "Ada" }, KEY)).id).toBe(first.id);
    await expect(stripe.customers.create({ name: "Bob" }, KEY)).rejects.toMatchObject({ rawType: "idempotency_error" });
    goTo(at("04-01") + DAY);
    expect((await stripe.customers.create({ name: "Ada" }, KEY)).id).not.toBe(first.id);
  });

  it.each([
    ["before", 0],
    ["after", 1],
  ])("replays a 500 that came %s the work", async (when, made) => {
    const { api, stripe } = setUpStandIn();
    api.failure = () => when;
    await expect(stripe.customers.create({}, KEY)).rejects.toMatchObject({ statusCode: 500 });
    api.failure = () => undefined;
    await expect(stripe.customers.create({}, KEY)).rejects.toMatchObject({ statusCode: 500 });
    expect(api.all("customer")).toHaveLength(made);
  });

  it("is not used up by a rate limit or a bad parameter, and survives a lost answer", async () => {
    const { api, stripe } = setUpStandIn();
    await expect(stripe.customers.create({ nmae: "Ada" }, KEY)).rejects.toThrow("unknown parameter: nmae");
    api.before = () => 429;
    await expect(stripe.customers.create({}, KEY)).rejects.toMatchObject({ type: "StripeRateLimitError" });
    api.before = () => undefined;
    const losing = api.client(SECRET_KEY, (_, send) => send().then(() => Promise.reject(new Error("lost"))));
    await expect(losing.customers.create({}, KEY)).rejects.toMatchObject({ type: "StripeConnectionError" });
    expect([(await stripe.customers.create({}, KEY)).id]).toEqual(api.all("customer").map(({ id }) => id));
  });
});

it("refuses what Stripe would, naming the parameter", async () => {
  const { stripe } = setUpStandIn();
  const price = { currency: "usd", product: "prod_small", unit_amount: 100 };
  const refusals = [
    [{ ...price, recurring: { interval: "month", iterations: 1 } }, "recurring[iterations]"],
    [{ ...price, currency: undefined }, "currency"],
    [{ ...price, unit_amount: 1.5 }, "unit_amount"],
    [{ ...price, product: "prod_none" }, "product"],
    [{ ...price, metadata: { note: "x".repeat(501) } }, "metadata[note]"],
  ];
  for (const [params, param] of refusals)
    await expect(stripe.prices.create(params)).rejects.toMatchObject({ statusCode: 400, param });
});

it("checks a key's permissions, for what is expanded too", async () => {
  const { api } = setUpStandIn();
  api.keys.set(RESTRICTED_KEY, ["Prices Write", "Products"]);
  const stripe = api.client(RESTRICTED_KEY);
  expect((await stripe.prices.retrieve("small")).unit_amount).toBe(1000);
  await expect(stripe.prices.update("small", { active: false })).rejects.toThrow('"Prices Write"');
  await expect(stripe.prices.retrieve("small", { expand: ["product"] })).rejects.toThrow('"Products Read"');
  await expect(api.client("sk_test_other").prices.list()).rejects.toMatchObject({ statusCode: 401 });
});

it("moves a lookup key only when it is told to, and pages through a list", async () => {
  const { stripe } = setUpStandIn();
  const price = { currency: "usd", product: "prod_small", unit_amount: 100, lookup_key: "pro" };
  const old = await stripe.prices.create(price);
  await expect(stripe.prices.create(price)).rejects.toThrow("already uses");
  const { id } = await stripe.prices.create({ ...price, transfer_lookup_key: true });
  expect((await stripe.prices.list({ lookup_keys: ["pro"] })).data).toMatchObject([{ id }]);
  const all = await stripe.prices.list({ product: "prod_small", limit: 1 }).autoPagingToArray({ limit: 10 });
  expect(all).toMatchObject([{ id }, { id: old.id, lookup_key: null }, { id: "small" }]);
});
