import { expect, test, vi } from "vitest";
import { anonymousMetadata } from "../../../lib/billing/audit/anonymous.ts";
import { ConflictError, UnavailableError } from "../../../lib/engine/store/errors.ts";
import { getOne } from "../../../lib/engine/store/reading.ts";
import { keyOfWrite } from "../../../lib/engine/store/store.ts";
import { auditedStore } from "../../../lib/features/audit/audited-store.ts";
import { auditWrites, newAuditId } from "../../../lib/features/audit/entries.ts";
import { createGuapocadoClient } from "../../../lib/sdk/client/client.ts";
import { setUpApi } from "../../api/support.ts";
import { read } from "../../support/billhook.ts";
import { openShop, subscribed } from "../selling/shop.ts";

async function setUpAudit() {
  const system = await setUpApi();
  const { url, serverKey } = system.billhook;
  const { audit } = createGuapocadoClient({ apiUrl: url, apiKey: serverKey });
  const { store } = system.billhook.system.context;
  const actions = async (filter = {}) => (await audit.list(filter)).logs.map(({ action }) => action);
  return { ...system, audit, store, actions };
}

test("an entry says who changed what, and holds no secret", async () => {
  const { billhook, post, audit } = await setUpAudit();
  const { id, key } = (await post("keys", { kind: "server", name: "deploys" })).body;
  const response = await fetch(`${billhook.url}/v1/keys`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ kind: "read", name: "finance" }),
  });
  const created = await response.json();
  expect(await audit.list({ actorId: id })).toEqual({
    hasMore: false,
    logs: [
      {
        id: expect.stringMatching(/^aud_/),
        action: "key.create",
        actorType: "api_key",
        actorId: id,
        actorLabel: "deploys",
        keyType: "server",
        mode: "test",
        resourceType: "key",
        resourceId: created.id,
        customerId: null,
        requestId: response.headers.get("x-request-id"),
        outcome: "succeeded",
        metadata: { kind: "read", name: "finance" },
        createdAt: new Date(billhook.clock.now()).toISOString(),
      },
    ],
  });
  await post("stripe/connection", { signingSecrets: ["whsec_hidden"] });
  const all = await audit.list();
  expect(all.logs).toHaveLength(3);
  expect(JSON.stringify(all)).not.toMatch(/whsec_|_guap_/);
});

test("reads, spends, refusals and calls that change nothing leave no entry", async () => {
  const { billhook, post, consume, meter, get, actions } = await setUpAudit();
  await get("plans");
  await consume(5, "once");
  await meter("refund", { amount: 1 });
  await post("context", { customer: { id: "acme" } });
  await post("tokens", { customerId: "acme" });
  await post("keys", { kind: "root", name: "x" });
  await billhook.api("DELETE", "/v1/keys/key_none");
  expect(await actions()).toEqual([]);
  for (let times = 0; times < 2; times++) await post("context", { customer: { id: "acme", name: "Acme" } });
  expect(await actions({ customerId: "acme" })).toEqual(["customer.update"]);
});

test("whichever write the process dies at, a change and its entry are both there or both absent", async () => {
  const { post, store, actions, billhook } = await setUpAudit();
  const write = store.write.bind(store);
  for (const [landing, expected] of [
    [0, 0],
    [1, 1],
  ]) {
    let writes = 0;
    const dying = vi.spyOn(store, "write").mockImplementation(async (each) => {
      if (writes++ < landing) await write(each);
      throw new Error("killed");
    });
    await post("keys", { kind: "read", name: "new" });
    dying.mockRestore();
    const { keys } = (await billhook.api("GET", "/v1/keys")).body;
    expect([keys.filter(({ name }) => name === "new").length, (await actions()).length]).toEqual([expected, expected]);
  }
});

test("a write whose answer was lost leaves one entry", async () => {
  const { post, store, audit } = await setUpAudit();
  const write = store.write.bind(store);
  vi.spyOn(store, "write").mockImplementationOnce(async (each) => {
    await write(each);
    throw new UnavailableError("timed out");
  });
  const { id } = (await post("keys", { kind: "read", name: "new" })).body;
  expect((await audit.list()).logs).toMatchObject([{ resourceId: id, outcome: "succeeded" }]);
});

