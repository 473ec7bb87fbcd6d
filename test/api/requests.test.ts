import { expect, test, vi } from "vitest";
import { BusyError } from "../../lib/engine/refusals.ts";
import { UnavailableError } from "../../lib/engine/store/errors.ts";
import { accessOf, FREE, owned, PRO } from "../support/billhook.ts";
import { setUpApi } from "./support.ts";

const HAS = "/v1/entitlements/sso/has";

const send = (billhook, method, path, body?, key = billhook.serverKey) =>
  fetch(billhook.url + path, { method, body, headers: key ? { "x-guapocado-key": key } : {} });

test("a browser may call what a token may, and can read the errors", async () => {
  const { billhook } = await setUpApi();
  const preflight = await send(billhook, "OPTIONS", HAS, undefined, null);
  expect([preflight.status, preflight.headers.get("access-control-allow-headers")]).toEqual([
    204,
    "x-guapocado-key, authorization, content-type, *",
  ]);
  const seen = async (...request) => {
    const { status, headers } = await send(billhook, ...request);
    return [status, headers.get("access-control-allow-origin")];
  };
  expect(await seen("GET", HAS, undefined, null)).toEqual([401, "*"]);
  expect(await seen("GET", "/v1/keys")).toEqual([200, null]);
  expect(await seen("OPTIONS", "/v1/keys")).toEqual([405, null]);
  expect(await seen("OPTIONS", "/v1/context", undefined, null)).toEqual([401, null]);
  expect(await (await fetch(`${billhook.url}/health`)).json()).toEqual({ status: "ok", mode: "test" });
});

test("the key may come as a bearer token", async () => {
  const { billhook } = await setUpApi();
  const statusWith = async (authorization) =>
    (await fetch(`${billhook.url}/v1/keys`, { headers: { authorization } })).status;
  const { serverKey, clientKey } = billhook;
  const headers = [
    `Bearer ${serverKey}`,
    `bearer  ${serverKey}`,
    `Bearer ${clientKey}`,
    `Basic ${serverKey}`,
    "Bearer",
  ];
  expect(await Promise.all(headers.map(statusWith))).toEqual([200, 200, 403, 401, 401]);
});

test("a quick refusal says when to come back", async () => {
  const { billhook, get } = await setUpApi();
  await get("plans");
  vi.spyOn(billhook.system.context.store, "get").mockRejectedValueOnce(new BusyError("Too many at once", 2));
  const response = await send(billhook, "GET", `${HAS}?customerId=a`);
  expect([response.status, response.headers.get("retry-after")]).toEqual([503, "2"]);
});

test("each refusal names its cause, and carries a request id", async () => {
  const { billhook } = await setUpApi();
  const spend = (fields) => ["POST", "/v1/usage/api-calls/consume", JSON.stringify({ customerId: "a", ...fields })];
  const customer = (body) => ["POST", "/v1/customers", body];
  const refusals = [
    [400, "customerId", "GET", HAS],
    [400, "customerId", "GET", `${HAS}?customerId=`],
    [400, "200 characters", "GET", `${HAS}?customerId=${"a".repeat(201)}`],
    [400, "repeats", "GET", `${HAS}?customerId=a&customerId=b`],
    [400, "query is not percent-encoded", "GET", `${HAS}?customerId=%ff`],
    [400, "path is not percent-encoded", "GET", "/v1/entitlements/%ff/has?customerId=a"],
    [400, "is a feature, not a meter", "GET", "/v1/usage/sso/balance?customerId=a"],
    ...["0", "101", "1.5", "x"].map((limit) => [400, "limit", "GET", `/v1/invoices?customerId=a&limit=${limit}`]),
    [400, "nextCursor", "GET", "/v1/invoices?customerId=a&cursor=1"],
    ...[0, -1, 1.5, "1", 2 ** 53, null].map((amount) => [400, "amount", ...spend({ amount })]),
    [400, "customerId", ...spend({ amount: 1, customerId: "\ud800" })],
    [400, "not JSON", ...customer("{")],
    [400, "UTF-8", ...customer(Buffer.from('{"id":"\xff"}', "latin1"))],
    [400, "not a JSON object", ...customer("[]")],
    [400, "nests deeper", ...customer(`{"metadata":${"[".repeat(30_000)}${"]".repeat(30_000)}}`)],
    [400, "8 KiB", ...customer(JSON.stringify({ metadata: { a: "山".repeat(3000) } }))],
    [400, "stripeCustomerId", ...customer('{"stripeCustomerId":"sub_1"}')],
    [400, "events", "POST", "/v1/webhook-endpoints/register", JSON.stringify({ url: billhook.url, events: ["x"] })],
    [400, "not a URL", "POST", "/v1/webhook-endpoints/register", '{"url":"here"}'],
    [404, "no entitlement", "GET", "/v1/entitlements/constructor/has?customerId=a"],
    [404, "no such route", "GET", "/v1/nothing"],
    [405, "takes POST", "GET", "/v1/context"],
    [413, "64 KiB", ...customer("{}".padEnd(65_537))],
  ];
  const requestIds = new Set();
  for (const [status, cause, ...request] of refusals) {
    const response = await send(billhook, ...request);
    expect([response.status, await response.json()]).toEqual([status, { error: expect.stringContaining(cause) }]);
    requestIds.add(response.headers.get("x-request-id"));
  }
  expect(requestIds.size).toBe(refusals.length);
  expect((await send(billhook, ...customer("{}".padEnd(65_536)))).status).toBe(200);
});

