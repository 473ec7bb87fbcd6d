import { scrambled, seeded } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { listAttention } from "../../../lib/features/operations/attention.ts";
import { accessOf, FREE, labels, owned, PRO, read, STARTER, setUp } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { watchStore } from "../../support/stored.ts";

const concerns = async (billhook) =>
  (await listAttention(billhook.system.context, 100)).items.map(({ kind, detail }) => [kind, detail]);
const lastOf = (app, kind) => app.events().findLast(({ data }) => data[kind]).data[kind];
const withProduct = (key, changes) => ({
  ...config,
  products: config.products.map((product) => (product.key === key ? { ...product, ...changes } : product)),
});

async function caused({ billhook, app }, work = () => billhook.send()) {
  const before = app.events().length;
  await work();
  return labels(app.events().slice(before));
}

describe("a subscription's events", () => {
  it("come as customer, object, entitlements, and only when something changed", async () => {
    const t = await setUp();
    const sub = t.s.subscribe(t.cus, "price_pro", owned("org"));
    expect(await caused(t)).toEqual([
      "customer.updated",
      "subscription.updated",
      "entitlements.updated(subscription.updated)",
    ]);
    t.s.update(sub, { description: "not projected" });
    expect(await caused(t)).toEqual([]);
    t.s.switchPlan(sub, ["price_pro", { id: "price_seat", product: "prod_seat", quantity: 4 }]);
    expect(await caused(t)).toEqual(["subscription.updated", "entitlements.updated(subscription.updated)"]);
    expect(await accessOf(t.billhook, "org")).toEqual({ ...PRO, seats: 14 });
    t.s.cancel(sub);
    expect(await caused(t)).toEqual(["subscription.updated", "entitlements.updated(access.changed)"]);
    expect(new Set(t.app.events().map(({ createdAt }) => createdAt)).size).toBe(7);
  });

  it.each([
    ["incomplete_expired", "canceled", FREE],
    ["paused", "unpaid", FREE],
    ["past_due", "past_due", PRO],
    ["trialing", "trialing", PRO],
    ["invented_later", "unpaid", FREE],
  ])("send %s as %s", async (stripeStatus, status, access) => {
    const { billhook, app, s, cus } = await setUp();
    s.subscribe(cus, "price_pro", { status: stripeStatus, ...owned("org") });
    await billhook.send();
    expect(lastOf(app, "subscription")).toMatchObject({ status, stripeStatus });
    expect(await accessOf(billhook, "org")).toEqual(access);
    expect(await concerns(billhook)).toEqual(
      stripeStatus === "invented_later" ? [["unknown_status", stripeStatus]] : [],
    );
  });

  it.each([
    [0, true],
    [1, false],
  ])("with cancel_at %i s past the period's end say cancelAtPeriodEnd: %s", async (past, cancelAtPeriodEnd) => {
    const { billhook, app, s, cus } = await setUp();
    const cancel_at = s.now + 30 * 86_400 + past;
    s.subscribe(cus, "price_pro", { cancel_at });
    await billhook.send();
    expect(lastOf(app, "subscription")).toMatchObject({
      cancelAtPeriodEnd,
      cancelsAt: new Date(cancel_at * 1000).toISOString(),
    });
  });
});

it("says when Stripe lists only some of a subscription's items, or its events cannot decide", async () => {
  const { billhook, s, cus } = await setUp();
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  sub.items.has_more = true;
  s.take();
  s.update(sub, { cancel_at_period_end: true });
  s.update(sub, { cancel_at_period_end: false });
  await billhook.send();
  expect(await concerns(billhook)).toEqual([
    ["partial_items", null],
    ["undecided", null],
  ]);
});

