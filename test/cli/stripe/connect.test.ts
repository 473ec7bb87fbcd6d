import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { RESTRICTED_KEY, SECRET_KEY, signingSecretOf, stripeSignature } from "billhook/testing";
import Stripe from "stripe";
import { describe, expect, it } from "vitest";
import { OBJECT_OF_EVENT_TYPE } from "../../../lib/billing/stripe/event-types.ts";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { FEATURE_PERMISSIONS, missingPermissions } from "../../../lib/features/sync/permissions.ts";
import { ENDPOINT_EVENT_TYPES } from "../../../lib/features/sync/requirements.ts";
import { devSecrets, fixedSecrets } from "../../../lib/local/dev-secrets.ts";
import { setEnvironment, setUpStripe } from "../../features/sync/support.ts";
import { temporaryFolder } from "../../support/folder.ts";

async function freshDeployment() {
  const world = await setUpStripe({ stripeApiKey: undefined });
  const { billhook, stripe, s } = world;
  const { secrets } = billhook.system.context;
  await secrets.storeStripeSecrets({ webhookSecrets: [] });
  setEnvironment({ STRIPE_API_KEY: SECRET_KEY });
  const url = `${billhook.url}/webhooks/stripe`;
  async function answerTo(secret: string) {
    const body = JSON.stringify(s.emit("customer.created", s.customer()));
    const headers = { "stripe-signature": stripeSignature(body, secret, Math.floor(billhook.clock.now() / 1000)) };
    return (await fetch(url, { method: "POST", headers, body })).status;
  }
  const handMade = (fields = {}) =>
    stripe.add("webhook_endpoint", "we", { url, status: "enabled", enabled_events: ["*"], ...fields });
  return { ...world, secrets, url, answerTo, handMade, endpoints: () => stripe.all("webhook_endpoint") };
}

const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

