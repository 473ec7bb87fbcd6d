import { describe, expect, it, vi } from "vitest";
import { MAX_CUSTOMER_ID_LENGTH } from "../../../lib/billing/customers/ownership.ts";
import { credits, MINUTE, owned, read, setUp } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { watchStore } from "../../support/stored.ts";
import { names } from "../operations/support.ts";

/** Follows the list to its end. */
async function listed(billhook, filter = {}, limit = 25) {
  const ids = [];
  for (let cursor: string | undefined; cursor !== null; ) {
    const query = new URLSearchParams({ ...filter, limit: String(limit), ...(cursor && { cursor }) });
    const page = await read(billhook, `/v1/customers?${query}`);
    ids.push(...page.customers.map(({ id }) => id));
    cursor = page.nextCursor;
  }
  return ids;
}

const lookUp = async (billhook, id: string) =>
  (await read(billhook, `/v1/search?${new URLSearchParams({ id })}`)).match;
const save = (billhook, customer) => billhook.api("POST", "/v1/customers", customer);

describe("the list of customers", () => {
  it("matches an email or the start of a name, in any case, and follows a change", async () => {
    const { billhook, s } = await setUp();
    const cus = s.customer({ name: "Zoë Straße", email: "Zoe@Example.com" }, "customer.created");
    s.subscribe(cus, "price_pro", owned("zoe"));
    await billhook.send();
    await save(billhook, { id: "zack", name: "Zack" });
    await save(billhook, { id: "twin", name: "zoe@example.com", email: "zoe@example.com" });
    const found = async (q: string) => (await listed(billhook, { q }, 1)).sort();
    expect(await found(" ZOE@example.COM ")).toEqual(["twin", "zoe"]);
    expect(await found("z")).toEqual(["twin", "zack", "zoe"]);
    expect(await found("ZOE STRASS")).toEqual(["zoe"]);
    expect(await found(cus.id)).toEqual(["zoe"]);
    for (const miss of ["example.com", "oe", " ", "\u0301", "%"]) expect(await found(miss), miss).toEqual([]);

    await save(billhook, { id: "zoe", name: "Acme", email: "app@acme.test" });
    expect([await found("zoë s"), await found("acme"), await found("app@acme.test")]).toEqual([[], ["zoe"], ["zoe"]]);
    expect(await found("zoe@example.com"), "Stripe still has this one").toEqual(["twin", "zoe"]);
  });

  it("filters by plan and status, as each customer stands now", async () => {
    const { billhook, s } = await setUp();
    const subscribe = (id, price, fields = {}) => s.subscribe(s.customer(), price, { ...owned(id), ...fields });
    subscribe("two", "price_pro");
    subscribe("two", "price_pro");
    subscribe("late", "price_starter", { status: "past_due" });
    s.cancel(subscribe("gone", "price_pro"));
    s.cancel(subscribe("back", "price_pro"));
    s.wait();
    s.switchPlan(subscribe("back", "price_pro"), "price_starter");
    const cus = s.customer();
    const invoice = s.invoice(cus, s.subscribe(cus, "price_pro", owned("disputed")));
    s.payByCard(invoice);
    s.dispute(invoice);
    await billhook.send();
    await save(billhook, { id: "free" });
    const found = async (filter) => (await listed(billhook, filter, 2)).sort();
    expect(await found({})).toEqual(["back", "disputed", "free", "gone", "late", "two"]);
    expect(await found({ plan: "pro" })).toEqual(["disputed", "gone", "two"]);
    expect(await found({ plan: "free" })).toEqual(["free"]);
    expect(await found({ status: "active" })).toEqual(["back", "two"]);
    expect(await found({ status: "canceled" })).toEqual(["gone"]);
    expect(await found({ status: "suspended" })).toEqual(["disputed"]);
    expect(await found({ plan: "starter", status: "past_due" })).toEqual(["late"]);
    expect(await found({ q: "late", plan: "pro" })).toEqual([]);
    expect((await read(billhook, "/v1/customers?q=late")).customers).toMatchObject([
      { id: "late", planKey: "starter", status: "past_due" },
    ]);
    for (const query of ["plan=typo", "status=gone", "email=a@b.c"]) {
      expect((await billhook.api("GET", `/v1/customers?${query}`)).status, query).toBe(400);
    }
  });

  it("pages through ids and names of any text, each once", async () => {
    const { billhook } = await setUp();
    const ids = [
      "😀",
      "～",
      "é".repeat(MAX_CUSTOMER_ID_LENGTH),
      "a b",
      "a#b",
      "a",
      ...names(12, "😀"),
      ...names(12, "～"),
    ];
    for (const id of ids) await save(billhook, { id, name: `n${id}`.slice(0, 200) });
    expect((await listed(billhook, {}, 2)).sort()).toEqual(ids.toSorted());
    expect((await listed(billhook, { q: "N" }, 2)).sort()).toEqual(ids.toSorted());
  });

  it("leaves out a Stripe id that stood in for an app id, and whoever is erased", async () => {
    const { billhook, s } = await setUp();
    const stored = watchStore(billhook);
    const cus = s.customer({ name: "Ann", email: "ann@example.com" }, "customer.created");
    s.subscribe(cus, "price_pro");
    await billhook.send();
    expect(await listed(billhook)).toEqual([cus.id]);
    await save(billhook, { id: "ann", stripeCustomerId: cus.id });
    await billhook.settle();
    const filters = [{}, { q: "ann@example.com" }, { q: "an" }, { plan: "pro" }];
    for (const filter of filters) expect(await listed(billhook, filter)).toEqual(["ann"]);
    await billhook.api("POST", "/v1/customers/erasure", { customerId: "ann" });
    for (const filter of filters) expect(await listed(billhook, filter)).toEqual([]);
    expect((await stored()).filter(({ pk }) => pk.startsWith("search#email"))).toEqual([]);
  });

  it("finds the rare one among many without reading the rest", async () => {
    const { billhook, s, app } = await setUp();
    await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
    for (const id of names(200)) s.subscribe(s.customer(), "price_pro", owned(id));
    s.subscribe(s.customer(), "price_starter", { ...owned("rare"), status: "unpaid" });
    await billhook.send(s.take(), { atOnce: true });
    await save(billhook, { id: "rare", name: "Rare", email: "rare@example.com" });
    await billhook.settle();
    const spies = ["get", "query", "queryIndex"].map((method) => vi.spyOn(billhook.system.context.store, method));
    for (const filter of [{ plan: "starter" }, { status: "unpaid" }, { q: "RA" }, { q: "rare@example.com" }]) {
      for (const spy of spies) spy.mockClear();
      expect(await listed(billhook, filter)).toEqual(["rare"]);
      const rows = spies.flatMap(({ mock }) => mock.settledResults.flatMap(({ value }) => value));
      expect(rows.length, JSON.stringify(filter)).toBeLessThan(25);
    }
  });

  it("writes nothing for an event that changes nothing searchable", async () => {
    const { billhook, s, cus } = await setUp();
    const sub = s.subscribe(cus, "price_pro", owned("org"));
    await billhook.send();
    const stored = watchStore(billhook);
    s.wait();
    s.update(sub, { cancel_at_period_end: true });
    s.pay(s.invoice(cus, sub));
    await billhook.send();
    await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "org", amount: 1 });
    expect((await stored()).filter(({ pk }) => pk.startsWith("search#"))).toEqual([]);
  });
});

