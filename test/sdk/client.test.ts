import * as sdk from "billhook/sdk";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../lib/local/server.ts";
import { credits, owned, setUp } from "../support/billhook.ts";

async function setUpClient(options = {}) {
  const system = await setUp();
  const connection = { apiUrl: `${system.billhook.url}/`, apiKey: system.billhook.serverKey, customerId: "acme" };
  return { ...system, connection, client: sdk.createGuapocadoClient({ ...connection, ...options }) };
}

/** A client behind a gateway that fails once in each of the ways given. */
async function setUpGateway(faults, options = {}) {
  const { billhook, connection, client: direct } = await setUpClient();
  const requests = [];
  const gateway = await serve(async (request) => {
    const fault = faults[requests.push(request) - 1] ?? (() => billhook.system.handle(request));
    return fault(() => billhook.system.handle(request));
  }, 0);
  onTestFinished(() => gateway.close());
  const consumed = async () => (await direct.usage.balance("api-calls")).consumed;
  return { client: sdk.createGuapocadoClient({ ...connection, apiUrl: gateway.url, ...options }), requests, consumed };
}

const answer =
  (status, headers = {}) =>
  () => ({ status, headers, body: '{"message":"From the gateway"}' });
const lostAnswer = (forward) => forward().then(answer(504));

test("it reads and changes a customer's billing", async () => {
  const { billhook, client, s, cus } = await setUpClient();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.invoice(cus, subscription);
  await billhook.send();

  expect([await client.has("sso"), await client.has("sso", { customerId: "other" })]).toEqual([true, false]);
  expect(await client.limits.configure("seats", { purchased: 2 })).toEqual(await client.limit("seats"));
  await client.usage.configure("api-calls", { overageEnabled: true });
  await client.usage.consume("api-calls", 10_010);
  expect(await client.usage.refund("api-calls", 4)).toMatchObject({ balance: 0, overage: 6 });
  expect(await client.usage.periods("api-calls")).toEqual([]);
  expect(await client.invoices.list()).toMatchObject([{ status: "draft" }]);
  expect(await client.subscriptions.list()).toEqual([await client.subscription.current()]);
  expect(await client.context({ customer: { name: "Acme" }, features: ["sso"], limits: ["seats"] })).toMatchObject({
    customer: { id: "acme", name: "Acme" },
    features: { sso: true },
    limits: { seats: { limit: 12 } },
    plans: await client.plans.list(),
    subscription: { planKey: "pro" },
  });
  expect((await client.context({ customer: { id: "other", name: "Other" } })).customerId).toBe("other");
  expect(await client.webhooks.register({ url: billhook.url })).toMatchObject({ status: "active", events: "*" });
});

test("a list follows its pages", async () => {
  const { billhook, client, s, cus } = await setUpClient();
  const ids = Array.from({ length: 105 }, () => s.wait() ?? s.checkout(cus, credits("acme")).id).reverse();
  await billhook.send(s.take(), { atOnce: true });
  const listed = async (options) => (await client.purchases.list(options)).map((row) => row.stripeCheckoutSessionId);
  expect(await listed()).toEqual(ids);
  expect(await listed({ limit: 102 })).toEqual(ids.slice(0, 102));
});

test("each refusal has its type", async () => {
  const { billhook, client, connection } = await setUpClient();
  const using = (changes) => sdk.createGuapocadoClient({ ...connection, ...changes });
  const refusals = [
    [() => client.limit("sso"), sdk.GuapocadoValidationError, 400],
    [() => using({ apiKey: "sk_guap_test_other" }).has("sso"), sdk.GuapocadoAuthError, 401],
    [() => using({ apiKey: billhook.clientKey }).plans.list(), sdk.GuapocadoError, 403],
    [() => client.has("ss/o?"), sdk.GuapocadoError, 404],
    [() => client.usage.consume("api-calls", 101), sdk.GuapocadoBalanceError, 429],
  ];
  for (const [call, type, status] of refusals) {
    const error = await call().catch((thrown) => thrown);
    expect([error.constructor, error.status, error.requestId]).toEqual([type, status, expect.any(String)]);
  }
  const readOnly = sdk.createReadOnlyGuapocadoClient({ ...connection, apiKey: billhook.clientKey });
  expect((await readOnly.usage.balance("api-calls")).balance).toBe(100);
});

