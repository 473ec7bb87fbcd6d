import { describe, expect, test } from "vitest";
import { setUpApi } from "../../api/support.ts";
import { accessOf, credits, FREE, labels, owned, PRO } from "../../support/billhook.ts";

describe("customers", () => {
  test("an update keeps the fields that it leaves out", async () => {
    const { post } = await setUpApi();
    await post("customers", { id: "acme", name: "Acme", email: "a@example.com", metadata: { tier: 1 } });
    const { body } = await post("customers", { id: "acme", name: null });
    expect(body).toMatchObject({ name: null, email: "a@example.com", metadata: { tier: 1 } });
  });

  test("linking moves what a Stripe customer has paid for, before the call returns", async () => {
    const { billhook, s, cus, post } = await setUpApi();
    s.subscribe(cus, "price_pro");
    await billhook.send();

    await post("customers", { id: "acme", stripeCustomerId: cus.id });
    expect([await accessOf(billhook, "acme"), await accessOf(billhook, cus.id)]).toEqual([PRO, FREE]);

    expect((await post("customers", { stripeCustomerId: cus.id })).body.id).toBe("acme");
    await post("customers", { id: "other", stripeCustomerId: cus.id });
    expect([await accessOf(billhook, "acme"), await accessOf(billhook, "other")]).toEqual([FREE, PRO]);
  });

  test("a context that links answers with the access, and a larger history follows", async () => {
    const { billhook, s, cus, post } = await setUpApi();
    s.subscribe(cus, "price_pro");
    for (let n = 0; n < 20; n++) s.checkout(cus, { metadata: { productKey: "credits-1000" } });
    await billhook.send();

    const customer = { id: "acme", stripeCustomerId: cus.id };
    const { body } = await post("context", { customer, features: ["sso"], usage: ["api-calls"] });
    expect(body.features).toEqual({ sso: true });
    expect(body.usage["api-calls"].balance).toBeGreaterThanOrEqual(13_000);
    await billhook.settle();
    expect([await accessOf(billhook, "acme"), await accessOf(billhook, cus.id)]).toEqual([
      { ...PRO, calls: 30_000 },
      FREE,
    ]);
  });
});

describe("context", () => {
  test("it agrees with the single reads", async () => {
    const { billhook, s, cus, post, get, consume } = await setUpApi();
    s.subscribe(cus, "price_pro", owned("acme"));
    await billhook.send();
    await consume(7);
    const features = ["sso", "exports", "seats", "api-calls"];
    const asked = { customer: { id: "acme" }, features, usage: ["api-calls"], limits: ["seats"] };

    expect((await post("context", asked)).body).toEqual({
      customerId: "acme",
      customer: expect.objectContaining({ id: "acme", stripeCustomerId: cus.id }),
      features: { sso: true, exports: false, seats: true, "api-calls": true },
      usage: { "api-calls": await get("usage/api-calls/balance") },
      limits: { seats: await get("entitlements/seats/limit") },
      plans: (await get("plans")).plans,
      subscription: (await get("subscriptions")).subscriptions[0],
    });
    const { body } = await post("context", { ...asked, includePlans: false, includeSubscription: false });
    expect([body.plans, body.subscription]).toEqual([[], null]);
  });

  test("it saves details once, and nothing for a bare id or a refused request", async () => {
    const { billhook, app, post } = await setUpApi();
    await post("context", { customer: { id: "stranger" } });
    expect((await post("context", { customer: { id: "a", name: "A" }, features: ["typo"] })).status).toBe(404);
    for (let n = 0; n < 3; n++) await post("context", { customer: { id: "acme", name: "Acme", metadata: { a: 1 } } });
    await billhook.settle();
    expect(app.events()).toMatchObject([{ data: { customer: { id: "acme", name: "Acme" } } }]);
  });
});

describe("limits", () => {
  test("plans, seats, purchases and the app's own setting add up", async () => {
    const { billhook, app, s, cus, post, get } = await setUpApi();
    s.subscribe(cus, ["price_pro", { id: "price_seat", product: "prod_seat", quantity: 4 }], owned("acme"));
    s.checkout(cus, { ...owned("acme", { productKey: "lifetime" }), amount_subtotal: 19_900, amount_total: 19_900 });
    await billhook.send();
    await post("entitlements/seats/limit/settings", { customerId: "acme", purchased: 3 });
    await billhook.settle();

    expect(await get("entitlements/seats/limit")).toMatchObject({ limit: 22, included: 19, purchased: 3 });
    expect(labels(app.events()).at(-1)).toBe("entitlements.updated(access.changed)");
  });
});

describe("lists", () => {
  async function walk(get, name, limit) {
    const rows = [];
    for (let cursor = ""; ; ) {
      const page = await get(`${name}?limit=${limit}${cursor}`);
      rows.push(...page[name]);
      if (!page.nextCursor) return rows;
      expect(page[name]).toHaveLength(limit);
      cursor = `&cursor=${page.nextCursor}`;
    }
  }

  test("every page size gives each row once, newest first, with those that grant leading", async () => {
    const { billhook, s, cus, get } = await setUpApi();
    const made = ["active", "canceled", "past_due", "incomplete", "trialing", "canceled"].map((status) => {
      s.wait();
      const subscription = s.subscribe(cus, "price_pro", { ...owned("acme"), status });
      return [subscription.id, s.checkout(cus, credits("acme")).id, s.invoice(cus, subscription).id];
    });
    s.checkout(s.customer(), credits("acme2"));
    await billhook.send();

    const lists = [
      ["subscriptions", "stripeSubscriptionId", [4, 2, 0, 5, 3, 1].map((n) => made[n][0])],
      ["purchases", "stripeCheckoutSessionId", made.map((ids) => ids[1]).reverse()],
      ["invoices", "stripeInvoiceId", made.map((ids) => ids[2]).reverse()],
    ];
    for (const [name, field, ids] of lists) {
      for (const limit of [1, 2, 3, 4, 6, 7]) {
        expect((await walk(get, name, limit)).map((row) => row[field])).toEqual(ids);
      }
    }
    const { nextCursor } = await get("purchases?limit=1");
    for (const other of ["invoices", "subscriptions", "usage/api-calls/periods"]) {
      await expect(get(`${other}?cursor=${nextCursor}`)).rejects.toThrow("earlier page of this list");
    }
  });
});

test("a receiver is the same by URL, or by key on the same host", async () => {
  const { billhook, post } = await setUpApi();
  const register = async (url, registrationKey?) => {
    const { id, signingSecret } = (await post("webhook-endpoints/register", { url, registrationKey })).body;
    return [id, signingSecret];
  };
  const first = await register(`${billhook.url}/a`, "app");
  expect(await register(`${billhook.url}/a`, "app")).toEqual(first);
  expect(await register(`${billhook.url}/moved`, "app")).toEqual(first);
  const elsewhere = await register(billhook.url.replace("127.0.0.1", "localhost"), "app");
  expect(new Set([...first, ...elsewhere]).size).toBe(4);
});