describe("stripe connect", () => {
  it("creates the endpoint and stores its secret, and changes nothing when run again", async () => {
    const { stripe, cli, secrets, url, answerTo, endpoints } = await freshDeployment();
    const first = await cli("stripe", "connect");
    expect(first.code).toBe(0);
    expect(endpoints()).toMatchObject([{ url, api_version: Stripe.API_VERSION }]);
    const [endpoint] = endpoints();
    expect([...endpoint.enabled_events, "invoice.created"].sort()).toEqual([...OBJECT_OF_EVENT_TYPE.keys()].sort());
    expect(await answerTo(signingSecretOf(endpoint))).toBe(200);
    expect(await secrets.stripeApiKey()).toBeNull();
    expect(first.stderr).toMatch(/checkout +Checkout Sessions Write/);
    expect(first.stdout + first.stderr).not.toMatch(/whsec_|sk_test/);

    setEnvironment({ STRIPE_RESTRICTED_KEY: RESTRICTED_KEY });
    expect((await cli("stripe", "connect")).stdout).toContain("Stored the restricted key that ends in 1234.");
    expect(await secrets.stripeApiKey()).toBe(RESTRICTED_KEY);

    stripe.requests.length = 0;
    secrets.storeStripeSecrets = () => Promise.reject(new Error("Nothing should be stored"));
    expect((await cli("stripe", "connect", "--json")).json()).toMatchObject({ changes: [], endpointId: endpoint.id });
    expect(stripe.requests.filter(({ method, status }) => method !== "GET" && status === 200)).toEqual([]);
  });

  it("repairs a disabled endpoint that lacks event types, and keeps those that were added", async () => {
    const { cli, endpoints } = await freshDeployment();
    await cli("stripe", "connect", "--webhook-url", "https://billing.example.com/webhooks/stripe");
    const [{ id, url, enabled_events }] = endpoints();
    Object.assign(endpoints()[0], { status: "disabled", enabled_events: ["invoice.created"] });
    await cli("stripe", "connect");
    expect(endpoints()).toMatchObject([
      { id, url, status: "enabled", enabled_events: ["invoice.created", ...enabled_events] },
    ]);
  });

  it("adds the event types that an endpoint of the first release lacks, which doctor names", async () => {
    const { cli, endpoints } = await freshDeployment();
    await cli("stripe", "connect");
    const [endpoint] = endpoints();
    endpoint.enabled_events = ENDPOINT_EVENT_TYPES.filter((type) => !/^(credit_note|payment_intent)/.test(type));
    expect((await cli("doctor")).stdout).toMatch(
      /FAILED +event types.*\n +payment_intent.succeeded\n[^→]*→.*stripe connect/,
    );
    await cli("stripe", "connect");
    expect(endpoints()).toMatchObject([{ id: endpoint.id }]);
    expect((await cli("doctor")).stdout).toMatch(/ok +event types/);
  });

  it("replaces the endpoint of a run that could not store its secret", async () => {
    const { cli, secrets, answerTo, endpoints } = await freshDeployment();
    const store = secrets.storeStripeSecrets;
    secrets.storeStripeSecrets = () => Promise.reject(new UnavailableError("Timed out"));
    expect((await cli("stripe", "connect")).code).toBe(1);
    secrets.storeStripeSecrets = store;

    expect((await cli("stripe", "connect")).code).toBe(0);
    expect(endpoints()).toHaveLength(1);
    expect(await answerTo(signingSecretOf(endpoints()[0]))).toBe(200);
  });

  it("takes the secret of an endpoint from the Dashboard with --manual, and a rolled one in its place", async () => {
    const { cli, answerTo, handMade, endpoints } = await freshDeployment();
    const endpoint = handMade();
    expect(await cli("stripe", "connect")).toMatchObject(refusal("stripe connect --manual"));
    expect(await cli("stripe", "connect", "--manual")).toMatchObject(refusal("  customer.subscription.updated\n"));

    setEnvironment({ STRIPE_API_KEY: undefined, STRIPE_WEBHOOK_SECRET: "whsec_first" });
    await cli("stripe", "connect", "--manual");
    expect(await answerTo("whsec_first")).toBe(200);
    setEnvironment({ STRIPE_WEBHOOK_SECRET: "whsec_rolled" });
    await cli("stripe", "connect", "--manual");
    expect([await answerTo("whsec_first"), await answerTo("whsec_rolled")]).toEqual([400, 200]);
    expect(endpoints()).toEqual([endpoint]);
  });

  it.each([
    [undefined, "Set STRIPE_API_KEY"],
    ["sk_live_other", "is a live key, and this deployment is in test mode"],
    ["pk_test_public", "is not a Stripe API key"],
    ["sk_test_unknown", "Stripe does not accept the API key"],
  ])("creates nothing with the key %s", async (key, expected) => {
    const { cli, endpoints } = await freshDeployment();
    setEnvironment({ STRIPE_API_KEY: key });
    const result = await cli("stripe", "connect");
    expect(result).toMatchObject(refusal(expected));
    expect(result.stderr).not.toContain(String(key));
    expect(endpoints()).toEqual([]);
  });

  it.each([
    [SECRET_KEY, "may do anything"],
    ["rk_live_other", "is a live key"],
    ["rk_test_unknown", "Stripe does not accept the restricted key"],
  ])("does not store the key %s", async (key, expected) => {
    const { cli, secrets } = await freshDeployment();
    setEnvironment({ STRIPE_RESTRICTED_KEY: key });
    expect(await cli("stripe", "connect")).toMatchObject(refusal(expected));
    expect(await secrets.stripeApiKey()).toBeNull();
  });

  it("does not store a key that cannot see the endpoint, which is of another account", async () => {
    const { stripe, s, cli, secrets, endpoints } = await freshDeployment();
    setEnvironment({ STRIPE_RESTRICTED_KEY: RESTRICTED_KEY });
    stripe.before = ({ path }) => void (path === "/v1/events" && s.objects.delete(endpoints()[0].id));
    expect(await cli("stripe", "connect")).toMatchObject(refusal("another Stripe account"));
    expect(await secrets.stripeApiKey()).toBeNull();
  });

  it("names the permissions that a restricted key lacks", async () => {
    const { stripe, cli } = await freshDeployment();
    stripe.keys.set(RESTRICTED_KEY, ["Credit Notes", "Subscriptions Write", "Invoices Write"]);
    const lacking = [
      "importing PaymentIntents and credit notes: Credit Notes Read",
      "plan changes: Subscriptions Write, Invoices Write",
      "cancellations: Subscriptions Write",
      "refunds: Subscriptions Write",
    ];
    for (const offered of [RESTRICTED_KEY, undefined]) {
      setEnvironment({ STRIPE_RESTRICTED_KEY: offered });
      expect((await cli("stripe", "connect")).stderr.match(/(?<=^ {2}).*/gm)).toEqual(lacking);
    }
  });

  it.each([{ apiKey: "rk_live_other" }, { signingSecrets: ["sk_test_oops"] }, { signingSecrets: ["whsec_a,b"] }])(
    "is refused %j by the API",
    async (body) => {
      const { billhook } = await freshDeployment();
      expect((await billhook.api("POST", "/v1/stripe/connection", body)).status).toBe(400);
    },
  );

  it("outlasts a restart of billhook dev, and so does disconnecting", async () => {
    const directory = temporaryFolder();
    const start = (environment = {}) => fixedSecrets(devSecrets(directory, environment));
    const [generated] = await start().stripeWebhookSecrets();
    await start().storeStripeSecrets({ webhookSecrets: [generated, "whsec_connected"] });
    await start().storeStripeSecrets({ apiKey: RESTRICTED_KEY });
    expect(await start().stripeWebhookSecrets()).toEqual([generated, "whsec_connected"]);
    expect(await start().stripeApiKey()).toBe(RESTRICTED_KEY);
    expect(await start({ STRIPE_API_KEY: SECRET_KEY }).stripeApiKey()).toBe(SECRET_KEY);
    expect(statSync(join(directory, "stripe.json")).mode & 0o777).toBe(0o600);

    await start().storeStripeSecrets({ webhookSecrets: [generated], apiKey: null });
    expect([await start().stripeWebhookSecrets(), await start().stripeApiKey()]).toEqual([[generated], null]);
  });
});

