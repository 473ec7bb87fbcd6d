import { describe, expect, it } from "vitest";
import { at, HOUR, setUpStandIn } from "./support.ts";

const session = (mode: string, price: string, more = {}) => ({
  mode,
  line_items: [{ price, quantity: 2 }],
  success_url: "https://app.example.com/thanks",
  ...more,
});

describe("Checkout", () => {
  it("makes nothing for a declined card, and a paid subscription for a good one", async () => {
    const { api, stripe, charged, told } = setUpStandIn();
    const subscription_data = { metadata: { customerId: "ada" } };
    const { url } = await stripe.checkout.sessions.create(session("subscription", "small", { subscription_data }));
    expect(() => api.completeCheckout(url, { card: "pm_card_chargeDeclined" })).toThrow("declined");
    expect(told(/./)).toEqual([]);
    const { subscription, payment_status } = api.completeCheckout(url);
    expect(await stripe.subscriptions.retrieve(subscription)).toMatchObject({ status: "active", ...subscription_data });
    expect([payment_status, charged()]).toEqual(["paid", [2000]]);
    expect(() => api.completeCheckout(url)).toThrow("no longer open");
  });

  it("expires after a day", async () => {
    const { stripe, goTo, told } = setUpStandIn();
    await stripe.checkout.sessions.create(session("payment", "pack"));
    goTo(at("04-02"));
    expect(told(/./)).toEqual(["checkout.session.expired"]);
  });

  it("refuses an archived price, and one of the other mode", async () => {
    const { stripe } = setUpStandIn();
    await expect(stripe.checkout.sessions.create(session("payment", "small"))).rejects.toThrow("recurring");
    await stripe.prices.update("pack", { active: false });
    await expect(stripe.checkout.sessions.create(session("payment", "pack"))).rejects.toThrow("inactive");
  });

  it("with Managed Payments needs a tax code, unless the session opts out", async () => {
    const { stripe } = setUpStandIn({ managedPayments: true });
    const open = (more = {}) => stripe.checkout.sessions.create(session("payment", "pack", more));
    await expect(open()).rejects.toThrow("tax code");
    expect((await open({ managed_payments: { enabled: false } })).status).toBe("open");
    await stripe.products.update("prod_pack", { tax_code: "txcd_10103001" });
    expect((await open()).managed_payments).toEqual({ enabled: true });
  });
});

describe("an invoice of its own", () => {
  async function draft(amounts: number[], card = "pm_card_visa") {
    const world = setUpStandIn();
    const { stripe } = world;
    const customer = await world.newCustomer(card);
    await stripe.invoiceItems.create({ customer, amount: 7, currency: "usd" });
    const { id } = await stripe.invoices.create({ customer, currency: "usd" });
    for (const amount of amounts) await stripe.invoiceItems.create({ customer, invoice: id, amount });
    return { ...world, id, customer };
  }

  it.each([
    [undefined, []],
    [true, [400]],
  ])("leaves pending items out, and with auto_advance %s is charged %j", async (auto_advance, charges) => {
    const { stripe, goTo, id, customer, charged } = await draft([400]);
    expect((await stripe.invoices.finalizeInvoice(id, { auto_advance })).status).toBe("open");
    await expect(stripe.invoices.finalizeInvoice(id)).rejects.toThrow("already finalized");
    await expect(stripe.invoiceItems.create({ customer, invoice: id, amount: 1 })).rejects.toThrow("draft");
    goTo(at("04-02"));
    expect(charged()).toEqual(charges);
  });

  it("leaves less than can be charged on the customer's balance", async () => {
    const { stripe, id, customer } = await draft([30]);
    expect(await stripe.invoices.finalizeInvoice(id)).toMatchObject({ status: "paid", total: 30, amount_due: 0 });
    expect((await stripe.customers.retrieve(customer)).balance).toBe(30);
  });

  it("carries ten of its lines, and lists them all", async () => {
    const { stripe, id } = await draft(Array(12).fill(100));
    const { lines, total } = await stripe.invoices.retrieve(id);
    expect([lines.data.length, lines.has_more, total]).toEqual([10, true, 1200]);
    expect((await stripe.invoices.listLineItems(id, { limit: 100 })).data).toHaveLength(12);
  });

  async function paid(card = "pm_card_visa") {
    const world = await draft([1000], card);
    const { payments } = await world.stripe.invoices.pay(world.id, { expand: ["payments"] });
    return { ...world, payment_intent: payments.data[0].payment.payment_intent };
  }

  it("is refunded up to what was paid, directly or by a credit note", async () => {
    const { api, stripe, id, payment_intent } = await paid();
    await stripe.refunds.create({ payment_intent, amount: 300 });
    await expect(stripe.refunds.create({ payment_intent, amount: 701 })).rejects.toThrow("greater than");
    await expect(stripe.creditNotes.create({ invoice: id, amount: 700 })).rejects.toThrow("add up to 700");
    await stripe.creditNotes.create({ invoice: id, amount: 700, refund_amount: 700 });
    expect(api.all("charge")).toMatchObject([{ amount_refunded: 1000, refunded: true }]);
    await expect(stripe.refunds.create({ payment_intent })).rejects.toMatchObject({ code: "charge_already_refunded" });
  });

  it.each([
    ["pm_card_pendingRefund", "pending", "succeeded", 1000],
    ["pm_card_refundFail", "succeeded", "failed", 0],
  ])("paid with %s has a refund that is %s and then %s", async (card, first, last, amount_refunded) => {
    const { api, stripe, goTo, payment_intent } = await paid(card);
    const { id, status } = await stripe.refunds.create({ payment_intent });
    goTo(at("04-01") + HOUR);
    expect([status, (await stripe.refunds.retrieve(id)).status]).toEqual([first, last]);
    expect(api.all("charge")).toMatchObject([{ amount_refunded }]);
  });
});
