// Purchases by PaymentIntent and by invoice, and credit notes, whose events never came.
import { describe, expect, it } from "vitest";
import { accessOf, DAY, FREE, labels, owned, read } from "../../support/billhook.ts";
import { concernsOf, setUpStripe } from "./support.ts";

async function withLostEvents(productKey: string, amount: number) {
  const world = await setUpStripe();
  const { billhook, stripe, s, pass } = world;
  await pass(1000);
  const client = stripe.client();
  const card = { payment_method: "pm_card_visa" };
  const { id: price } = stripe.price("price_pack", { unit_amount: amount, recurring: null, lookup_key: productKey });
  const named = (customerId: string) => owned(customerId, { productKey });

  await client.paymentIntents.create({ amount, currency: "usd", ...card, confirm: true, ...named("by-intent") });
  await client.paymentIntents.create({ amount, currency: "usd", ...named("unpaid") });
  await client.paymentIntents.create({ amount, currency: "usd", ...card, confirm: true, ...owned("other") });
  const paying = { payment_intent_data: named("by-session"), success_url: "https://app.example.com/" };
  const session = { mode: "payment", line_items: [{ price, quantity: 1 }], ...paying, ...named("by-session") };
  stripe.completeCheckout((await client.checkout.sessions.create(session)).id);
  for (const customerId of ["by-invoice", "credited"]) {
    const invoice_settings = { default_payment_method: card.payment_method };
    const { id: customer } = await client.customers.create({ ...card, invoice_settings, ...owned(customerId) });
    const { id: invoice } = await client.invoices.create({ customer });
    await client.invoiceItems.create({ customer, invoice, pricing: { price } });
    await client.invoices.pay(invoice);
    if (customerId === "credited") await client.creditNotes.create({ invoice, amount, credit_amount: amount });
  }
  for (const { id } of s.take()) stripe.unlisted.add(id);

  async function each(field: string) {
    const ids = ["by-intent", "by-session", "by-invoice", "credited", "unpaid", "other"];
    return Promise.all(ids.map(async (id) => (await accessOf(billhook, id))[field]));
  }
  return { ...world, each };
}

describe.each(["reconcile", "backfill"])("%s", (command) => {
  it("finds each purchase once, whatever tells of it, and what a credit note took back", async () => {
    const { billhook, cli, each } = await withLostEvents("lifetime", 19_900);
    expect((await cli(command)).code).toBe(0);
    expect(await each("seats")).toEqual([6, 6, 6, 1, 1, 1]);
    expect((await read(billhook, "/v1/purchases?customerId=by-session")).purchases).toHaveLength(1);
    expect(await concernsOf(billhook)).toEqual([]);
    expect((await cli(command, "--json")).json()).toMatchObject({ applied: 0, findings: [] });
  });

  it("grants their credits only if they were billhook's to grant", async () => {
    const { cli, each, app } = await withLostEvents("credits-1000", 5000);
    await cli(command);
    const calls = command === "reconcile" ? 1100 : 100;
    expect(await each("calls")).toEqual([calls, calls, calls, 100, 100, 100]);
    if (command === "backfill") expect(labels(app.events())).toEqual([]);
  });
});

it("reconcile grants a pack that was invoiced before billhook was connected, and paid after", async () => {
  const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
  const fields = { amount_due: 5000, subtotal: 5000, total: 5000, ...owned("ada", { productKey: "credits-1000" }) };
  const invoice = longAgo(() => s.invoice(s.customer(), null, fields));
  await billhook.skip(DAY);
  s.pay(invoice, { status_transitions: { paid_at: s.now } });
  for (const { id } of s.take()) stripe.unlisted.add(id);
  await cli("reconcile");
  expect(await accessOf(billhook, "ada")).toEqual({ ...FREE, calls: 1100 });
});
