import { expect } from "vitest";
import { config } from "../../simulation/catalogue.ts";
import { credits, FREE, owned, PRO } from "../../support/billhook.ts";
import { DAY_SECONDS, history, lines, PACK, PLAN } from "./histories.ts";

const withPacks = (packs: number, plan = FREE) => ({ ...plan, calls: plan.calls + 1000 * packs });

history("a session, its invoice and its PaymentIntent are one purchase", async ({ s, cus, ...t }) => {
  const invoice = s.invoice(cus, null, lines(PACK));
  const session = s.checkout(cus, { ...credits("org"), invoice: invoice.id });
  s.pay(invoice);
  t.succeed({
    id: session.payment_intent,
    metadata: { productKey: "credits-1000" },
    payment_details: { order_reference: session.id },
  });
  s.refund(session, 2500);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(0.5), []]);
  expect(await t.list("purchases")).toMatchObject([
    { stripeCheckoutSessionId: session.id, stripeInvoiceId: invoice.id, stripePaymentIntentId: session.payment_intent },
  ]);
  expect(await t.list("invoices")).toMatchObject([{ amountRefunded: 2500 }]);
});

history("a refund of exactly a pack, or of exactly the plan beside it, falls on that", async ({ s, ...t }) => {
  const { sub } = t.signUp();
  s.refund(t.paid(sub, lines(PLAN, PACK)), 2900);
  s.refund(t.paid(sub, lines(PLAN, PACK)), 5000);
  await t.send();
  expect(await t.access()).toEqual(withPacks(1, PRO));
  expect((await t.list("purchases")).map(({ amount, status }) => [amount, status])).toEqual([
    [5000, "refunded"],
    [5000, "completed"],
  ]);
});

history("a credit note to the balance takes its share, once, until it is voided", async ({ s, ...t }) => {
  const invoice = t.paid(null, { ...lines(PACK), ...owned("org") });
  s.wait();
  const note = {
    id: "cn_1",
    invoice: invoice.id,
    created: s.now,
    status: "issued",
    amount: 2500,
    post_payment_amount: 2500,
  };
  s.refund(invoice, 1000);
  s.emit("credit_note.created", { ...note, refunds: [{ amount_refunded: 1000 }] });
  s.change("invoice.updated", invoice, { post_payment_credit_notes_amount: 2500 });
  await t.send();
  expect(await t.access()).toEqual(withPacks(0.5));
  s.wait();
  s.emit("credit_note.voided", { ...note, status: "void", refunds: [] });
  await t.send();
  expect(await t.access()).toEqual(withPacks(0.8));
});

history("a credit note before payment cancels, takes whole packs off, or is a discount", async ({ s, ...t }) => {
  for (const [id, waived] of [
    ["cancelled", 10_000],
    ["halved", 5000],
    ["discounted", 700],
  ]) {
    const fields = { ...lines({ ...PACK, amount: 10_000, quantity: 2 }), amount_due: 10_000 - waived };
    t.paid(null, { ...fields, pre_payment_credit_notes_amount: waived, ...owned(id) });
  }
  await t.send();
  expect(await Promise.all(["cancelled", "halved", "discounted"].map(t.access))).toEqual([
    FREE,
    withPacks(1),
    withPacks(2),
  ]);
});

history("one PaymentIntent pays several invoices, and each bears its share of a refund", async ({ s, cus, ...t }) => {
  const intent = t.succeed({ amount: 35_000, metadata: {} });
  for (let n = 0; n < 7; n++) {
    const invoice = s.invoice(cus, null, { ...lines(PACK), ...owned("org") });
    s.pay(invoice);
    s.emit("invoice_payment.paid", {
      id: s.id("inpay"),
      invoice: invoice.id,
      amount_paid: 5000,
      payment: { payment_intent: intent.id },
    });
  }
  s.refund(intent, 17_500);
  await t.send();
  expect(await t.access()).toEqual(withPacks(3.5));
  expect((await t.list("invoices")).map(({ amountRefunded }) => amountRefunded)).toEqual(Array(7).fill(2500));
});