test("bad input is refused before anything is sent", async () => {
  const { client, requests } = await setUpGateway([], { customerId: undefined });
  await expect(client.has("sso")).rejects.toThrow("customerId is required");
  await expect(client.has("sso", { customerId: "\ud800" })).rejects.toThrow("not well-formed");
  await expect(client.usage.consume("api-calls", 1.5, { customerId: "a" })).rejects.toThrow("amount must be");
  await expect(client.has("sso", "a")).rejects.toThrow("options must be an object");
  await expect(client.grants.revoke("..", { customerId: "a" })).rejects.toThrow('id cannot be ".."');
  await expect(client.has("sso", { customerId: 42 })).rejects.toThrow("customerId must be text");
  const unkeyed = client.usage.consume("api-calls", 1, { customerId: "a", idempotencyKey: "" });
  await expect(unkeyed).rejects.toThrow("idempotencyKey must be text");
  expect(requests).toEqual([]);
  const local = sdk.createGuapLocal({ apiKey: "k", apiUrl: "https://a.example" });
  expect(() => local.handler({ onSubscribed() {} })).toThrow("onSubscribed is not one of the hooks");
  const create = (options) => () => sdk.createGuapocadoClient({ apiKey: "k", apiUrl: "https://a.example", ...options });
  expect(create({ apiUrl: undefined })).toThrow("apiUrl is required");
  expect(create({ apiUrl: "a.example" })).toThrow("not an HTTP URL");
  expect(create({ apiKey: "sk_\nsecret" })).toThrow(/^apiKey has characters/);
  expect(create({ apiUrl: "http://a.example", apiKey: "sk_guap_live_1" })).toThrow("HTTPS");
});

test("a read is retried twice and no more", async () => {
  const { client, requests } = await setUpGateway([answer(503), answer(502), answer(500), answer(503)]);
  await expect(client.has("sso")).rejects.toMatchObject({ status: 500 });
  expect(requests).toHaveLength(3);
  expect(await client.has("sso")).toBe(false);
});

test("a spend whose answer was lost is retried only with an idempotency key", async () => {
  const { client, consumed } = await setUpGateway([lostAnswer, lostAnswer]);
  await expect(client.usage.consume("api-calls", 1)).rejects.toMatchObject({ status: 504 });
  await client.usage.consume("api-calls", 10, { idempotencyKey: "job-1" });
  expect(await consumed()).toBe(11);
});

test("a throttled spend is sent again, and a short balance is not", async () => {
  const { client, requests, consumed } = await setUpGateway([answer(429, { "retry-after": "60" }), answer(429)]);
  const throttled = { name: "GuapocadoRateLimitError", retryAfter: 60 };
  await expect(client.usage.consume("api-calls", 1)).rejects.toMatchObject(throttled);
  await client.usage.consume("api-calls", 1);
  await expect(client.usage.consume("api-calls", 100)).rejects.toBeInstanceOf(sdk.GuapocadoRateLimitError);
  expect([requests.length, await consumed()]).toEqual([4, 1]);
});

test("a spend that billhook was too busy for is sent again, even with no key", async () => {
  const busy = (seconds) => () => ({ status: 503, headers: { "retry-after": seconds }, body: '{"error":"Busy"}' });
  const { client, consumed } = await setUpGateway([busy("60"), busy("0.01")]);
  await expect(client.usage.consume("api-calls", 1)).rejects.toMatchObject({
    name: "GuapocadoBusyError",
    retryAfter: 60,
  });
  await client.usage.consume("api-calls", 1);
  expect(await consumed()).toBe(1);
});

test("it assigns a guest's purchase, finds its owner, and takes the assignment back", async () => {
  const { billhook, client, s } = await setUpClient();
  const { id } = s.checkout(null, { metadata: { productKey: "credits-1000" } });
  await billhook.send();
  await client.customers.create({ id: "acme", name: "Acme Ltd" });
  expect(await client.ownership.assign(id)).toEqual({
    stripeId: id,
    customerId: "acme",
    previousCustomerId: id,
    known: true,
  });
  await billhook.settle();
  expect(await client.purchases.list()).toHaveLength(1);
  expect(await client.customers.list({ q: "acm" })).toMatchObject({ customers: [{ id: "acme" }], nextCursor: null });
  await client.ownership.undo(id);
  await billhook.settle();
  expect(await client.purchases.list()).toEqual([]);
  expect((await client.audit.list({ resourceId: id })).logs.map(({ customerId }) => customerId)).toEqual([
    "acme",
    "acme",
  ]);
});

test("silence times out", async () => {
  const { client } = await setUpGateway([() => new Promise(() => {})], { timeoutMs: 20, maxRetries: 0 });
  const timedOut = { name: "GuapocadoConnectionError", message: "billhook did not answer within 20 ms" };
  await expect(client.has("sso")).rejects.toMatchObject(timedOut);
});

test("a redirect is not followed, and a page that is not JSON is no answer", async () => {
  const page = () => ({ status: 200, headers: {}, body: "<html>" });
  const { client, requests } = await setUpGateway([answer(307, { location: "/elsewhere" }), page]);
  await expect(client.has("sso")).rejects.toMatchObject({ status: 307 });
  await expect(client.has("sso")).rejects.toThrow("not billhook's");
  expect(requests).toHaveLength(2);
});
