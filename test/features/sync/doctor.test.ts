import { describe, expect, it, onTestFinished } from "vitest";
import { serve } from "../../../lib/local/server.ts";
import { accessOf, credits, FREE, labels, MINUTE, owned, PRO } from "../../support/billhook.ts";
import { runCli } from "../../support/cli.ts";
import { config } from "../../support/config.ts";
import { RESTRICTED_KEY, SECRET_KEY } from "../../support/stripe-stand-in.ts";
import { jsonFile, setEnvironment, setUpStripe } from "./support.ts";

async function connected() {
  const world = await setUpStripe();
  setEnvironment({ STRIPE_API_KEY: SECRET_KEY });
  await world.cli("stripe", "connect");
  setEnvironment({ STRIPE_API_KEY: undefined });
  return { ...world, endpoint: world.stripe.all("webhook_endpoint")[0] };
}

const troubles = ({ checks }) =>
  checks.filter(({ status }) => status === "failed" || status === "warning").map((c) => `${c.status}: ${c.name}`);

const withProduct = (key, changes) => ({
  ...config,
  products: config.products.map((product) => (product.key === key ? { ...product, ...changes } : product)),
});

describe("doctor", () => {
  it("passes a sound deployment, having checked each link", async () => {
    const { stripe, cli, pass } = await connected();
    stripe.price("price_pro");
    await pass(2 * MINUTE);
    const result = await cli("doctor", "--json");
    expect(result.code).toBe(0);
    const passed = result.json().checks.flatMap(({ status, name }) => (status === "ok" ? name : []));
    expect(passed.join(", ")).toBe(
      "signing secret, endpoint, event types, mode, API key, catch-up, prices, receivers, backlog",
    );
  });

  it("names a price that the catalogue lacks, and a fix of the config restores access", async () => {
    const { billhook, s, cli, app } = await setUpStripe();
    for (const id of ["ada", "bob"]) s.subscribe(s.customer(), "price_pro_2027", owned(id));
    await billhook.send(s.take());
    expect(await accessOf(billhook, "ada")).toEqual(FREE);

    const { code, stdout } = await cli("doctor");
    expect(code).toBe(1);
    expect(stdout).toMatch(/FAILED +prices .*\n +price_pro_2027 is on subscriptions: 2\n.*stripe\.prices/);

    const told = app.events().length;
    await billhook.restart({ config: withProduct("pro", { stripe: { prices: ["price_pro", "price_pro_2027"] } }) });
    for (const id of ["ada", "bob"]) expect(await accessOf(billhook, id)).toEqual(PRO);
    expect(labels(app.events().slice(told))).toContain("entitlements.updated(subscription.updated)");
    expect((await cli("doctor")).code).toBe(0);
  });

  const faults = {
    "failed: signing secret,failed: endpoint": ({ billhook }) =>
      billhook.system.context.secrets.storeStripeSecrets({ webhookSecrets: [] }),
    "failed: endpoint": [
      ({ endpoint }) => Object.assign(endpoint, { status: "disabled" }),
      ({ s, endpoint }) => s.objects.delete(endpoint.id),
    ],
    "failed: event types": ({ endpoint }) => endpoint.enabled_events.pop(),
    "warning: event types": ({ endpoint }) => Object.assign(endpoint, { enabled_events: ["*"] }),
    "failed: mode": ({ billhook, s }) =>
      billhook.send([{ ...s.emit("customer.created", s.customer()), livemode: true }]),
    "failed: API key": ({ stripe }) => stripe.keys.delete(RESTRICTED_KEY),
    "warning: API key": [
      ({ stripe }) => stripe.keys.set(RESTRICTED_KEY, ["Payment Disputes"]),
      ({ billhook }) => billhook.api("POST", "/v1/stripe/connection", { apiKey: null }),
    ],
    "warning: catch-up": ({ s, pass }) => s.customer({}, "customer.created") && pass(2 * MINUTE),
    "failed: catch-up": async ({ stripe, pass }) => {
      stripe.before = () => 500;
      await pass(10 * MINUTE);
      stripe.before = () => undefined;
    },
    "warning: prices": ({ stripe }) => stripe.price("price_new"),
    "failed: failed events": ({ billhook, s }) => billhook.send([s.emit("invoice.paid", { id: "in_broken" })]),
    "failed: receivers": async ({ billhook, s }) => {
      await billhook.receiver({ answer: () => 500 });
      await billhook.send([s.emit("customer.created", s.customer())]);
    },
    "warning: receivers": ({ billhook, app }) => billhook.api("POST", `/v1/webhook-endpoints/${app.id}/pause`),
    "failed: backlog": async ({ billhook, s, pass }) => {
      billhook.system.context.store.onEntry = () => {};
      await billhook.send([s.emit("customer.created", s.customer())]);
      await billhook.api("POST", "/v1/stripe/connection", { apiKey: null });
      await pass(3 * MINUTE);
      await billhook.api("POST", "/v1/stripe/connection", { apiKey: RESTRICTED_KEY });
    },
  };
  const cases = Object.entries(faults).flatMap(([found, causes]) => [causes].flat().map((cause) => [found, cause]));
  it.each(cases)("finds %s", async (found, cause) => {
    const world = await connected();
    await cause(world);
    const result = await world.cli("doctor", "--json");
    expect(troubles(result.json()).join()).toBe(found);
    expect(result.code).toBe(found.startsWith("failed") ? 1 : 0);
  });

  it("trusts the endpoint's secret after it has been rolled", async () => {
    const { cli } = await connected();
    setEnvironment({ STRIPE_WEBHOOK_SECRET: "whsec_rolled" });
    await cli("stripe", "connect", "--manual");
    expect(troubles((await cli("doctor", "--json")).json())).toEqual([]);
  });

  it("checks the endpoint with a key from the environment, and says so when it has none", async () => {
    const { stripe, cli, endpoint } = await connected();
    stripe.keys.set(RESTRICTED_KEY, ["Webhook Endpoints"]);
    endpoint.status = "disabled";
    expect((await cli("doctor")).stdout).toMatch(/skipped +endpoint +Not checked/);
    setEnvironment({ STRIPE_API_KEY: SECRET_KEY });
    expect((await cli("doctor")).stdout).toMatch(/FAILED +endpoint +we_\w+ is disabled/);
  });
});

