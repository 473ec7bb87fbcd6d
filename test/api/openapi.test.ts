import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromJSONSchema } from "zod";
import { openApiDocument } from "../../lib/api/openapi.ts";
import { withRouteTables } from "../../lib/api/reference.ts";
import { setUpStripe } from "../features/sync/support.ts";
import { credits, DAY, owned } from "../support/billhook.ts";
import { config } from "../support/config.ts";

const text = JSON.stringify(openApiDocument());
const document = JSON.parse(text);

/** References are followed and objects closed, so that a field which the document lacks is a failure too. */
const { paths } = JSON.parse(text, function strict(_, value) {
  if (!value?.$ref)
    return value?.properties && value.type === "object" ? { additionalProperties: false, ...value } : value;
  const [, , kind, name] = value.$ref.split("/");
  return JSON.parse(JSON.stringify(document.components[kind][name]), strict);
});

const operations = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
);

const problemsOf = ({ content }, value) =>
  fromJSONSchema(content["application/json"].schema).safeParse(value).error?.issues;

test("docs/openapi.json is current (npm run openapi writes it)", () => {
  expect(JSON.parse(readFileSync(new URL("../../docs/openapi.json", import.meta.url), "utf8"))).toEqual(document);
});

test("docs/api.md lists every route as it is (npm run openapi writes it)", () => {
  const page = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8");
  expect(page).toBe(withRouteTables(page));
  expect(operations.filter(({ method, path }) => !page.includes(`\`${method} ${path}\``))).toEqual([]);
});

test("operations have ids of their own, and declare their paths' parameters", () => {
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { path, parameters = [] } of operations) {
    const declared = parameters.filter((each) => each.in === "path" && each.required).map(({ name }) => `{${name}}`);
    expect(declared.sort()).toEqual((path.match(/{\w+}/g) ?? []).sort());
  }
});

test("real requests and answers match the document", async () => {
  const { billhook, app, s, stripe } = await setUpStripe({ config: { ...config, webhooks: { devTunnel: true } } });
  stripe.price("price_pro");
  const cus = s.customer();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.finalize(s.invoice(cus, subscription));
  s.checkout(cus, credits("acme"));
  s.subscribe(s.customer(), "price_unknown");
  const [{ id: eventId }] = s.events;
  await billhook.send(s.take());

  const customerId = "acme";
  const bodies = {
    "/v1/entitlements/{key}/limit/settings": { customerId, purchased: 2 },
    "/v1/usage/{key}/settings": { customerId, overageEnabled: true },
    "/v1/usage/{key}/consume": { customerId, amount: 20_000, idempotencyKey: "1" },
    "/v1/usage/{key}/refund": { customerId, amount: 1 },
    "/v1/customers": { id: customerId, name: null, metadata: { a: [1] } },
    "/v1/context": { customer: { id: customerId }, features: ["sso"], usage: ["api-calls"], limits: ["seats"] },
    "/v1/checkout": { customerId, productKey: "pro", successUrl: app.url, cancelUrl: app.url },
    "/v1/keys": { kind: "client", name: "web" },
    "/v1/customers/erasure": { customerId },
    "/v1/deliveries/replay": { endpointId: app.id },
    "/v1/webhook-endpoints/register": { url: app.url, events: ["usage.updated"] },
  };
  const { deliveries } = (await billhook.api("GET", "/v1/deliveries")).body;
  const ids = {
    entitlements: "seats",
    usage: "api-calls",
    events: eventId,
    customers: customerId,
    deliveries: deliveries[0].id,
    stripe: "reconcile",
    export: "customers",
    contracts: customerId,
  };
  const query = { customerId, webhookUrl: app.url, jobId: "none", id: eventId };

  async function call({ method, path, parameters = [], requestBody, responses }, body?: object) {
    const asked = Object.entries(query).filter(([name]) =>
      parameters.some((each) => each.name === name && each.required),
    );
    const url = `${path.replace(/{\w+}/, ids[path.split("/")[2]] ?? app.id)}?${new URLSearchParams(asked)}`;
    if (body) expect(problemsOf(requestBody, body), path).toBeUndefined();
    const answer = await billhook.api(method, url, body);
    expect(problemsOf(responses[answer.status] ?? responses.default, answer.body), path).toBeUndefined();
    return answer.status;
  }
  const posting = (path) => operations.find((each) => each.path === path && each.method === "POST");

  for (const [path, body] of Object.entries(bodies)) expect(await call(posting(path), body), path).toBeLessThan(300);
  await billhook.skip(32 * DAY);
  for (const operation of operations.filter(({ method }) => method === "GET")) {
    expect(await call(operation), operation.path).toBe(200);
  }
  expect(await call(posting("/v1/checkout"))).toBe(400);
});