history("a quantity that the buyer adjusted is granted as it was paid for", async ({ s, cus, ...t }) => {
  s.checkout(cus, { ...owned("more", { productKey: "credits-1000" }), amount_subtotal: 15_000, amount_total: 15_000 });
  s.checkout(cus, owned("fewer", { productKey: "credits-1000", quantity: "3" }));
  await t.send();
  expect([await t.access("more"), await t.access("fewer")]).toEqual([withPacks(3), withPacks(1)]);
  expect(await t.attention()).toEqual(["amount_mismatch", "amount_mismatch"]);
});

history("tax, a discount or the buyer's own currency raises no doubt", async ({ s, cus, ...t }) => {
  s.checkout(cus, { ...credits("org"), total_details: { amount_tax: 833 } });
  s.checkout(cus, { ...credits("org"), amount_total: 6000 });
  const currency_conversion = { amount_subtotal: 5000, amount_total: 5000, source_currency: "usd" };
  s.checkout(cus, {
    ...credits("org"),
    currency: "eur",
    amount_subtotal: 4600,
    amount_total: 4600,
    currency_conversion,
  });
  t.succeed({ ...credits("org"), amount: 6000 });
  t.paid(null, { ...lines(PACK), ...owned("org"), total: 0, amount_due: 0 });
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(5), []]);
});

history(
  "a payment that names a recurring or unknown product grants nothing, and is listed",
  async ({ s, cus, ...t }) => {
    s.checkout(cus, { ...owned("org", { productKey: "pro" }), amount_subtotal: 2900 });
    t.succeed(owned("org", { productKey: "pro" }));
    t.paid(null, owned("org", { productKey: "nonesuch" }));
    t.paid(null, { ...owned("org"), ...lines({ price: "price_other", amount: 900 }) });
    await t.send();
    expect(await t.access()).toEqual(FREE);
    expect((await t.attention()).sort()).toEqual([
      "not_one_time",
      "not_one_time",
      "unknown_product",
      "unmatched_invoice_line",
    ]);
  },
);

history("a subscription's own payment may name its plan", async ({ s, ...t }) => {
  t.signUp();
  t.succeed({ id: s.events.at(-1).data.object.payment.payment_intent, ...owned("org", { productKey: "pro" }) });
  await t.send();
  expect([await t.access(), await t.attention(), await t.list("purchases")]).toEqual([PRO, [], []]);
});

history(
  "an invoice that was paid before billhook grants no credits, unless a test clock says so",
  async ({ s, cus, ...t }) => {
    const longAgo = { ...lines(PACK), status_transitions: { paid_at: s.now - 30 * DAY_SECONDS } };
    s.invoice(cus, null, { ...longAgo, ...owned("org"), status: "paid" }, "invoice.updated");
    t.paid(null, { ...longAgo, ...owned("tester"), test_clock: "clock_1" });
    await t.send();
    expect([await t.access(), await t.access("tester")]).toEqual([FREE, withPacks(1)]);
    expect([(await t.list("purchases")).length, t.told("purchase.completed").length]).toEqual([1, 1]);
  },
);

history("a pack whose price the config learns later is granted then", async ({ billhook, ...t }) => {
  t.paid(null, { ...owned("org"), ...lines({ price: "price_new", amount: 19_900 }) });
  await t.send();
  const products = config.products.map((one) =>
    one.key === "lifetime" ? { ...one, stripe: { prices: ["price_new"] } } : one,
  );
  await billhook.restart({ config: { ...config, products } });
  await billhook.advance(120_000);
  expect([await t.access(), await t.attention()]).toEqual([{ ...FREE, exports: true, seats: 6 }, []]);
});

history(
  "all that a pass grants ends with it",
  async ({ s, cus, ...t }) => {
    s.checkout(cus, { ...owned("org", { productKey: "lifetime" }), amount_subtotal: 19_900 });
    await t.send();
    await t.days(6);
    expect(await t.access()).toEqual({ ...FREE, exports: true, seats: 6 });
    await t.days(2);
    expect([await t.access(), t.told("entitlements.updated").at(-1).reason]).toEqual([FREE, "access.changed"]);
  },
  { products: config.products.map((one) => (one.key === "lifetime" ? { ...one, expiresAfterDays: 7 } : one)) },
);