describe("doctor on a live stack", () => {
  const TOPIC = "arn:aws:sns:eu-west-1:111111111111:alarms";
  const members = (rows) =>
    rows
      .map(
        (row) =>
          `<member>${Object.entries(row)
            .map(([tag, text]) => `<${tag}>${text}</${tag}>`)
            .join("")}</member>`,
      )
      .join("");

  it.each([
    [[], "failed", "They reach no one"],
    [["PendingConfirmation"], "failed", "No subscription to their topic is confirmed"],
    [["PendingConfirmation", `${TOPIC}:1`], "ok", "They go to email"],
  ])("with the subscriptions %j", async (arns, status, summary) => {
    const { billhook } = await setUpStripe({ stripeApiKey: undefined });
    billhook.system.context.settings.mode = "live";
    const outputs = Object.entries({ ApiUrl: billhook.url, ServerKeySecretArn: "unused", AlarmTopicArn: TOPIC });
    const listed = members(outputs.map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue })));
    const aws = await serve(async ({ body }) => {
      const { Action, TopicArn } = Object.fromEntries(new URLSearchParams(new TextDecoder().decode(body)));
      const subscriptions = arns.map((SubscriptionArn) => ({ SubscriptionArn, Protocol: "email" }));
      const result =
        TopicArn === TOPIC
          ? `<Subscriptions>${members(subscriptions)}</Subscriptions>`
          : `<Stacks>${members([{ Outputs: listed }])}</Stacks>`;
      const xml = `<${Action}Response><${Action}Result>${result}</${Action}Result></${Action}Response>`;
      return { status: 200, headers: { "content-type": "text/xml" }, body: xml };
    }, 0);
    onTestFinished(() => aws.close());
    setEnvironment({
      AWS_ENDPOINT_URL: aws.url,
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_PROFILE: undefined,
      BILLHOOK_SERVER_KEY: billhook.serverKey,
    });

    const result = await runCli("doctor", "--stack", "billhook-live", "--region", "eu-west-1", "--json");
    expect(result.json().checks).toContainEqual(expect.objectContaining({ name: "alarms", status, summary }));
    expect(result.code).toBe(status === "ok" ? 0 : 1);
  });
});

