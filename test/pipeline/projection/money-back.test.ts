// What a refund or a credit note was for.

import { expect } from "vitest";
import { config } from "../../simulation/catalogue.ts";
import { credits, FREE, owned, PRO } from "../../support/billhook.ts";
import { history, lines, PACK, PLAN } from "./histories.ts";

const withPacks = (packs: number, plan = FREE) => ({ ...plan, calls: plan.calls + 1000 * packs });

/** `credited` gives an amount, or an amount and a quantity, by the id of the line. */
function creditNote(s, invoice, amount: number, { refunded = 0, credited = {}, ...fields } = {}) {
  const data = Object.entries(credited).map(([id, given]) => {
    const [amount, quantity = null] = [given].flat();
    return { invoice_line_item: id === "custom" ? undefined : id, amount, quantity };
  });
  const isPaid = invoice.status === "paid";
  s.emit("credit_note.created", {
    id: s.id("cn"),
    invoice: invoice.id,
    created: s.now,
    status: "issued",
    amount,
    post_payment_amount: isPaid ? amount : 0,
    refunds: refunded ? [{ amount_refunded: refunded }] : [],
    lines: { data, has_more: false },
    ...fields,
  });
  const total = isPaid ? "post_payment_credit_notes_amount" : "pre_payment_credit_notes_amount";
  const amount_due = invoice.amount_due - (isPaid ? 0 : amount);
  s.change("invoice.updated", invoice, { [total]: (invoice[total] ?? 0) + amount, amount_due });
}

const LIFETIME = { price: "price_lifetime", amount: 19_900 };
const WITH_LIFETIME = { ...FREE, exports: true, seats: 6 };
const SELLS_LIFETIME = {
  products: config.products.map((one) =>
    one.key === "lifetime" ? { ...one, stripe: { prices: [LIFETIME.price] } } : one,
  ),
};

/** An open invoice whose lines have the ids `il_0`, `il_1` and so on. */
function openInvoice({ s, cus }, owner: string, given, fields = {}) {
  const billed = lines(...given);
  billed.lines.data = billed.lines.data.map((line, n) => ({ ...line, id: `il_${n}` }));
  const invoice = s.invoice(cus, null, { ...billed, ...owned(owner), ...fields });
  s.finalize(invoice);
  s.wait();
  return invoice;
}

function paidInvoice(t, owner: string, given, fields = {}) {
  const invoice = openInvoice(t, owner, given, fields);
  t.s.payByCard(invoice);
  t.s.wait();
  return invoice;
}

for (const via of ["refund", "charge"]) {
  history(`a credit note's ${via} falls on its own invoice, of two equal ones`, async ({ s, cus, ...t }) => {
    const intent = t.succeed({ amount: 10_000, metadata: {} });
    const [, second] = ["kept", "returned"].map((id) => {
      const invoice = s.invoice(cus, null, { ...lines(PACK), ...owned(id) });
      s.pay(invoice);
      const payment = { payment_intent: intent.id };
      s.emit("invoice_payment.paid", { id: s.id("inpay"), invoice: invoice.id, amount_paid: 5000, payment });
      return invoice;
    });
    s.wait();
    s.refund(intent, 5000, [via]);
    creditNote(s, second, 5000, { refunded: 5000 });
    await t.send();
    expect([await t.access("kept"), await t.access("returned")]).toEqual([withPacks(1), FREE]);
    expect(await t.list("invoices", "kept")).toMatchObject([{ amountRefunded: 0 }]);
  });
}