describe("stripe disconnect", () => {
  it("undoes connect once confirmed, and touches nothing else", async () => {
    const { cli, secrets, handMade, endpoints } = await freshDeployment();
    await secrets.storeStripeSecrets({ webhookSecrets: ["whsec_other"] });
    const other = handMade({ url: "https://example.com/hooks", metadata: { managed_by: "billhook" } });
    setEnvironment({ STRIPE_RESTRICTED_KEY: RESTRICTED_KEY });
    await cli("stripe", "connect");
    expect(await cli("stripe", "disconnect")).toMatchObject(refusal("--yes"));
    expect(endpoints()).toHaveLength(2);

    expect((await cli("stripe", "disconnect", "--yes")).code).toBe(0);
    expect(endpoints()).toEqual([other]);
    expect([await secrets.stripeWebhookSecrets(), await secrets.stripeApiKey()]).toEqual([["whsec_other"], null]);
    expect(await cli("stripe", "disconnect", "--yes")).toMatchObject({ code: 0, stdout: "Nothing had to change.\n" });
  });

  it("keeps the secret while the endpoint may still be sending", async () => {
    const { stripe, s, cli, secrets, endpoints } = await freshDeployment();
    await cli("stripe", "connect");
    stripe.before = ({ method }) => (method === "DELETE" ? 503 : undefined);
    expect(await cli("stripe", "disconnect", "--yes")).toMatchObject(refusal("Run the command again"));
    s.objects.delete(endpoints()[0].id);
    expect(await cli("stripe", "disconnect", "--yes")).toMatchObject(refusal("add --manual"));
    expect(await secrets.stripeWebhookSecrets()).toHaveLength(1);

    await cli("stripe", "disconnect", "--yes", "--manual");
    expect(await secrets.stripeWebhookSecrets()).toEqual([]);
  });
});

it("docs/stripe.md lists the very event types that connect subscribes to", () => {
  const rows = readFileSync(new URL("../../../docs/stripe.md", import.meta.url), "utf8").matchAll(
    /^\| `([\w.]+\.)` \|(.*)/gm,
  );
  const listed = [...rows].flatMap(([, prefix, names]) => names.match(/[\w.]+/g).map((name) => prefix + name));
  expect(listed.sort()).toEqual([...ENDPOINT_EVENT_TYPES].sort());
});

it("docs/stripe.md lists the very permissions that each feature needs", () => {
  const page = readFileSync(new URL("../../../docs/stripe.md", import.meta.url), "utf8");
  for (const [feature, needed] of Object.entries(FEATURE_PERMISSIONS))
    expect(page).toContain(`| ${feature} | ${needed.join(", ")} |`);
});

it("every permission that a feature needs is tried, and trying changes nothing", async () => {
  const { stripe, s } = await freshDeployment();
  const before = structuredClone(s.objects);
  expect(await missingPermissions(stripe.client())).toEqual([]);
  expect([s.objects, s.take()]).toEqual([before, []]);
  const needed = new Set(Object.values(FEATURE_PERMISSIONS).flat());
  stripe.keys.set(RESTRICTED_KEY, [...needed]);
  expect(new Set(await missingPermissions(stripe.client(RESTRICTED_KEY)))).toEqual(needed);
});