test("the entry goes ahead of a write that it cannot share a transaction with", async () => {
  const put = (sk) => ({ op: "put", item: { pk: "test", sk: `${sk}`, version: 1, data: 1 } });
  const { store } = await setUpAudit();
  const foundAhead = [];
  const storeFor = (first) =>
    auditedStore(store, {
      writes: async () => [put("entry")],
      writeAhead: async () => void foundAhead.push(await getOne(store, { pk: "test", sk: first })),
    });
  const [full, met] = [storeFor("0"), storeFor("lone")];
  await full.store.write(Array.from({ length: 100 }, (_, n) => put(n)));
  vi.spyOn(store, "write").mockRejectedValueOnce(new ConflictError("two transactions met"));
  await met.store.write([put("lone")]);
  expect([foundAhead, full.hasChanged, met.hasChanged]).toEqual([[undefined, undefined], true, true]);
});

test("of a call's simultaneous writes, none lands without the entry", async () => {
  const { post, store, actions } = await setUpAudit();
  const write = store.write.bind(store);
  let others = 0;
  const dying = vi.spyOn(store, "write").mockImplementation(async (each) => {
    if (each.some((one) => keyOfWrite(one).pk.startsWith("audit"))) throw new Error("killed");
    others++;
    await write(each);
  });
  const balances = ["a", "b", "c"].map((customerId) => ({ customerId, key: "api-calls", credits: 5 }));
  await post("opening-balances", { balances });
  dying.mockRestore();
  expect([others, await actions()]).toEqual([0, []]);
});

test("a change in Stripe or in a secret has its entry, though the process dies right after it", async () => {
  const { billhook, stripe } = await subscribed("pro");
  const { store, secrets } = billhook.system.context;
  const die = () => void vi.spyOn(store, "write").mockRejectedValue(new Error("killed"));
  stripe.after = ({ method }) => method === "DELETE" && die();
  const call = (path: string, body: object) =>
    fetch(billhook.url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${billhook.serverKey}` },
      body: JSON.stringify(body),
    });
  await call("/v1/subscriptions/cancel", { customerId: "ada", when: "now" });
  vi.restoreAllMocks();
  vi.spyOn(secrets, "storeStripeSecrets").mockImplementation(async () => die());
  await call("/v1/stripe/connection", { apiKey: "rk_test_another" });
  vi.restoreAllMocks();
  expect((await read(billhook, "/v1/audit")).logs).toMatchObject([
    { action: "stripe_connection.update", outcome: "unknown" },
    { action: "subscription.cancel", outcome: "unknown", customerId: "ada" },
    { action: "checkout.create", outcome: "succeeded" },
  ]);
});

test("every mix of filters pages through exactly its entries, and one filter reads only what it gives", async () => {
  const { store, audit, billhook } = await setUpAudit();
  const entries = Array.from({ length: 1300 }, (_, n) => ({
    id: newAuditId(billhook.clock.now()),
    action: n % 100 ? "grant.create" : n % 200 ? "grant.revoke" : "key.create",
    resourceType: n % 200 ? "grant" : "key",
    resourceId: `thing#${n % 50}`,
    customerId: n % 3 ? null : "acme",
    actorId: n === 1 ? "key_rare" : `key_${n % 2}`,
  })).reverse();
  await Promise.all(entries.map((entry) => store.write(auditWrites(entry))));
  const filters = [
    {},
    { action: "grant.revoke" },
    { resourceType: "key" },
    { resourceId: "thing#0", customerId: "acme" },
    { action: "grant.create", actorId: "key_rare" },
    { action: "key.create", resourceType: "grant" },
    { action: "grant" },
  ];
  for (const filter of filters) {
    const found = [];
    let cursor: string | undefined;
    do {
      const page = await audit.list({ ...filter, cursor, limit: 100 });
      expect(page.hasMore).toBe(page.nextCursor !== undefined);
      found.push(...page.logs);
      cursor = page.nextCursor;
    } while (cursor);
    const wanted = entries.filter((entry) => Object.entries(filter).every(([name, value]) => entry[name] === value));
    expect(found, JSON.stringify(filter)).toEqual(wanted);
  }
  const queries = vi.spyOn(store, "query");
  await audit.list({ actorId: "key_rare" });
  expect((await Promise.all(queries.mock.results.map(({ value }) => value))).flat()).toHaveLength(1);
  await expect(audit.list({ cursor: "c_YWJj" })).rejects.toThrow("nextCursor");
});