history("a credit note falls on the lines that it names, whatever its amount", async ({ s, ...t }) => {
  const { sub } = t.signUp();
  const bill = () => {
    const fields = lines({ ...PLAN, amount: 5000 }, PACK);
    const [plan, pack] = fields.lines.data.map((line) => Object.assign(line, { id: s.id("il") }).id);
    return { invoice: t.paid(sub, { ...fields, total: 12_000, amount_due: 12_000 }), plan, pack };
  };
  const [first, second, third] = [bill(), bill(), bill()];
  s.refund(first.invoice, 6000);
  creditNote(s, first.invoice, 6000, { refunded: 6000, credited: { [first.plan]: 5000 } });
  creditNote(s, second.invoice, 6000, { credited: { [second.pack]: 5000 } });
  creditNote(s, third.invoice, 7200, { credited: { [third.plan]: 5000, [third.pack]: 1000 } });
  await t.send();
  expect((await t.list("purchases")).map(({ amountRefunded }) => amountRefunded)).toEqual([1200, 6000, 0]);
  expect(await t.access()).toEqual(withPacks(1.8, PRO));
});

history("a refund of the tax alone takes nothing, and the rest takes its share", async ({ s, cus, ...t }) => {
  const session = s.checkout(cus, { ...credits("org"), amount_total: 6000, total_details: { amount_tax: 1000 } });
  const taxed = { total: 6000, amount_due: 6000, total_excluding_tax: 5000 };
  const invoice = t.paid(null, { ...lines(PACK), ...owned("org"), ...taxed });
  s.refund(session, 1000);
  s.refund(invoice, 1000, ["charge"]);
  await t.send();
  expect(await t.access()).toEqual(withPacks(2));
  expect((await t.list("purchases")).map(({ amountRefunded }) => amountRefunded)).toEqual([1000, 1000]);
  s.wait();
  s.refund(session, 2500);
  s.refund(invoice, 5000, ["charge"]);
  await t.send();
  expect(await t.access()).toEqual(withPacks(0.5));
});

history("a refund that is both the tax and one whole pack takes the pack", async ({ s, cus, ...t }) => {
  const five = { ...owned("org", { productKey: "credits-1000", quantity: "5" }), amount_subtotal: 25_000 };
  s.refund(s.checkout(cus, { ...five, amount_total: 31_250, total_details: { amount_tax: 6250 } }), 6250);
  await t.send();
  expect(await t.access()).toEqual(withPacks(4));
});

history(
  "money back finds its line when a session made the invoice",
  async ({ s, cus, ...t }) => {
    const invoice = openInvoice({ s, cus }, "org", [PACK, LIFETIME]);
    const session = s.checkout(cus, { invoice: invoice.id, amount_subtotal: 24_900, amount_total: 24_900 });
    s.pay(invoice);
    s.refund(session, 19_900);
    await t.send();
    expect(await t.access()).toEqual(withPacks(1));
    expect(await t.list("purchases")).toMatchObject([{ amount: 24_900, amountRefunded: 19_900 }]);
  },
  SELLS_LIFETIME,
);

history("a credit note before payment strikes only the lines and units that it names", async (t) => {
  const CONSULTING = { price: "price_consulting", amount: 30_000 };
  const TEN = { ...PACK, amount: 50_000, quantity: 10 };
  const cases = {
    other: [[PACK, CONSULTING], 5000, { il_1: 5000 }],
    both: [[PACK, { ...PACK, amount: 10_000, quantity: 2 }, CONSULTING], 15_000, { il_0: 5000, il_1: [10_000, 2] }],
    units: [[TEN], 15_000, { il_0: [15_000, 3] }],
    discount: [[TEN], 5000, { custom: 5000 }],
  };
  for (const [owner, [given, amount, credited]] of Object.entries(cases)) {
    const invoice = openInvoice(t, owner, given);
    creditNote(t.s, invoice, amount, { credited });
    t.s.payByCard(invoice);
  }
  await t.send();
  expect(await Promise.all(Object.keys(cases).map(t.access))).toEqual([1, 0, 7, 10].map((n) => withPacks(n)));
});

history("what was overpaid goes back first", async ({ s, ...t }) => {
  const { invoice: renewal } = t.signUp();
  const invoice = paidInvoice({ s, ...t }, "org", [PACK]);
  s.change("invoice.updated", invoice, { amount_paid: 10_000, amount_overpaid: 5000 });
  s.change("invoice.updated", renewal, { amount_paid: 5800, amount_overpaid: 2900 });
  s.refund(invoice, 5000);
  s.dispute(renewal);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(1, PRO), []]);
  s.wait();
  s.refund(invoice, 2500);
  await t.send();
  expect(await t.access()).toEqual(withPacks(0.5, PRO));
});