describe("doctor --config", () => {
  const IDS = ["ada", "bob", "cy", "dee"];

  async function withCustomers() {
    const world = await connected();
    const { billhook, s } = world;
    s.subscribe(s.customer(), "price_pro", owned("ada"));
    s.subscribe(s.customer(owned("bob"), "customer.created"), "price_starter");
    s.checkout(s.customer(), credits("cy"));
    const payer = s.customer();
    s.subscriptionCheckout(payer, s.subscribe(payer, "price_pro"), { client_reference_id: "dee" });
    await billhook.send(s.take());
    return world;
  }

  it.each([
    ["drops a product", { ...config, products: config.products.filter(({ key }) => key !== "pro") }, ["ada", "dee"]],
    ["lowers a limit", withProduct("starter", { entitlements: { seats: { included: 2 } } }), ["bob"]],
    ["renames a product", withProduct("starter", { key: "basic" }), []],
    ["unlists a price that has matched", withProduct("pro", { stripe: { prices: ["price_new"] } }), []],
    ["changes the metadata key", { ...config, identity: { metadataKeys: ["userId"] } }, ["ada", "bob", "cy"]],
    ["stops trusting references", { ...config, identity: { clientReferenceId: false } }, ["dee"]],
  ])("names those who then do lose access, when a config %s", async (_, candidate, expected) => {
    const { billhook, cli } = await withCustomers();
    const access = () => Promise.all(IDS.map((id) => accessOf(billhook, id)));
    const before = await access();
    const result = await cli("doctor", "--config", jsonFile(candidate), "--json");
    expect(result.json().losers.map(({ customerId }) => customerId)).toEqual(expected);
    expect(result.code).toBe(expected.length ? 1 : 0);
    expect(await access()).toEqual(before);

    await billhook.restart({ config: candidate });
    const after = await access();
    const hasLost = (_, n) => Object.keys(FREE).some((key) => after[n][key] < before[n][key]);
    expect(IDS.filter(hasLost)).toEqual(expected);
  });

  it("goes through every page of customers, and says what each would lose", async () => {
    const { billhook, s, cli } = await connected();
    for (let n = 0; n < 230; n++) s.subscribe(s.customer(), "price_pro", owned(`user_${n}`));
    await billhook.send(s.take(), { atOnce: true });
    const entitlements = { "api-calls": { included: 10_000 }, seats: { included: 8 } };
    const { stdout } = await cli("doctor", "--config", jsonFile(withProduct("pro", { entitlements })));
    expect(stdout).toMatch(/would lose access: 230\n +user_0: sso, seats 10 to 8\n/);
  });

  it("passes the config that adds a missing price, and fails one that still lacks it", async () => {
    const { billhook, s, cli } = await connected();
    for (const id of ["ada", "bob"]) s.subscribe(s.customer(), "price_new", owned(id));
    await billhook.send(s.take());
    const fixed = withProduct("pro", { stripe: { prices: ["price_pro", "price_new"] } });
    expect((await cli("doctor")).code).toBe(1);
    expect((await cli("doctor", "--config", jsonFile(fixed))).code).toBe(0);
    expect(await cli("doctor", "--config", jsonFile(config))).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("price_new is on subscriptions: 2"),
    });
  });

  it("says when the default product shrinks", async () => {
    const { cli } = await connected();
    const { stdout } = await cli("doctor", "--config", jsonFile({ ...config, defaultProduct: undefined }));
    expect(stdout).toContain("(default product): api-calls 100 to 0, seats 1 to 0");
  });

  it("does not fail when access only moves from a Stripe id to the app id that the config finds", async () => {
    const { billhook, s, cli } = await connected();
    s.subscribe(s.customer(), "price_pro", { metadata: { userId: "ada" } });
    await billhook.send(s.take());
    const result = await cli("doctor", "--config", jsonFile({ ...config, identity: { metadataKeys: ["userId"] } }));
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("from a Stripe id to an app id: 1") });
  });
});