describe("a search by id", () => {
  it("leads from every id that is shown or stored to its customer", async () => {
    const { billhook, app, s, cus } = await setUp();
    const sub = s.subscribe(cus, "price_pro", owned("org"));
    s.subscriptionCheckout(cus, sub, owned("org"));
    const invoice = s.invoice(cus, sub);
    s.payByCard(invoice);
    s.refund(invoice, 100);
    const pack = s.checkout(null, credits("org"));
    s.dispute(pack);
    s.fraudWarning(pack);
    const stripeEvents = s.take();
    await billhook.send(stripeEvents);
    await billhook.advance(MINUTE);
    const { deliveries } = await read(billhook, "/v1/deliveries?limit=100");
    const shown = JSON.stringify([
      app.events(),
      deliveries,
      stripeEvents.map(({ id, data }) => [id, data.object.id, data.object.payment_intent]),
    ]);
    const prefixes = "cs cus dlv dp dsp evt in inv issfr pi pur re sub".split(" ");
    const ids = new Set(shown.match(new RegExp(`(?<=")(${prefixes.join("|")})_\\w{20,}`, "g")));
    expect(new Set([...ids].map((id) => id.split("_")[0]))).toEqual(new Set(prefixes));
    for (const id of ids) expect(await lookUp(billhook, id), id).toMatchObject({ customerId: "org" });
    expect(await lookUp(billhook, app.id)).toEqual({ kind: "receiver", id: app.id, customerId: null });
  });

  it("finds a domain event that no receiver took, and a customer who has only spent", async () => {
    const { billhook, app, s, cus } = await setUp();
    await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
    s.subscribe(cus, "price_pro", owned("org"));
    await billhook.send();
    const [entry] = (await read(billhook, "/v1/customers/timeline?customerId=org")).events;
    expect(await lookUp(billhook, entry.domainEvents[0].id)).toEqual({
      kind: "event",
      id: entry.id,
      customerId: "org",
    });
    await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "visitor", amount: 1 });
    expect(await lookUp(billhook, "visitor")).toMatchObject({ kind: "customer" });
  });

  it("finds notices, contracts and entries of the audit log", async () => {
    const { billhook, app, s, cus } = await setUp({ config: { ...config, notices: {} } });
    const sub = s.subscribe(cus, "price_pro", owned("org"));
    s.pay(s.invoice(cus, sub));
    s.wait();
    s.cancel(sub);
    await billhook.send();
    const { contract } = (await billhook.api("PUT", "/v1/contracts/org", {})).body;
    const notices = app.events().flatMap(({ data }) => data.notice ?? []);
    expect(notices.map(({ kind }) => kind)).toEqual(["receipt", "cancellation"]);
    const [change] = (await read(billhook, "/v1/audit")).logs;
    for (const { id } of [...notices, contract, change])
      expect(await lookUp(billhook, id), id).toMatchObject({ customerId: "org" });
  });

  it("gives null for a miss", async () => {
    const { billhook } = await setUp();
    const hex = "0".repeat(24);
    for (const id of ["nobody", "a@b.c", "pi_1", `evt_${hex}`, `dlv_${hex}_${hex}`, `inv_${hex}`, "x".repeat(300)]) {
      expect(await lookUp(billhook, id), id).toBeNull();
    }
  });
});
