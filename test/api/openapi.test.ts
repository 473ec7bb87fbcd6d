import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromJSONSchema } from "zod";
import { openApiDocument } from "../../lib/api/openapi.ts";
import { withRouteTables } from "../../lib/api/reference.ts";
import { shopConfig } from "../features/selling/config.ts";
import { openShop, URLS } from "../features/selling/shop.ts";
import { DAY } from "../support/billhook.ts";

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

test("a real request to each route, and its answer, match the document", async () => {
  const { billhook, buy } = await openShop({ config: { ...shopConfig, webhooks: { devTunnel: true } } });
  const app = await billhook.receiver();
  const customerId = "ada";
  await buy("starter");
  await buy("pack");
  const uncalled = new Set(operations);

  /** `input` holds the path's parameters too. */
  async function call(name: string, input = {}) {
    const operation = operations.find(({ method, path }) => `${method} ${path}` === name);
    const { method, path, requestBody, responses } = operation;
    const fields = Object.fromEntries(Object.entries(input).filter(([field]) => !path.includes(`{${field}}`)));
    const url = path.replace(/{(\w+)}/g, (_, field) => input[field]);
    if (requestBody) expect(problemsOf(requestBody, fields), name).toBeUndefined();
    const { status, body } = await (requestBody
      ? billhook.api(method, url, fields)
      : billhook.api(method, `${url}?${new URLSearchParams(fields)}`));
    expect(responses, `${name}: ${body.error}`).toHaveProperty(String(status));
    expect(problemsOf(responses[status], body), name).toBeUndefined();
    uncalled.delete(operation);
    await billhook.settle();
    return body;
  }
  const each = async (names: string[], input = {}) => {
    for (const name of names) await call(name, input);
  };
  const ada = { customerId };
  const meter = { customerId, key: "api-calls" };
  const once = { idempotencyKey: "once" };

  await each(["GET /v1/entitlements/{key}/has", "GET /v1/entitlements/{key}/limit"], { ...ada, key: "seats" });
  await call("POST /v1/entitlements/{key}/limit/settings", { ...ada, key: "seats", purchased: 2 });
  await call("POST /v1/usage/{key}/settings", { ...meter, overageEnabled: false });
  await each(
    ["consume", "refund", "record"].map((verb) => `POST /v1/usage/{key}/${verb}`),
    { ...meter, amount: 2 },
  );
  await call("POST /v1/usage/record", { ...once, records: [{ ...meter, amount: 1 }] });
  const { holdId } = await call("POST /v1/usage/{key}/holds", { ...meter, ...once, amount: 5 });
  await call("POST /v1/usage/{key}/holds/{holdId}/settle", { ...meter, holdId, amount: 3 });
  const { grant } = await call("POST /v1/grants", { ...meter, ...once, amount: 5, reason: "An outage" });
  await call("DELETE /v1/grants/{id}", { id: grant.id });
  await call("POST /v1/opening-balances", { balances: [{ ...meter, credits: 5 }] });

  await call("POST /v1/customers", { id: customerId, name: null, metadata: { a: [1] } });
  await call("POST /v1/context", {
    customer: { id: customerId },
    features: ["sso"],
    usage: ["api-calls"],
    limits: ["seats"],
  });
  await call("POST /v1/checkout", { ...ada, ...URLS, productKey: "pack" });
  await call("POST /v1/portal", { ...ada, returnUrl: URLS.cancelUrl });
  await each(["POST /v1/subscriptions/change/preview", "POST /v1/subscriptions/change"], { ...ada, planKey: "pro" });
  await each(["POST /v1/subscriptions/cancel", "POST /v1/subscriptions/resume"], ada);
  for (const path of ["/v1/contracts", "/v1/contracts/{customerId}"]) {
    await call(`PUT ${path}`, { ...ada, entitlements: { sso: true, seats: { included: 5 } }, notes: "Signed" });
    await each([`GET ${path}`, `DELETE ${path}`], ada);
  }
  for (const kind of ["purchases", "subscriptions"]) {
    const [{ id }] = (await call(`GET /v1/${kind}`, ada))[kind];
    await call(`POST /v1/${kind}/{id}/refunds`, { id, ...once });
  }
  await call("POST /v1/ownership", { stripeId: "cus_later", ...ada });
  billhook.stripe.subscribe(billhook.stripe.customer(), "price_unknown");
  await billhook.send();
  await billhook.skip(32 * DAY);

  const [{ kind, subjectId }] = (await call("GET /v1/attention")).items;
  await call("POST /v1/attention/dismiss", { kind, subjectId });
  const [event] = (await call("GET /v1/events")).events;
  await each(["GET /v1/events/{id}", "POST /v1/events/{id}/replay", "GET /v1/search"], { id: event.id });
  await call("GET /v1/deliveries/{id}", { id: (await call("GET /v1/deliveries")).deliveries[0].id });
  await each(["POST /v1/deliveries/replay", "POST /v1/deliveries/discard"], { endpointId: app.id });
  await call("POST /v1/deliveries/resend", {
    endpointId: app.id,
    since: new Date(billhook.clock.now() - DAY).toISOString(),
  });
  await call("POST /v1/webhook-endpoints/register", {
    url: app.url,
    events: ["usage.updated", "entitlements.updated"],
  });
  await call("GET /v1/usage/{key}/periods", { ...meter, all: "true" });
  await call("GET /v1/usage/{key}/balance", meter);
  await each(
    ["grants", "invoices", "customers/report", "customers/timeline"].map((path) => `GET /v1/${path}`),
    ada,
  );
  await each(
    ["POST /v1/tokens", "POST /v1/customers/send-state", "POST /v1/customers/erasure", "GET /v1/customers/erasure"],
    ada,
  );
  const ofReceiver = [
    "GET ",
    "POST /pause",
    "POST /resume",
    "POST /test",
    "GET /secret",
    "POST /rotation",
    "DELETE /rotation",
  ];
  for (const name of [...ofReceiver, "POST /send-state", "GET /send-state", "DELETE "]) {
    await call(name.replace(" ", " /v1/webhook-endpoints/{id}"), { id: app.id });
  }
  await call("GET /v1/export/{kind}", { kind: "customers" });
  await call("DELETE /v1/keys/{id}", { id: (await call("POST /v1/keys", { kind: "read", name: "finance" })).id });
  await call("POST /v1/stripe/connection", { signingSecrets: [billhook.webhookSecret] });
  await call("GET /v1/stripe/account", { webhookUrl: app.url });
  const { job } = await call("POST /v1/stripe/jobs/{name}", { name: "reconcile", since: "2027-01-01" });
  await call("GET /v1/stripe/jobs/{name}", { name: "reconcile" });
  await call("GET /v1/stripe/findings", { jobId: job.id });
  const { properties } = paths["/v1/config/preview"].post.requestBody.content["application/json"].schema;
  const rules = Object.entries(billhook.system.context.settings.catalogue).filter(
    ([name]) => name in properties.catalogue.properties,
  );
  await call("POST /v1/config/preview", { catalogue: Object.fromEntries(rules) });
  await each([...uncalled].map(({ method, path }) => `${method} ${path}`));

  const { status, body } = await billhook.api("POST", "/v1/checkout", {});
  expect([status, problemsOf(paths["/v1/checkout"].post.responses.default, body)]).toEqual([400, undefined]);
});
