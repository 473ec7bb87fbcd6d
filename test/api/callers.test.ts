// Every route, with every kind of key. A new route is the server's alone until it is added to a list here.
import { expect, test } from "vitest";
import { isCheckOrSpend } from "../../lib/api/checks-and-spends.ts";
import { isAudited } from "../../lib/api/http/route.ts";
import { routerOf } from "../../lib/api/http/router.ts";
import { routes } from "../../lib/api/route-table.ts";
import { setUpApi } from "./support.ts";

const FOR_CLIENTS = ["GET /v1/entitlements/:key/has", "GET /v1/entitlements/:key/limit", "GET /v1/usage/:key/balance"];

const FOR_TOKENS = [
  ...FOR_CLIENTS,
  ...["plans", "subscriptions", "purchases", "invoices", "usage/:key/periods"].map((path) => `GET /v1/${path}`),
];

const FOR_READERS = [
  ...FOR_TOKENS,
  ...[
    "attention",
    "audit",
    "caller",
    "contracts",
    "contracts/:customerId",
    "customers",
    "customers/erasure",
    "customers/report",
    "customers/timeline",
    "deliveries",
    "deliveries/:id",
    "events",
    "events/:id",
    "export/:kind",
    "grants",
    "rebuilds",
    "search",
    "stripe/findings",
    "stripe/jobs/:name",
    "traffic",
    "webhook-endpoints",
    "webhook-endpoints/:id",
    "webhook-endpoints/:id/send-state",
  ].map((path) => `GET /v1/${path}`),
];

const FOR_SUPPORT = [
  ...FOR_READERS,
  "POST /v1/grants",
  "DELETE /v1/grants/:id",
  "POST /v1/ownership",
  "POST /v1/customers/send-state",
  "POST /v1/attention/dismiss",
];

/** They spend, or change nothing. */
const NOT_AUDITED = [
  ...["consume", "refund", "record", "holds", "holds/:holdId/settle"].map((path) => `POST /v1/usage/:key/${path}`),
  "POST /v1/usage/record",
  "POST /v1/tokens",
  "POST /v1/config/preview",
  "POST /v1/subscriptions/change/preview",
];

const nameOf = ({ method, path }) => `${method} ${path}`;
const ALL = routes.map(nameOf);

const urlOf = (path: string, customerId = "acme") =>
  path.replace(":customerId", customerId).replace(":key", path.includes("/usage/") ? "api-calls" : "seats");

async function setUpCallers() {
  const { billhook, post } = await setUpApi();
  const make = async (kind: string) => (await post("keys", { kind, name: kind })).body.key;
  const keys = {
    none: "",
    unknown: `${billhook.serverKey}0`,
    client: billhook.clientKey,
    token: (await post("tokens", { customerId: "acme" })).body.token,
    read: await make("read"),
    support: await make("support"),
    server: billhook.serverKey,
  };
  return { billhook, keys };
}

test.each([
  ["none", [], 401],
  ["unknown", [], 401],
  ["client", FOR_CLIENTS, 403],
  ["token", FOR_TOKENS, 403],
  ["read", FOR_READERS, 403],
  ["support", FOR_SUPPORT, 403],
  ["server", ALL, 403],
])("the routes that let in: %s", async (kind, expected, refusal) => {
  const { billhook, keys } = await setUpCallers();
  const letIn = [];
  for (const route of routes) {
    const { status } = await billhook.api(route.method, urlOf(route.path), undefined, keys[kind]);
    if (status !== refusal) letIn.push(nameOf(route));
    expect(
      [500, 401].filter((each) => each !== refusal),
      nameOf(route),
    ).not.toContain(status);
  }
  expect(letIn.sort()).toEqual(expected.toSorted());
});

test("each route that a token may call answers for its customer, and refuses to for another", async () => {
  const { billhook, keys } = await setUpCallers();
  for (const { method, path } of routes.filter((route) => FOR_TOKENS.includes(nameOf(route)))) {
    const own = await billhook.api(method, urlOf(path), undefined, keys.token);
    expect(own, path).toEqual({ ...(await billhook.api(method, `${urlOf(path)}?customerId=acme`)), status: 200 });
    const other = await billhook.api(method, `${urlOf(path, "other")}?customerId=other`, undefined, keys.token);
    expect(other.status, path).toBe(403);
  }
});

test("every change is audited under a name of its own choosing", () => {
  const changes = routes.filter(({ method }) => method !== "GET");
  expect(changes.filter(({ audit }) => audit === undefined).map(nameOf)).toEqual([]);
  expect(
    changes
      .filter(({ audit }) => audit === false)
      .map(nameOf)
      .sort(),
  ).toEqual(NOT_AUDITED.toSorted());
});

test("the bundle for checks and spends, which has no audit log, takes no route that needs one", () => {
  const taken = routes.filter((route) => isCheckOrSpend(route));
  expect(taken.map(nameOf)).toEqual(expect.arrayContaining([...FOR_CLIENTS, "POST /v1/usage/:key/consume"]));
  expect(taken.filter(isAudited)).toEqual([]);
});

test("no route hides another", () => {
  const findRoute = routerOf(routes);
  for (const route of routes) expect(findRoute(route.method, route.path.replaceAll(":", "")).route).toBe(route);
});
