import { expect, test } from "vitest";
import { handleApi } from "../../lib/api/handle.ts";
import { credits, owned } from "../support/billhook.ts";
import { setUpApi } from "./support.ts";

/** Calls the API on a store that notes each call, apart from the work that goes on in the background. */
function metered(billhook) {
  const { context } = billhook.system;
  let [calls, bytes] = [[], 0];
  const noting = (name) => async (argument) => {
    calls.push(name);
    const result = await context.store[name](argument);
    bytes += JSON.stringify(result ?? "").length;
    return result;
  };
  const store = Object.fromEntries(["get", "query", "queryIndex", "write", "add"].map((name) => [name, noting(name)]));
  const watched = { ...context, store };
  return async (path: string, body?: object) => {
    [calls, bytes] = [[], 0];
    const { status } = await handleApi(watched, {
      method: body ? "POST" : "GET",
      path: `/v1/${path}`,
      query: "customerId=acme",
      headers: { "x-guapocado-key": billhook.serverKey },
      body: Buffer.from(JSON.stringify({ customerId: "acme", ...body })),
    });
    expect(status).toBe(200);
    await billhook.settle();
    return { calls, bytes };
  };
}

const CHECKS = [
  "entitlements/sso/has",
  "entitlements/api-calls/has",
  "entitlements/seats/limit",
  "usage/api-calls/balance",
];

test("an access check is one read, of the same size after a long history", async () => {
  const { billhook, s, cus } = await setUpApi();
  const call = metered(billhook);
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.checkout(cus, credits("acme"));
  await billhook.send();
  await call("plans");
  const before = [];
  for (const path of CHECKS) before.push((await call(path)).bytes);

  for (let n = 0; n < 150; n++) {
    s.wait();
    s.pay(s.invoice(cus, subscription));
    s.checkout(cus, credits("acme"));
    s.cancel(s.subscribe(cus, "price_starter", owned("acme")));
  }
  await billhook.send(s.take(), { atOnce: true });

  for (const [n, path] of CHECKS.entries()) {
    const { calls, bytes } = await call(path);
    expect(calls).toEqual(["get"]);
    expect(bytes).toBeLessThan(before[n] + 20);
  }
});

test("a spend is two round trips, and its repeat one, until there are receipts to read", async () => {
  const { billhook } = await setUpApi();
  const call = metered(billhook);
  await call("plans");
  const spend = async (action, idempotencyKey?) =>
    (await call(`usage/api-calls/${action}`, { amount: 1, idempotencyKey })).calls;

  // With a receiver, the first two leave the tasks that announce them.
  expect(await spend("consume")).toEqual(["get", "write", "write"]);
  expect(await spend("consume")).toEqual(["get", "write"]);
  expect(await spend("consume")).toEqual(["get", "add"]);
  expect(await spend("consume", "k")).toEqual(["get", "add"]);
  expect(await spend("consume", "k")).toEqual(["get"]);
  expect(await spend("refund")).toEqual(["get", "add"]);

  for (let n = 0; n < 10; n++) await spend("consume");
  expect(await spend("consume")).toEqual(["get", "add"]);
  expect(await spend("consume", "other")).toEqual(["get", "get", "add"]);
  expect(await spend("consume", "k")).toEqual(["get", "get"]);
});