test("erasure takes the customer's text out of the log, and none is added later", async () => {
  const { billhook, post, audit } = await setUpAudit();
  const details = { name: "Ada Lovelace", email: "ada@example.com", metadata: { phone: "555-0100" } };
  const { id } = (await post("customers", details)).body;
  await post("context", { customer: { id, name: "Ada King" } });
  await post("customers", { id: "other", name: "Grace" });
  const log = async () => JSON.stringify((await audit.list()).logs);
  expect(await log()).toMatch(/Ada King.*Ada Lovelace/);
  await post("customers/erasure", { customerId: id });
  await billhook.advance(60_000);
  await post("customers", { id, ...details, name: "Ada Byron" });
  expect(await log()).not.toMatch(/Ada|example|555-0100/);
  expect(await log()).toContain("Grace");
  expect((await audit.list({ customerId: id })).logs.length).toBeGreaterThanOrEqual(3);
});

test("erasure finds the text that any route was given about the customer", async () => {
  const { billhook, buy, post } = await openShop();
  const session = await buy("pack", { metadata: { note: "Lovelace 1" } });
  const [purchase] = (await read(billhook, "/v1/purchases?customerId=ada")).purchases;
  const grantOf = { key: "sso", idempotencyKey: "Lovelace", reason: "Lovelace 2" };
  const { grant } = (await post("/v1/grants", grantOf)).body;
  await post("/v1/grants", grantOf);
  await billhook.api("DELETE", `/v1/grants/${grant.id}?reason=Lovelace+3`);
  await billhook.api("PUT", "/v1/contracts/ada", { notes: "Lovelace 4", billingContactEmail: "Lovelace@example.com" });
  await billhook.api("POST", `/v1/purchases/${purchase.id}/refunds`, { idempotencyKey: "k", reason: "Lovelace 5" });
  await post("/v1/ownership", { stripeId: session.id, reason: "Lovelace 6" });
  await post("/v1/ownership", { stripeId: session.id, customerId: null, reason: "Lovelace 7" });
  const logs = async () => (await read(billhook, "/v1/audit")).logs.reverse();
  expect((await logs()).map(({ action, metadata }) => [action, metadata.reason ?? metadata.notes])).toEqual([
    ["checkout.create", undefined],
    ["grant.create", "Lovelace 2"],
    ["grant.revoke", "Lovelace 3"],
    ["contract.set", "Lovelace 4"],
    ["purchase.refund", "Lovelace 5"],
    ["ownership.assign", "Lovelace 6"],
    ["ownership.assign", undefined],
  ]);
  await post("/v1/customers/erasure");
  await billhook.advance(60_000);
  expect(JSON.stringify(await logs())).not.toContain("Lovelace");
});

test("ids, keys, times and amounts outlast an erasure", () => {
  const kept = { customerId: "a", key: "calls", amount: 5, expiresAt: "2030-01-01T00:00:00Z", overageEnabled: true };
  const personal = { reason: "Ada rang", idempotencyKey: "ada@example.com", notes: "x", metadata: { userId: "ada" } };
  expect(anonymousMetadata({ ...kept, ...personal })).toEqual(kept);
});

test("a move names whom it took from, and a refund is filed under billhook's id", async () => {
  const { billhook, post, id } = await subscribed("pro");
  const logs = async (filter: string) => (await read(billhook, `/v1/audit?${filter}`)).logs;
  await post("/v1/ownership", { stripeId: id, customerId: "bob" });
  await post("/v1/ownership", { stripeId: id, customerId: null });
  expect(await logs("customerId=bob")).toMatchObject([
    { metadata: { customerId: null, previousCustomerId: "bob" } },
    { metadata: { customerId: "bob", previousCustomerId: "ada" } },
  ]);
  const { body } = await billhook.api("POST", `/v1/subscriptions/${id}/refunds`, { idempotencyKey: "first" });
  expect(await logs(`resourceId=${body.refund.subscriptionId}`)).toMatchObject([{ action: "subscription.refund" }]);
});
