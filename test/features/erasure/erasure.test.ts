import { describe, expect, it, vi } from "vitest";
import { putTask } from "../../../lib/engine/ledger.ts";
import { eraseCustomer } from "../../../lib/features/erasure/erase.ts";
import { erasureProgress } from "../../../lib/features/erasure/progress.ts";
import { accessOf, credits, MINUTE, owned, PRO, read, setUp } from "../../support/billhook.ts";
import { watchStore } from "../../support/stored.ts";
import { names } from "../operations/support.ts";

const PERSON = { name: "Private Name", email: "private@example.com" };
const PERSONAL = /private|invoice\.stripe\.com\/i\/acct_1\/erased/i;

async function erasedCustomer({ answer = () => 200 } = {}) {
  const { billhook, app, s, cus: neighbour } = await setUp();
  const stored = watchStore(billhook);
  const other = await billhook.receiver({ answer });
  const cus = s.customer(PERSON, "customer.created");
  const sub = s.subscribe(cus, "price_pro", { metadata: { note: "private note" } });
  const invoice = s.invoice(cus, sub, { hosted_invoice_url: "https://invoice.stripe.com/i/acct_1/erased" });
  s.subscriptionCheckout(cus, sub, { client_reference_id: "org" });
  const guest = s.checkout(null, { ...credits("org"), customer_details: PERSON });
  s.dispute(guest, { status: "warning_closed", evidence: { customer_name: PERSON.name } });
  s.emit("payment_method.attached", {
    id: "pm_1",
    object: "payment_method",
    customer: cus.id,
    billing_details: PERSON,
  });
  s.emit("customer.subscription.updated", {
    id: "sub_bad",
    object: "subscription",
    customer: cus.id,
    description: "private",
  });
  s.update(sub, { description: `private ${"x".repeat(200_000)}` });
  s.subscribe(neighbour, "price_starter", owned("neighbour", { note: "kept note" }));
  await billhook.send();
  await billhook.api("POST", "/v1/customers", { id: "org", name: "Private Org", metadata: { phone: "private" } });
  const grant = { customerId: "org", idempotencyKey: "1", key: "sso", reason: "private reason" };
  const contract = { notes: "private", billingContactEmail: PERSON.email };
  for (const answer of [
    await billhook.api("POST", "/v1/grants", grant),
    await billhook.api("PUT", "/v1/contracts/org", contract),
  ]) {
    expect(answer.status).toBe(200);
  }
  await billhook.advance(20 * MINUTE);
  const holdingPersonalData = async () =>
    (await stored()).filter((item) => PERSONAL.test(JSON.stringify(item))).map(({ pk, sk }) => `${pk} ${sk}`);
  expect((await holdingPersonalData()).length).toBeGreaterThan(15);

  await eraseCustomer(billhook.system.context, "org");
  await billhook.settle();
  return { billhook, app, other, s, cus, sub, invoice, stored, holdingPersonalData };
}

describe("erasing a customer", () => {
  it("leaves no personal data in any item, and keeps ids, amounts and access", async () => {
    const { billhook, app, stored, holdingPersonalData } = await erasedCustomer();
    expect(await erasureProgress(billhook.system.context.store, "org")).toMatchObject({ finished: true });
    expect(await holdingPersonalData()).toEqual([]);
    expect(await accessOf(billhook, "org")).toEqual({ ...PRO, calls: 11_000 });
    expect((await read(billhook, "/v1/invoices?customerId=org")).invoices).toMatchObject([
      { amountDue: 2900, hostedInvoiceUrl: null },
    ]);
    expect(app.events().findLast(({ data }) => data.customer?.id === "org").data.customer).toMatchObject({
      name: null,
      email: null,
      metadata: "{}",
    });
    expect(JSON.stringify(await stored())).toContain("kept note");
  });

  it("scrubs failed deliveries, whose replay then carries the same id without the data", async () => {
    let status = 500;
    const { billhook, other, holdingPersonalData } = await erasedCustomer({ answer: () => status });
    expect(await holdingPersonalData()).toEqual([]);
    const before = other.deliveries.splice(0).filter(({ body }) => PERSONAL.test(body));
    status = 200;
    await billhook.system.context.store.write([
      putTask({ kind: "replayDeliveries", receiverId: other.id }, billhook.clock.now()),
    ]);
    await billhook.settle();
    expect(other.events().map(({ id }) => id)).toEqual(expect.arrayContaining(before.map(({ event }) => event.id)));
    expect(other.deliveries.filter(({ body }) => PERSONAL.test(body))).toEqual([]);
  });

  it("is not undone by later events, imports or API calls", async () => {
    const { billhook, app, s, cus, sub, invoice, holdingPersonalData } = await erasedCustomer();
    const seen = app.deliveries.length;
    s.wait();
    s.change("customer.updated", cus, { phone: "private" });
    s.update(sub, { status: "past_due" });
    s.pay(invoice);
    s.invoice(cus, sub);
    s.refund(s.checkout(cus, credits("org")), 100);
    s.emit("payment_method.attached", {
      id: "pm_2",
      object: "payment_method",
      customer: cus.id,
      billing_details: PERSON,
    });
    await billhook.send();
    const task = { kind: "import", objectType: "customer", object: cus, readAt: s.now + 5, isBackfill: false } as const;
    await billhook.system.context.store.write([putTask(task, billhook.clock.now())]);
    await billhook.api("POST", "/v1/context", { customer: { id: "org", ...PERSON } });
    await billhook.settle();
    expect(await holdingPersonalData()).toEqual([]);
    expect(app.deliveries.slice(seen).filter(({ body }) => PERSONAL.test(body))).toEqual([]);
    expect((await read(billhook, "/v1/subscriptions?customerId=org")).subscriptions[0].status).toBe("past_due");
  });

  it("reaches what is only later found to be theirs", async () => {
    const { billhook, s, holdingPersonalData } = await erasedCustomer();
    await billhook.advance(30 * MINUTE);
    const second = s.customer(PERSON, "customer.created");
    const sub = s.subscribe(second, "price_starter");
    s.invoice(second, sub);
    s.subscriptionCheckout(second, sub, owned("org"));
    await billhook.send();
    await billhook.advance(11 * MINUTE);
    expect(await holdingPersonalData()).toEqual([]);
  });

  it("reaches one who has only a grant or a contract", async () => {
    const { billhook } = await setUp();
    const stored = watchStore(billhook);
    await billhook.api("POST", "/v1/grants", { customerId: "a", idempotencyKey: "1", key: "sso", reason: "private" });
    await billhook.api("PUT", "/v1/contracts/b", { status: "draft", notes: "private" });
    for (const id of ["a", "b"]) await eraseCustomer(billhook.system.context, id);
    await billhook.settle();
    expect(JSON.stringify(await stored())).not.toMatch(PERSONAL);
  });

  it("refuses a customer that does not exist", async () => {
    const { billhook } = await setUp();
    await expect(eraseCustomer(billhook.system.context, "typo")).rejects.toThrow("no such customer");
  });
});

