import { describe, expect, it } from "vitest";
import { accessOf, credits, FREE, labels, MINUTE, owned, PRO, read } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { concernsOf, jsonFile, lineOf, setUpStripe } from "./support.ts";

async function withPast(options = {}) {
  const world = await setUpStripe({ config: { ...config, notices: {} }, ...options });
  const { s, stripe, longAgo } = world;
  const past = longAgo(() => {
    const customer = s.customer(owned("ada"));
    const subscription = s.subscribe(customer, "price_pro");
    s.payByCard(s.invoice(customer, subscription));
    s.cancel(s.subscribe(customer, "price_starter"));
    s.checkout(customer, credits("ada"));
    const lifetime = s.checkout(customer);
    stripe.lineItems.set(lifetime.id, [lineOf("price_x", 1, { lookup_key: "lifetime" })]);
    s.refund(s.checkout(s.customer(), { ...owned("bob", { productKey: "lifetime" }), amount_subtotal: 19_900 }), 5000);
    return { customer, subscription };
  });
  return { ...world, ...past };
}

const ADA = { ...PRO, exports: true, seats: 15 };

describe("backfill", () => {
  it("imports the past, delivers nothing, and grants no old credits", async () => {
    const { billhook, stripe, cli, app } = await withPast();
    expect(await cli("backfill")).toMatchObject({ code: 0, stdout: expect.stringContaining("Objects imported: 10.") });
    expect(await accessOf(billhook, "ada")).toEqual(ADA);
    expect(await accessOf(billhook, "bob")).toEqual(FREE);
    expect((await read(billhook, "/v1/subscriptions?customerId=ada")).subscriptions).toHaveLength(2);
    expect((await read(billhook, "/v1/invoices?customerId=ada")).invoices).toMatchObject([{ status: "paid" }]);
    expect(await concernsOf(billhook)).toEqual([]);
    expect(app.deliveries).toEqual([]);
    expect(stripe.requests.filter(({ path }) => path.endsWith("/line_items"))).toEqual([]);
    expect((await cli("backfill")).stdout).toContain("Objects imported: 0.");
  });

  it("with --deliver tells of what stands, and sends no welcome, receipt or farewell", async () => {
    const { cli, app } = await withPast();
    await cli("backfill", "--deliver");
    expect(new Set(app.events().map(({ type }) => type))).toEqual(
      new Set(["customer.updated", "subscription.updated", "purchase.updated", "entitlements.updated"]),
    );
  });

  it("can be followed by sending the present state to a receiver that comes later", async () => {
    const { billhook, cli, subscription } = await withPast();
    await cli("backfill");
    const late = await billhook.receiver();
    await billhook.api("POST", `/v1/webhook-endpoints/${late.id}/send-state`, {});
    await billhook.advance(MINUTE);
    const subscriptions = late.events().flatMap(({ data }) => data.subscription?.stripeSubscriptionId ?? []);
    expect(subscriptions).toContain(subscription.id);
    expect(labels(late.events()).join()).not.toMatch(/purchase.completed|notice/);
  });

  it("takes nothing from a purchase or a cancellation whose event is still on its way", async () => {
    const { billhook, s, cli, app, customer, subscription } = await withPast();
    s.checkout(customer, credits("ada"));
    s.cancel(subscription);
    await cli("backfill");
    await billhook.send(s.take());
    expect((await accessOf(billhook, "ada")).calls).toBe(1100);
    expect(labels(app.events())).toEqual(expect.arrayContaining(["purchase.completed", "subscription.updated"]));
  });

  it("takes full pages of purchases with their line items, and asks apart for those that have too many", async () => {
    const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
    const line = lineOf("price_x", 1, { lookup_key: "lifetime" });
    longAgo(() => {
      for (let n = 0; n < 100; n++)
        stripe.lineItems.set(s.checkout(null, owned("ada")).id, Array(n ? 1 : 11).fill(line));
    });
    expect((await cli("reconcile")).code).toBe(0);
    expect((await accessOf(billhook, "ada")).seats).toBe(1 + 110 * 5);
    expect(stripe.requests.filter(({ path }) => path.endsWith("/line_items"))).toHaveLength(1);
  });

  it("sets opening balances, and gives back nothing that was spent when run again", async () => {
    const { billhook, cli, app } = await withPast();
    const rows = Array.from({ length: 90 }, (_, n) => ({
      customerId: `user_${n}`,
      key: "api-calls",
      credits: 500 + n,
    }));
    const file = jsonFile(rows);
    await cli("backfill", "--balances", file, "--dry-run");
    expect(await accessOf(billhook, "user_89")).toEqual(FREE);

    expect((await cli("backfill", "--balances", file)).stdout).toContain("Opening balances set: 90 of 90.");
    expect(app.deliveries).toEqual([]);
    await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "user_89", amount: 600 });
    await cli("backfill", "--balances", file);
    expect((await accessOf(billhook, "user_89")).calls).toBe(89);
  });

  it("lists the balances of ids that nobody has named, each time", async () => {
    const { cli } = await withPast();
    const file = jsonFile(["ada", "adda"].map((customerId) => ({ customerId, key: "api-calls", credits: 5 })));
    expect((await cli("backfill", "--balances", file)).stdout).toContain("has named: 1\n  adda\n");
    expect((await cli("backfill", "--balances", file, "--json")).json().unknownCustomerIds).toEqual(["adda"]);
  });

  const row = { customerId: "ada", key: "api-calls", credits: 5 };
  it.each([
    [[row, { ...row, customerId: "bob", credits: -1 }], "[1] credits Too small"],
    [[row, { ...row, key: "seats" }], '"seats" is a limit, not a meter'],
    [[row, row], '["ada","api-calls"] has 2 balances'],
    [{ ada: 5 }, "not a list"],
  ])("refuses a faulty file of balances before it imports anything: %j", async (rows, expected) => {
    const { stripe, cli } = await setUpStripe();
    const result = await cli("backfill", "--balances", jsonFile(rows));
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(expected) });
    expect(stripe.requests).toEqual([]);
  });

  it("counts in a dry run the very payers that a real run leaves with no app id or an unknown price", async () => {
    const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
    const [linked, nameless, mispriced, guest] = longAgo(() => {
      const payers = Array.from({ length: 7 }, (_, n) => s.customer(n === 3 ? owned("by-customer") : {}));
      const subscriptions = payers.slice(0, 6).map((payer) => s.subscribe(payer, "price_pro"));
      s.subscribe(payers[1], "price_starter");
      s.subscribe(payers[2], "price_legacy", owned("by-subscription"));
      s.subscriptionCheckout(payers[4], subscriptions[4], { client_reference_id: "by-reference" });
      s.cancel(s.subscribe(payers[5], "price_gone", owned("by-an-ended-one")));
      s.cancel(s.subscribe(payers[6], "price_gone"));
      const session = s.checkout(null);
      stripe.lineItems.set(session.id, [lineOf("price_mug")]);
      return [...payers.slice(0, 3), session];
    });
    await billhook.api("POST", "/v1/customers", { id: "by-api", stripeCustomerId: linked.id });

    const { read: counted, findings } = (await cli("backfill", "--dry-run", "--json")).json();
    expect(counted.payers).toBe(7);
    expect(findings.map(({ problem, id, detail }) => `${problem} ${id} ${detail}`).sort()).toEqual([
      `no_app_id ${guest.id} null`,
      `no_app_id ${nameless.id} null`,
      `unknown_price ${guest.id} price_mug`,
      `unknown_price ${mispriced.id} price_legacy`,
    ]);
    expect(await accessOf(billhook, "by-api")).toEqual(FREE);

    await cli("backfill");
    const { items } = await read(billhook, "/v1/attention");
    expect(new Set(items.map(({ kind, customerId }) => `${kind} ${customerId}`))).toEqual(
      new Set([
        `no_app_id ${guest.id}`,
        `no_app_id ${nameless.id}`,
        `unknown_product ${guest.id}`,
        "unknown_price by-subscription",
      ]),
    );
  });
});