history(
  "a feature ends when all has gone back but the tax, the exchange or a little balance",
  async ({ s, ...t }) => {
    const buy = (owner, fields) => paidInvoice({ s, ...t }, owner, [LIFETIME], fields);
    s.refund(buy("balance", { amount_due: 19_400 }), 19_400);
    s.dispute(buy("exchange"), { amount: 19_500 });
    s.refund(buy("net", { total: 23_880, amount_due: 23_880, total_excluding_tax: 19_900 }), 19_900);
    s.refund(buy("mostly balance", { amount_due: 500 }), 500);
    s.refund(buy("goodwill"), 19_500);
    await t.send();
    const exports = async (id) => (await t.access(id)).exports;
    expect(await Promise.all(["balance", "exchange", "net"].map(exports))).toEqual([false, false, false]);
    expect([await t.access("mostly balance"), await exports("goodwill")]).toEqual([WITH_LIFETIME, true]);
  },
  SELLS_LIFETIME,
);

history(
  "what came free goes back with the rest",
  async (t) => {
    const invoice = paidInvoice(t, "org", [LIFETIME, { ...PACK, amount: 0 }]);
    await t.send();
    expect(await t.access()).toEqual(withPacks(1, WITH_LIFETIME));
    t.s.refund(invoice, 19_900);
    await t.send();
    expect(await t.access()).toEqual(FREE);
  },
  SELLS_LIFETIME,
);

history("a credit note that only records a refund or a chargeback takes nothing more", async ({ s, ...t }) => {
  for (const owner of ["refunded", "disputed"]) {
    const invoice = paidInvoice({ s, ...t }, owner, [{ ...PACK, amount: 10_000, quantity: 2 }]);
    if (owner === "refunded") s.refund(invoice, 5000);
    else s.dispute(invoice, { amount: 5000 });
    creditNote(s, invoice, 5000, { out_of_band_amount: 5000 });
  }
  await t.send();
  expect([await t.access("refunded"), await t.access("disputed")]).toEqual([withPacks(1), withPacks(1)]);
});

history("a credit note's refund that fails restores the purchase", async ({ s, ...t }) => {
  const invoice = paidInvoice({ s, ...t }, "org", [PACK]);
  const refund = s.refund(invoice, 5000);
  creditNote(s, invoice, 5000, { refunded: 5000, credited: { il_0: 5000 } });
  s.wait();
  s.failRefund(invoice, refund);
  await t.send();
  expect(await t.access()).toEqual(withPacks(1));
});

history(
  "a credit note in the old shape, split between a refund and the balance, falls on its line",
  async ({ s, ...t }) => {
    const invoice = paidInvoice({ s, ...t }, "org", [PACK, LIFETIME]);
    const old = { refunds: undefined, refund: s.refund(invoice, 5000).id, customer_balance_transaction: "cbtxn_1" };
    creditNote(s, invoice, 19_900, { credited: { il_1: 19_900 }, ...old });
    await t.send();
    expect(await t.access()).toEqual(withPacks(1));
  },
  SELLS_LIFETIME,
);

history(
  "a unit's price may have been rounded, and equal lines share only between themselves",
  async ({ s, ...t }) => {
    s.refund(paidInvoice({ s, ...t }, "rounded", [{ ...LIFETIME, amount: 1999, quantity: 3 }]), 666);
    const invoice = paidInvoice({ s, ...t }, "equal", [LIFETIME, LIFETIME, PACK]);
    s.refund(invoice, 19_900);
    s.refund(invoice, 19_900);
    await t.send();
    expect([(await t.access("rounded")).seats, await t.access("equal")]).toEqual([11, withPacks(1)]);
  },
  SELLS_LIFETIME,
);