history("a refund that says what it is for falls on that alone", async ({ s, ...t }) => {
  const invoice = t.paid(t.signUp().sub, lines(PLAN, PACK));
  for (const [amount, refundOf] of [
    [1500, "purchase"],
    [1000, "subscription"],
  ]) {
    s.emit("refund.created", { ...s.refund(invoice, amount, ["charge"]), metadata: { refundOf } });
  }
  await t.send();
  expect(await t.access()).toEqual(withPacks(0.7, PRO));
  s.wait();
  s.refund(invoice, 5400);
  await t.send();
  expect(await t.access()).toEqual(PRO);
});

history("a further cent back never returns what an earlier refund took", async ({ s, ...t }) => {
  const invoice = t.paid(t.signUp().sub, lines(PLAN, PACK));
  s.refund(invoice, 5000);
  s.wait();
  s.refund(invoice, 1);
  await t.send();
  expect(await t.access()).toEqual(PRO);
});

history("all that was paid going back takes all, whatever discounts there were", async ({ s, ...t }) => {
  const waived = { ...lines(PACK), amount_due: 4500, pre_payment_credit_notes_amount: 500 };
  s.refund(t.paid(null, { ...waived, ...owned("org") }), 4500);
  const halfOffThePlan = lines(PLAN, PACK);
  halfOffThePlan.lines.data[0].discount_amounts = [{ amount: 1450 }];
  s.refund(t.paid(t.signUp().sub, { ...halfOffThePlan, total: 6450, amount_due: 6450 }), 5000);
  await t.send();
  expect(await t.access()).toEqual(PRO);
  expect((await t.list("purchases")).map(({ amount, status }) => `${amount} ${status}`)).toEqual([
    "5000 refunded",
    "4500 refunded",
  ]);
});

history("a credit note that waives the plan leaves the packs beside it whole", async (t) => {
  const fields = lines({ ...PLAN, amount: 5000 }, { ...PACK, amount: 10_000, quantity: 2 });
  t.paid(t.signUp().sub, { ...fields, amount_due: 10_000, pre_payment_credit_notes_amount: 5000 });
  await t.send();
  expect(await t.access()).toEqual(withPacks(2, PRO));
});

history(
  "purchase.completed waits for the session that says whose it is, and what it bought",
  async ({ s, cus, ...t }) => {
    const invoice = s.invoice(cus, null, lines(PACK));
    s.pay(invoice);
    s.checkout(cus, { ...owned("org"), invoice: invoice.id });
    await t.send();
    expect(t.told("purchase.completed")).toMatchObject([
      { purchase: { customerId: "org", productKey: "credits-1000" }, grants: [{ amount: 1000 }] },
    ]);
  },
);

history("it is sent after ten minutes if nothing more comes", async ({ billhook, cus, ...t }) => {
  t.succeed({ metadata: { productKey: "credits-1000" } });
  await t.send();
  expect([await t.access(cus.id), t.told("purchase.completed")]).toEqual([withPacks(1), []]);
  await billhook.skip(600_000);
  expect(t.told("purchase.completed")).toMatchObject([{ purchase: { customerId: cus.id } }]);
});

history("an upsell that carries the first order's reference is a purchase of its own", async ({ s, cus, ...t }) => {
  const session = s.checkout(cus, credits("org"));
  const upsell = t.succeed({
    ...owned("org", { productKey: "lifetime" }),
    amount: 19_900,
    payment_details: { order_reference: session.id },
  });
  await t.send();
  expect(await t.access()).toEqual({ ...withPacks(1), exports: true, seats: 6 });
  s.refund(upsell, 19_900);
  await t.send();
  expect(await t.access()).toEqual(withPacks(1));
});

history("an adjusted quantity is seen through a coupon, and through its PaymentIntent", async ({ s, cus, ...t }) => {
  const ordering = (id, quantity) => owned(id, { productKey: "credits-1000", quantity });
  s.checkout(cus, { ...ordering("fewer", "10"), amount_total: 4500 });
  const more = s.checkout(cus, { ...ordering("more", "4"), amount_subtotal: 25_000, amount_total: 22_500 });
  t.succeed({ id: more.payment_intent, ...ordering("more", "4"), amount: 22_500 });
  await t.send();
  expect([await t.access("fewer"), await t.access("more")]).toEqual([withPacks(1), withPacks(5)]);
});