describe("many erasures", () => {
  async function withCustomers(count: number) {
    const { billhook, app, s } = await setUp();
    const stored = watchStore(billhook);
    await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
    for (const id of names(count)) s.customer({ ...PERSON, ...owned(id) }, "customer.created");
    for (const id of names(1500, "prod")) s.emit("product.updated", { id, object: "product" });
    await billhook.send(s.take(), { atOnce: true });
    await billhook.advance(30 * MINUTE);
    return { billhook, stored, context: billhook.system.context };
  }

  it("share one pass over the ledger", async () => {
    const { billhook, stored, context } = await withCustomers(100);
    const reads = vi.spyOn(context.store, "get");
    await Promise.all(names(100).map((id) => eraseCustomer(context, id)));
    await billhook.advance(11 * MINUTE);
    const entriesRead = reads.mock.calls
      .flatMap(([keys]) => keys)
      .filter(({ pk, sk }) => pk.startsWith("entry#evt") && sk === "entry");
    expect(entriesRead.length).toBeLessThan(2.2 * 1600);
    for (const id of names(100)) expect(await erasureProgress(context.store, id)).toMatchObject({ finished: true });
    expect(JSON.stringify(await stored())).not.toMatch(PERSONAL);
  });

  it("reach, for one that joins midway, what the pass had already been through", async () => {
    const { billhook, stored, context } = await withCustomers(12);
    const write = context.store.write.bind(context.store);
    const later = names(12).slice(1);
    context.store.write = async (writes) => {
      await write(writes);
      const hasStepped = writes.some(({ item }) => item?.pk === "erasurePass#ledger" && item.data.position.after);
      if (hasStepped && later.length) await eraseCustomer(context, later.pop());
    };
    await eraseCustomer(context, "org_0");
    await billhook.settle();
    expect(later).toEqual([]);
    for (const id of names(12)) expect(await erasureProgress(context.store, id)).toMatchObject({ finished: true });
    expect(JSON.stringify(await stored())).not.toMatch(PERSONAL);
  });
});

describe("when one customer has paid for another", () => {
  async function agencyAndClient() {
    const { billhook, s } = await setUp();
    const stored = watchStore(billhook);
    const agency = { name: "Agency Name", email: "agency@example.com" };
    const payer = s.customer({ ...agency, ...owned("agency") }, "customer.created");
    s.customer({ name: "Client Name", email: "client@example.com", ...owned("client") }, "customer.created");
    s.checkout(payer, {
      ...owned("client", { productKey: "credits-1000", note: "client note" }),
      customer_details: agency,
    });
    const sub = s.subscribe(payer, "price_pro", owned("client", { note: "client note" }));
    s.subscriptionCheckout(payer, sub, { ...owned("client", { cart: "client cart" }), customer_details: agency });
    const billed = { customer_name: agency.name, customer_email: agency.email, metadata: { po: "client order" } };
    s.pay(s.invoice(payer, sub, billed));
    s.wait();
    s.update(sub, { cancel_at_period_end: true });
    await billhook.send();
    /** Gives the items that still hold their details. */
    async function erase(customerId: string) {
      await eraseCustomer(billhook.system.context, customerId);
      await billhook.advance(11 * MINUTE);
      const details = new RegExp(`${customerId}[ @]\\w`, "i");
      return (await stored())
        .filter(({ data }) => details.test(JSON.stringify(data)))
        .map(({ pk, sk }) => `${pk} ${sk}`);
    }
    const report = (id: string) => read(billhook, `/v1/customers/report?customerId=${id}`);
    return { erase, report };
  }

  it("erasing the one who was paid for leaves the payer's details", async () => {
    const { erase, report } = await agencyAndClient();
    expect(await erase("client")).toEqual([]);
    expect(await report("agency")).toMatchObject({ erased: false, customer: { email: "agency@example.com" } });
  });

  it("erasing the payer takes their details out of what they paid for, and leaves the other's", async () => {
    const { erase, report } = await agencyAndClient();
    expect(await erase("agency")).toEqual([]);
    expect(await report("client")).toMatchObject({
      erased: false,
      customer: { email: "client@example.com" },
      purchases: [{ metadata: { note: "client note" } }],
      subscriptions: [{ metadata: { note: "client note" }, checkoutMetadata: { cart: "client cart" } }],
      invoices: [{ metadata: { po: "client order" } }],
    });
  });
});