test("an outage is 503 and a fault 500, with the cause in the log alone", async () => {
  const { billhook, get } = await setUpApi();
  await get("plans");
  for (const [status, error] of [
    [503, new UnavailableError("inner")],
    [500, new TypeError("inner")],
  ]) {
    vi.spyOn(billhook.system.context.store, "get").mockRejectedValueOnce(error);
    const response = await send(billhook, "GET", `${HAS}?customerId=a`);
    expect([response.status, await response.text()]).toEqual([status, expect.not.stringContaining("inner")]);
    const during = expect.stringContaining(response.headers.get("x-request-id"));
    expect(billhook.reports.at(-1)).toMatchObject({ what: "error", during, error: String(error) });
  }
});

test("any text is a customer id of its own", async () => {
  const { billhook, s, post } = await setUpApi();
  const ids = [
    "__proto__",
    "a#meter#api-calls",
    "a b",
    "a/../b?c=d&e#f",
    "%41",
    "a\u0000\n",
    "\u00e9",
    "😀".repeat(200),
  ];
  for (const id of ids) s.subscribe(s.customer(), "price_pro", owned(id));
  await billhook.send();
  for (const [n, customerId] of ids.entries()) await post("usage/api-calls/consume", { customerId, amount: n + 1 });

  for (const [n, id] of ids.entries()) expect(await accessOf(billhook, id)).toEqual({ ...PRO, calls: 9999 - n });
  for (const id of ["a", "a+b", "A", "e\u0301", "constructor"]) expect(await accessOf(billhook, id)).toEqual(FREE);
});

test("the requests of @guapocado/sdk get the answers that it reads", async () => {
  const { billhook, app, s, cus } = await setUpApi();
  s.subscribe(cus, "price_pro", owned("org 1"));
  await billhook.send();
  const [customerId, query] = ["org 1", "customerId=org%201"];
  const balance = { included: 10_000, overage: 0, overageAllowed: true, resets: expect.any(String) };
  const limit = { limit: 10, included: 10, purchased: 0, expansionAllowed: false, autoExpansionEnabled: false };
  const context = { features: [], usage: [], limits: [], includePlans: true, includeSubscription: true };
  const registration = {
    url: app.url,
    events: "*",
    description: "x",
    integration: "sdk-local",
    registrationKey: "sdk-local:/",
  };
  const exchanges = [
    [`entitlements/seats/limit?${query}`, undefined, limit],
    [
      `usage/api-calls/balance?${query}`,
      undefined,
      { ...balance, balance: 10_000, consumed: 0, overageEnabled: false },
    ],
    ["usage/api-calls/consume", { customerId, amount: 5, idempotencyKey: "k" }, { balance: 9995 }],
    ["usage/api-calls/refund", { customerId, amount: 2 }, { balance: 9997 }],
    ["usage/api-calls/settings", { customerId, overageEnabled: true }, { overageEnabled: true }],
    ["entitlements/seats/limit/settings", { customerId, purchased: 2 }, { limit: 12 }],
    ["entitlements/seats/limit/settings", { customerId, autoExpansionEnabled: true }, { purchased: 2 }],
    ["customers", {}, { id: expect.stringMatching(/^cus_/) }],
    [
      "context",
      { customer: { id: customerId }, ...context },
      { customerId, features: {}, subscription: { planKey: "pro" } },
    ],
    ["plans", undefined, { plans: expect.arrayContaining([expect.objectContaining({ id: "pro", key: "pro" })]) }],
    [`purchases?limit=100&${query}`, undefined, { purchases: [] }],
    [`subscriptions?limit=10&${query}`, undefined, { subscriptions: [{ status: "active", customerId }] }],
    ["webhook-endpoints/register", registration, { id: app.id, status: "active", signingSecret: app.signingSecret }],
  ];
  for (const [path, body, answer] of exchanges) {
    expect(await billhook.api(body ? "POST" : "GET", `/v1/${path}`, body), path).toMatchObject({
      status: 200,
      body: answer,
    });
  }
  expect(await (await send(billhook, "GET", `${HAS}?${query}`)).text()).toBe("true");
});
