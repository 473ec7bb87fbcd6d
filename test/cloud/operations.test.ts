// The operators' work through the bundles, which takes paths and permissions that the main job does not.
import { RESTRICTED_KEY, StripeAccount, StripeStandIn } from "billhook/testing";
import { afterAll, expect, test } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { deployment } from "../../lib/pipeline/deployment/deployment.ts";
import { owned } from "../support/billhook.ts";
import { config } from "../support/config.ts";
import { deploy, eventually, WEBHOOK_SECRET } from "./deployment.ts";
import { rpc } from "./harness/wire.ts";

const s = new StripeAccount();
const standIn = await new StripeStandIn(s, Date.now).start();
afterAll(() => standIn.close());
const { cloud, api, send, has, receiver } = await deploy({ stripe: s, secrets: {}, stripeApiUrl: standIn.url });

async function succeeds(method: string, path: string, input?: object) {
  const { status, body } = await api(method, path, input);
  expect(status, JSON.stringify(body)).toBeLessThan(300);
  await cloud.idle();
  return body;
}

test("connecting Stripe stores both secrets where the other functions read them", async () => {
  await succeeds("POST", "/v1/stripe/connection", {
    signingSecrets: [WEBHOOK_SECRET],
    apiKey: RESTRICTED_KEY,
    sendingSince: 0,
  });
  const SecretId = cloud.template.output("StripeSecretArn");
  const { SecretString } = await cloud.wire.ask(rpc("secretsmanager", "GetSecretValue", { SecretId }));
  expect(JSON.parse(SecretString)).toMatchObject({
    STRIPE_WEBHOOK_SECRET: WEBHOOK_SECRET,
    STRIPE_API_KEY: RESTRICTED_KEY,
  });
});

test("the API loads Stripe's client to open a checkout", async () => {
  standIn.price("price_pro");
  const urls = { successUrl: "https://app.example.com/yes", cancelUrl: "https://app.example.com/no" };
  const { url } = await succeeds("POST", "/v1/checkout", { productKey: "pro", customerId: "org_buyer", ...urls });
  expect(url).toContain("cs_test_");
});

test("the sweeper starts a catch-up, by which the projector fetches an event that never came", async () => {
  const { revision } = parseConfig(config);
  await cloud.store.write([{ op: "put", item: { ...deployment.key, version: 1, data: { revision, installedAt: 0 } } }]);
  s.subscribe(s.customer(), "price_pro", owned("org_missed"));
  s.take();
  await cloud.sweep();
  await eventually(async () => expect(await has("org_missed")).toBe(true));
});

test("a paused receiver's deliveries wait, and go when it is resumed", async () => {
  const app = await receiver(["subscription.updated"]);
  await succeeds("POST", `/v1/webhook-endpoints/${app.id}/pause`);
  s.subscribe(s.customer(), "price_pro", owned("org_paused"));
  await send();
  expect(app.deliveries).toEqual([]);
  await succeeds("POST", `/v1/webhook-endpoints/${app.id}/resume`);
  await eventually(() => expect(app.deliveries).toHaveLength(1));
});

test("an unknown price needs attention, and can be dismissed", async () => {
  s.subscribe(s.customer(), "price_unheard_of", owned("org_unknown"));
  await send();
  const [{ kind, subjectId }] = (await succeeds("GET", "/v1/attention")).items;
  await succeeds("POST", "/v1/attention/dismiss", { kind, subjectId });
  expect((await succeeds("GET", "/v1/attention")).items).toEqual([]);
});

test("an erased customer's address is nowhere in their report", async () => {
  s.customer({ email: "jo@example.com", ...owned("org_erased") }, "customer.created");
  await send();
  const report = async () => JSON.stringify(await succeeds("GET", "/v1/customers/report?customerId=org_erased"));
  expect(await report()).toContain("jo@example.com");
  await succeeds("POST", "/v1/customers/erasure", { customerId: "org_erased" });
  await eventually(async () => expect(await report()).not.toContain("jo@example.com"));
});

test("no function crashed or logged an error", () => {
  expect(cloud.recorder.invocations.flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(cloud.recorder.logs.filter(({ text }) => text.includes('"what":"error"'))).toEqual([]);
});
