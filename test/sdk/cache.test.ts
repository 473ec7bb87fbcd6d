import { createMemoryGuapStore } from "billhook/sdk";
import { expect, test } from "vitest";
import { credits, DAY, owned, SECOND } from "../support/billhook.ts";
import { setUpProcesses } from "./support.ts";

const readAll = async (client) => ({
  sso: await client.has("sso"),
  seats: (await client.limit("seats")).limit,
  calls: (await client.usage.balance("api-calls")).balance,
  plan: (await client.subscription.current())?.planKey,
  purchases: (await client.purchases.list()).map(({ status }) => status),
  plans: (await client.plans.list()).length,
});

test("reads are local until an event changes them", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  const { client, calls, postAll } = process();
  const free = { sso: false, seats: 1, calls: 100, plan: undefined, purchases: [], plans: 6 };
  expect([await readAll(client), await readAll(client), calls.length]).toEqual([free, free, 6]);

  s.subscribe(cus, "price_pro", owned("acme"));
  const purchase = s.checkout(cus, credits("acme"));
  await postAll(await emitted());
  const pro = { ...free, sso: true, seats: 10, calls: 11_000, plan: "pro", purchases: ["completed"] };
  expect(await readAll(client)).toEqual(pro);

  s.refund(purchase, 5000);
  await postAll(await emitted());
  expect(await readAll(client)).toEqual({ ...pro, calls: 10_000, purchases: ["refunded"] });
});

test("a delivered subscription is not taken for the current one, which only the API knows", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  s.subscribe(cus, "price_pro", owned("acme"));
  await emitted();
  s.wait();
  s.subscribe(cus, "price_starter", owned("acme"));
  const { client, postAll } = process();
  await postAll(await emitted());
  expect(await client.subscription.current()).toEqual((await client.subscriptions.list())[0]);
  expect(await client.subscriptions.list()).toHaveLength(2);
});

test("a suspension and a move reach the answers at once, the former owner's too", async () => {
  const { billhook, s, cus, process, emitted } = await setUpProcesses();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.wait();
  s.update(subscription, { status: "past_due" });
  await emitted();
  const { client, postAll } = process({ maxAgeMs: 365 * DAY });
  expect(await readAll(client)).toMatchObject({ sso: true, plan: "pro" });

  await billhook.skip(31 * DAY);
  await postAll(await emitted("subscription.updated"));
  expect([await client.has("sso"), (await client.subscription.current()).suspended]).toEqual([false, "overdue"]);

  await billhook.api("POST", "/v1/ownership", { stripeId: subscription.id, customerId: "globex" });
  await postAll(await emitted("subscription.updated"));
  expect(await client.subscription.current()).toBe(null);
});

test("a purchase that was merged leaves the read model, and a late event does not bring it back", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  s.checkout(cus, credits("acme"));
  const [completed] = await emitted("purchase.completed");
  const { purchase } = completed.data;
  const merged = {
    ...completed,
    id: "evt_merged",
    type: "purchase.updated",
    createdAt: new Date(Date.parse(completed.createdAt) + 1).toISOString(),
    data: { purchase: { ...purchase, stripeCheckoutSessionId: null, status: "failed", mergedInto: "pur_other" } },
  };
  for (const events of [
    [completed, merged],
    [merged, completed],
  ]) {
    const { local, postAll } = process({ store: createMemoryGuapStore() });
    expect(await postAll(events)).toEqual([200, 200]);
    expect(await local.snapshot("purchase", purchase.id)).toBe(null);
  }
});

test("access that no delivery corrects is wrong for a minute at most", async () => {
  const { billhook, s, cus, process, emitted } = await setUpProcesses();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  await emitted();
  const [deaf, other, uncached] = [{}, {}, { maxAgeMs: 0 }].map((options) =>
    process({ store: createMemoryGuapStore(), ...options }),
  );
  for (const { client } of [deaf, uncached]) expect(await client.has("sso")).toBe(true);

  s.cancel(subscription);
  await other.postAll(await emitted());
  expect(await uncached.client.has("sso")).toBe(false);
  await billhook.advance(59 * SECOND);
  expect(await deaf.client.has("sso")).toBe(true);
  await billhook.advance(SECOND);
  expect(await deaf.client.has("sso")).toBe(false);
});

test("a client sees its own changes at once, and they cost it no other answer", async () => {
  const { process } = await setUpProcesses();
  const { client, calls } = process();
  await readAll(client);
  expect(await client.has("api-calls")).toBe(true);

  await client.usage.consume("api-calls", 100);
  await client.limits.configure("seats", { purchased: 2 });
  calls.length = 0;

  expect(await readAll(client)).toMatchObject({ calls: 0, seats: 3 });
  expect(await client.has("api-calls")).toBe(false);
  expect(calls).toHaveLength(3);
});

test("a balance that raced a spend is not cached", async () => {
  const { process } = await setUpProcesses();
  const [reader, spender] = [process(), process()];
  reader.wire.afterAnswer = async () => {
    reader.wire.afterAnswer = async () => {};
    await spender.client.usage.consume("api-calls", 30);
  };
  expect((await reader.client.usage.balance("api-calls")).balance).toBe(100);
  expect((await reader.client.usage.balance("api-calls")).balance).toBe(70);
});

test("a balance follows usage.updated, and ends with its period", async () => {
  const { billhook, process, emitted } = await setUpProcesses(undefined, { now: Date.parse("2030-01-31T23:59:50Z") });
  const { client, postAll } = process();
  const balance = async () => (await client.usage.balance("api-calls")).balance;
  expect(await balance()).toBe(100);

  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "acme", amount: 40 });
  await billhook.settle();
  await postAll(await emitted());
  expect(await balance()).toBe(60);

  await billhook.advance(10 * SECOND);
  expect(await balance()).toBe(100);
});

test("a balance is not served past the expiry of a part, or while a hold may lapse", async () => {
  const { billhook, process } = await setUpProcesses(undefined, { now: Date.parse("2030-01-10T00:00:00Z") });
  const { client } = process();
  const balance = async () => (await client.usage.balance("api-calls")).balance;
  const expiresAt = new Date(billhook.clock.now() + 10 * SECOND).toISOString();
  await client.grants.create({ key: "api-calls", amount: 5, expiresAt, idempotencyKey: "gift" });
  expect(await balance()).toBe(105);
  await billhook.advance(10 * SECOND);
  expect(await balance()).toBe(100);

  await client.usage.hold("api-calls", 30, { idempotencyKey: "job", ttlSeconds: 10 });
  expect(await balance()).toBe(70);
  await billhook.advance(11 * SECOND);
  expect(await balance()).toBe(100);
});

test("with the store down, reads go to the API and deliveries are not acknowledged", async () => {
  const down = () => Promise.reject(new Error("down"));
  const { app, s, cus, process, emitted, errors } = await setUpProcesses({ get: down, put: down, putIf: down });
  const { client, post } = process({ webhook: { secret: app.signingSecret } });
  s.subscribe(cus, "price_pro", owned("acme"));

  expect(await post((await emitted())[0])).toBe(500);
  expect(await client.has("sso")).toBe(true);
  expect((await client.usage.consume("api-calls", 1)).balance).toBe(9999);
  expect(errors.map(({ scope }) => scope)).toEqual(["store", "store", "store"]);
});
