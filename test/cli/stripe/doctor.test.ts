import { RESTRICTED_KEY, SECRET_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { isAlarming, REMEDIES } from "../../../lib/billing/attention/concerns.ts";
import { putAttention } from "../../../lib/features/selling/common/attention.ts";
import { REBUILDS, rebuildsTable } from "../../../lib/pipeline/deployment/rebuild-progress.ts";
import { commitRequest } from "../../../lib/pipeline/projector/commit.ts";
import { concernKey } from "../../../lib/pipeline/records/pointers.ts";
import { connected, setEnvironment, troubles, withProduct } from "../../features/sync/support.ts";
import { accessOf, FREE, labels, MINUTE, owned, PRO } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

describe("doctor", () => {
  it("passes a sound deployment, having checked each link", async () => {
    const { cli, pass } = await connected();
    await pass(2 * MINUTE);
    const result = await cli("doctor", "--json");
    expect(result.code).toBe(0);
    const passed = result.json().checks.flatMap(({ status, name }) => (status === "ok" ? name : []));
    expect(passed.join(", ")).toBe(
      "signing secret, endpoint, event types, mode, API key, catch-up, prices, on sale, receivers, backlog",
    );
  });

  it("reports every kind of attention that sounds the alarm", async () => {
    const { billhook, cli } = await connected();
    for (const kind of Object.keys(REMEDIES).filter(isAlarming)) {
      await commitRequest(billhook.system.context, async (commit) =>
        putAttention(commit, "subject", { kind, customerId: null, detail: null }, commit.now),
      );
      expect(troubles((await cli("doctor", "--json")).json()), kind).toHaveLength(1);
      await billhook.system.context.store.write([{ op: "delete", key: concernKey(kind, "subject") }]);
    }
  });

  it("names a price that the catalogue lacks, and a fix of the config restores access", async () => {
    const { billhook, s, cli, app } = await connected();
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
    "failed: on sale": [
      ({ stripe }) => stripe.client().prices.update("price_pro", { active: false }),
      ({ s }) => Object.assign(s.objects.get("price_starter"), { unit_amount: 1500 }),
    ],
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

  it("checks every page of the products on sale, unless the key cannot sell", async () => {
    const products = Array.from({ length: 45 }, (_, n) => ({
      ...config.products[1],
      key: `plan-${n}`,
      stripe: { prices: [`price_${n}`] },
    }));
    const { stripe, s, cli } = await connected({ config: { entitlements: config.entitlements, products } });
    expect((await cli("doctor")).stdout).toContain("Every product on sale can be sold: 45");
    s.objects.delete("price_44");
    expect((await cli("doctor")).stdout).toMatch(/FAILED +on sale.*\n +"plan-44" has no price in Stripe.*\n +→/);
    stripe.keys.set(RESTRICTED_KEY, ["Checkout Sessions Write"]);
    expect(await cli("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/skipped +on sale/) });
  });

  it("does not count billhook's own mail as an app's receiver", async () => {
    const { billhook, app, cli } = await connected({
      config: { ...config, notices: { email: { from: "a@example.com" } } },
    });
    expect((await cli("doctor")).stdout).toMatch(/ok +receivers +1 active/);
    await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
    expect((await cli("doctor")).stdout).toMatch(/warning +receivers +None, so no app hears/);
  });

  it("fails a key that cannot bill the overage that the config asks for", async () => {
    const { billhook, stripe, cli } = await connected();
    stripe.keys.set(RESTRICTED_KEY, ["Invoices Write"]);
    expect((await cli("doctor")).stdout).toMatch(/warning +API key.*\n +plan changes: Invoices Write\n +→/);
    await billhook.restart({ config: { ...config, billing: { overage: true } } });
    expect((await cli("doctor")).stdout).toMatch(/FAILED +API key.*\n.*\n +billed overage: Invoices Write\n/);
  });

  it.each([
    [{ status: "running", failed: 0 }, /warning +upgrade.*\n +search: running, 40 done/],
    [{ status: "finished", failed: 2 }, /FAILED +upgrade.*\n +search: finished, 40 done, 2 failed/],
    [{ status: "finished", failed: 0 }, /ok +upgrade/],
  ])("shows a rebuild that is %j", async (progress, expected) => {
    const { billhook, cli } = await connected();
    const record = { progress: [{ name: "search", done: 40, ...progress }] };
    await commitRequest(billhook.system.context, (commit) => commit.update(rebuildsTable, REBUILDS, record));
    expect((await cli("doctor")).stdout).toMatch(expected);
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
