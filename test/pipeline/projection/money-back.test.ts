// What a refund or a credit note was for.
import { expect } from "vitest";
import { credits, FREE, owned, PRO } from "../../support/billhook.ts";
import { history, lines, PACK, PLAN } from "./histories.ts";

const withPacks = (packs: number, plan = FREE) => ({ ...plan, calls: plan.calls + 1000 * packs });

function creditNote(s, invoice, amount: number, { refunded = 0, credited = {} } = {}) {
  const data = Object.entries(credited).map(([invoice_line_item, amount]) => ({ invoice_line_item, amount }));
  s.emit("credit_note.created", {
    id: s.id("cn"),
    invoice: invoice.id,
    created: s.now,
    status: "issued",
    amount,
    post_payment_amount: amount,
    refunds: refunded ? [{ amount_refunded: refunded }] : [],
    lines: { data, has_more: false },
  });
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