describe("an invoice", () => {
  it("waits for its subscription, then follows it to each new owner", async () => {
    const t = await setUp();
    const { billhook, s, cus } = t;
    const sub = s.subscribe(cus, "price_pro");
    const [created] = s.take();
    s.invoice(cus, sub);
    expect(await caused(t)).toEqual([]);
    expect(await concerns(billhook)).toEqual([["invoice_waiting", sub.id]]);
    await billhook.send([created]);
    expect(lastOf(t.app, "invoice").customerId).toBe(cus.id);
    expect(await concerns(billhook)).toEqual([["no_app_id", null]]);
    s.subscriptionCheckout(cus, sub, { client_reference_id: "org" });
    await billhook.send();
    expect(lastOf(t.app, "invoice").customerId).toBe("org");
    expect(t.app.events().map(({ data }) => data)).toContainEqual({ customerId: cus.id, reason: "access.changed" });
    expect(await concerns(billhook)).toEqual([]);
  });

  it("shows a failed payment until it is paid", async () => {
    const { billhook, app, s, cus } = await setUp();
    const invoice = s.invoice(cus, s.subscribe(cus, "price_pro", owned("org")));
    s.finalize(invoice);
    s.failPayment(invoice);
    await billhook.send();
    expect([lastOf(app, "invoice").attemptCount, await concerns(billhook)]).toEqual([1, [["payment_failed", null]]]);
    s.pay(invoice);
    await billhook.send();
    expect(await concerns(billhook)).toEqual([]);
  });

  it("is void once its draft is deleted", async () => {
    const { billhook, app, s, cus } = await setUp();
    s.emit("invoice.deleted", s.invoice(cus, s.subscribe(cus, "price_pro")));
    await billhook.send(s.events.toReversed());
    expect(lastOf(app, "invoice").status).toBe("void");
  });

  it("moves with a thousand others, and no item grows with them", async () => {
    const { billhook, s, cus } = await setUp();
    const stored = watchStore(billhook);
    const sub = s.subscribe(cus, "price_pro");
    for (let n = 0; n < 1000; n++) s.invoice(cus, sub);
    await billhook.send(s.take(), { atOnce: true });
    await billhook.api("POST", "/v1/customers", { id: "org", stripeCustomerId: cus.id });
    await billhook.settle();
    const records = (await stored()).filter(({ sk }) => sk === "record");
    expect(
      records.filter(({ data }) => data.snapshot?.stripeInvoiceId && data.snapshot.customerId === "org"),
    ).toHaveLength(1000);
    expect((await read(billhook, `/v1/invoices?customerId=${cus.id}`)).invoices).toEqual([]);
    expect(Math.max(...records.map(({ data }) => JSON.stringify(data).length))).toBeLessThan(2000);
  });
});

describe("a changed catalogue", () => {
  it("matches what was unknown and tells the receivers", async () => {
    const t = await setUp();
    t.s.subscribe(t.cus, "price_new", owned("org"));
    await t.billhook.send();
    expect(await concerns(t.billhook)).toEqual([["unknown_price", "price_new"]]);
    const deploy = () => t.billhook.restart({ config: withProduct("starter", { stripe: { prices: ["price_new"] } }) });
    expect(await caused(t, deploy)).toEqual(["subscription.updated", "entitlements.updated(subscription.updated)"]);
    expect([await accessOf(t.billhook, "org"), await concerns(t.billhook)]).toEqual([STARTER, []]);
  });

  it("tells only those whose access it changes", async () => {
    const t = await setUp();
    t.s.subscribe(t.cus, "price_starter", owned("org"));
    t.s.subscribe(t.cus, "price_pro", owned("other"));
    await t.billhook.send();
    const deploy = () => t.billhook.restart({ config: withProduct("starter", { entitlements: { sso: true } }) });
    expect(await caused(t, deploy)).toEqual(["entitlements.updated(access.changed)"]);
    expect(t.app.events().at(-1).data.customerId).toBe("org");
  });

  it("leaves a replaced price with its product, until it is mapped elsewhere", async () => {
    const { billhook, s, cus } = await setUp();
    s.subscribe(cus, "price_pro", owned("org"));
    await billhook.send();
    await billhook.restart({ config: withProduct("pro", { stripe: { prices: ["price_dearer"] } }) });
    expect(await accessOf(billhook, "org")).toEqual(PRO);
    const remapped = withProduct("pro", { stripe: {} });
    remapped.products[1] = { ...remapped.products[1], stripe: { prices: ["price_pro"] } };
    await billhook.restart({ config: remapped });
    expect(await accessOf(billhook, "org")).toEqual(STARTER);
  });

  it("applies new identity rules to what is stored", async () => {
    const { billhook, s, cus } = await setUp();
    s.subscribe(cus, "price_pro", { metadata: { userId: "by-subscription" } });
    s.subscribe(s.customer({ metadata: { userId: "by-customer" } }, "customer.created"), "price_starter");
    const referred = s.customer();
    s.subscriptionCheckout(referred, s.subscribe(referred, "price_pro"), { client_reference_id: "cart-7" });
    await billhook.send();
    await billhook.restart({ config: { ...config, identity: { metadataKeys: ["userId"], clientReferenceId: false } } });
    const ids = ["by-subscription", "by-customer", "cart-7", referred.id, cus.id];
    expect(await Promise.all(ids.map((id) => accessOf(billhook, id)))).toEqual([PRO, STARTER, FREE, PRO, FREE]);
  });
});

it.each([1, 2, 3, 4, 5, 6])("a price keeps its product after its lookup key moves on (order %i)", async (seed) => {
  const { billhook, s, cus } = await setUp();
  const sub = s.subscribe(cus, { id: "price_old", lookup_key: "pro" }, owned("org"));
  s.wait();
  s.switchPlan(sub, "price_old", s.now);
  s.subscribe(s.customer(), "price_old", owned("other"));
  await billhook.send(scrambled(s.events, seeded(seed)));
  expect([await accessOf(billhook, "org"), await accessOf(billhook, "other"), await concerns(billhook)]).toEqual([
    PRO,
    PRO,
    [],
  ]);
});