history("a refund of the shipping, or of an older debt on the invoice, takes nothing", async ({ s, cus, ...t }) => {
  s.refund(s.checkout(cus, { ...credits("org"), amount_total: 6000, total_details: { amount_shipping: 1000 } }), 1000);
  s.refund(paidInvoice({ s, cus }, "org", [PACK], { amount_due: 7000 }), 2000);
  await t.send();
  expect(await t.access()).toEqual(withPacks(2));
  expect((await t.list("purchases")).map(({ amount }) => amount).sort()).toEqual([5000, 6000]);
});

history(
  "a small refund does not hide the line that a later one is",
  async ({ s, ...t }) => {
    const invoice = paidInvoice({ s, ...t }, "org", [PACK, LIFETIME]);
    s.refund(invoice, 500);
    s.wait();
    s.refund(invoice, 19_900);
    await t.send();
    expect(await t.access()).toEqual(withPacks(0.9));
  },
  SELLS_LIFETIME,
);

history(
  "a note for money returned outside Stripe does not undo a refund of another amount",
  async ({ s, ...t }) => {
    const invoice = paidInvoice({ s, ...t }, "org", [PACK, LIFETIME]);
    s.refund(invoice, 19_900);
    creditNote(s, invoice, 5000, { out_of_band_amount: 5000, credited: { il_0: 5000 } });
    await t.send();
    expect(await t.access()).toEqual(FREE);
  },
  SELLS_LIFETIME,
);

history("shipping counts with its own tax, and the tax as it was paid", async ({ s, cus, ...t }) => {
  const shipped = { total_details: { amount_tax: 1160, amount_shipping: 800 }, shipping_cost: { amount_total: 960 } };
  s.refund(s.checkout(cus, { ...credits("shipping"), ...shipped, amount_total: 6960 }), 960);
  s.refund(s.checkout(cus, { ...credits("goods"), ...shipped, amount_total: 6960 }), 6000);
  const taxed = { total: 18_000, amount_due: 18_000, total_excluding_tax: 15_000 };
  const invoice = openInvoice({ s, cus }, "tax", [{ ...PACK, amount: 15_000, quantity: 3 }], taxed);
  creditNote(s, invoice, 6000, { credited: { il_0: [5000, 1] } });
  s.payByCard(invoice);
  s.refund(invoice, 2000);
  await t.send();
  expect(await Promise.all(["shipping", "goods", "tax"].map(t.access))).toEqual([withPacks(1), FREE, withPacks(2)]);
});

history(
  "a chargeback of all that a refund left takes all of it",
  async ({ s, cus, ...t }) => {
    const intent = t.succeed({ amount: 39_900, metadata: {} });
    for (const line of [{ ...PACK, amount: 20_000, quantity: 4 }, LIFETIME]) {
      const invoice = openInvoice({ s, cus }, "org", [line]);
      s.pay(invoice);
      const paid = { amount_paid: line.amount, payment: { payment_intent: intent.id } };
      s.emit("invoice_payment.paid", { id: s.id("inpay"), invoice: invoice.id, ...paid });
      if (line !== LIFETIME) creditNote(s, invoice, 5000, { refunded: s.refund(intent, 5000).amount });
    }
    s.dispute(intent, { amount: 34_900 });
    await t.send();
    expect(await t.access()).toEqual(FREE);
  },
  SELLS_LIFETIME,
);

history(
  "a refund of all the purchase's lines together takes them, and not the plan or the shipping",
  async ({ s, ...t }) => {
    s.refund(t.paid(t.signUp().sub, lines(PLAN, PACK, LIFETIME)), 24_900);
    const shipped = { total: 25_900, amount_due: 25_900, shipping_cost: { amount_total: 1000 } };
    s.refund(paidInvoice({ s, ...t }, "shipped", [PACK, LIFETIME], shipped), 24_900);
    await t.send();
    expect([await t.access(), await t.access("shipped")]).toEqual([PRO, FREE]);
  },
  SELLS_LIFETIME,
);
