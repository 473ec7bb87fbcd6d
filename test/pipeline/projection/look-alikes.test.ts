import { expect } from "vitest";
import { credits, FREE, owned } from "../../support/billhook.ts";
import { DAY_SECONDS, history, lines, PACK } from "./histories.ts";

const withPacks = (packs: number) => ({ ...FREE, calls: FREE.calls + 1000 * packs });

function paidInvoice({ s, cus }) {
  const invoice = s.invoice(cus, null, { ...lines(PACK), ...owned("org") });
  s.pay(invoice);
  return invoice;
}

const tie = (s, invoice, payment_intent: string) =>
  s.emit("invoice_payment.paid", { id: s.id("inpay"), invoice: invoice.id, payment: { payment_intent } });

const merged = (t) => t.told("purchase.updated").filter(({ purchase }) => purchase.mergedInto);

history("an invoice and its PaymentIntent grant once, however late their tie is", async (t) => {
  const invoice = paidInvoice(t);
  const intent = t.succeed(credits("org"));
  await t.send();
  await t.days(2);
  expect([await t.access(), await t.attention()]).toEqual([withPacks(1), ["possible_duplicate"]]);
  const [{ id }] = await t.list("purchases");

  tie(t.s, invoice, intent.id);
  await t.send();
  await t.days(2);
  expect([await t.access(), await t.attention(), merged(t)]).toEqual([withPacks(1), [], []]);
  expect(t.told("purchase.completed")).toMatchObject([{ purchase: { id } }]);
  expect(await t.list("purchases")).toMatchObject([
    { id, stripeInvoiceId: invoice.id, stripePaymentIntentId: intent.id },
  ]);
});

history("they grant once when they arrive at the same moment", async (t) => {
  paidInvoice(t);
  t.succeed(credits("org"));
  await t.billhook.send(t.s.take(), { atOnce: true });
  expect([await t.access(), t.told("purchase.completed").length]).toEqual([withPacks(1), 1]);
});

history("a session that does not name its invoice yet is one purchase with it", async (t) => {
  const session = t.s.checkout(t.cus, { ...credits("org"), invoice_creation: { enabled: true } });
  const invoice = paidInvoice(t);
  await t.send();
  expect(await t.access()).toEqual(withPacks(1));
  tie(t.s, invoice, session.payment_intent);
  await t.send();
  expect([await t.access(), await t.attention(), merged(t)]).toEqual([withPacks(1), [], []]);
  expect(t.told("purchase.completed")).toHaveLength(1);
});

history("a bank debit's purchase keeps the id under which it was completed", async (t) => {
  const fields = { ...credits("org"), invoice_creation: { enabled: true }, payment_status: "unpaid" };
  const session = t.s.checkout(t.cus, fields);
  await t.send();
  await t.days(4);
  const invoice = paidInvoice(t);
  t.s.change("checkout.session.async_payment_succeeded", session, { payment_status: "paid", invoice: invoice.id });
  await t.send();
  const [completion, ...others] = t.told("purchase.completed");
  expect([await t.access(), others]).toEqual([withPacks(1), []]);
  expect(await t.list("purchases")).toMatchObject([{ id: completion.purchase.id, status: "completed" }]);
});

history("the second grants as soon as Stripe says that it is another payment", async (t) => {
  const invoice = paidInvoice(t);
  t.succeed(credits("org"));
  await t.send();
  tie(t.s, invoice, "pi_other");
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(2), []]);
  expect(t.told("purchase.completed")).toHaveLength(2);
});

history("it grants after three days if Stripe never says, and stays listed", async (t) => {
  paidInvoice(t);
  t.succeed(credits("org"));
  await t.send();
  await t.days(3);
  expect([await t.access(), await t.attention()]).toEqual([withPacks(2), ["possible_duplicate"]]);
});

history("another amount, day or payer, or a session with no invoice, does not wait", async (t) => {
  paidInvoice(t);
  t.succeed({ ...owned("org", { productKey: "credits-1000", quantity: "2" }), amount: 10_000 });
  t.succeed({ ...credits("org"), customer: t.s.customer().id });
  t.s.checkout(t.cus, credits("org"));
  t.s.wait(DAY_SECONDS + 1);
  t.succeed(credits("org"));
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(6), ["possible_duplicate"]]);
});

history("a payer's many payments beside one invoice all grant once it is tied", async (t) => {
  const invoice = paidInvoice(t);
  const intents = Array.from({ length: 30 }, () => t.succeed(credits("org")));
  await t.send();
  tie(t.s, invoice, intents[29].id);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(30), []]);
});

history("two that do not look alike end as one when they are tied, and the app is told which", async (t) => {
  const invoice = paidInvoice(t);
  const half = t.succeed({ ...credits("org"), amount: 2500 });
  await t.send();
  await t.days(1);
  tie(t.s, invoice, half.id);
  await t.send();
  const [{ id }] = await t.list("purchases");
  expect([await t.access(), merged(t)]).toMatchObject([withPacks(1), [{ purchase: { mergedInto: id } }]]);
});

history("a deposit that names the product buys nothing until its invoice is paid", async ({ s, cus, ...t }) => {
  const invoice = s.invoice(cus, null, { ...lines(PACK), ...owned("org") });
  s.finalize(invoice);
  tie(s, invoice, t.succeed({ ...credits("org"), amount: 500 }).id);
  await t.send();
  expect([await t.access(), await t.list("purchases")]).toMatchObject([FREE, [{ status: "pending" }]]);
  expect(t.told("purchase.completed")).toEqual([]);
  s.wait();
  s.pay(invoice);
  await t.send();
  expect([await t.access(), t.told("purchase.completed").length]).toEqual([withPacks(1), 1]);
});

history("purchase.completed waits for the session that a PaymentIntent names", async ({ s, cus, ...t }) => {
  const paid = { id: "pi_1", amount: 15_000, payment_details: { order_reference: "cs_1" } };
  t.succeed({ ...credits("org"), ...paid });
  s.checkout(cus, {
    ...credits("org"),
    id: "cs_1",
    payment_intent: "pi_1",
    amount_subtotal: 15_000,
    amount_total: 15_000,
  });
  await t.send();
  expect(t.told("purchase.completed")).toMatchObject([{ grants: [{ amount: 3000 }] }]);
});

history("an invoice that a bare charge paid is not a PaymentIntent's", async ({ s, cus, ...t }) => {
  s.pay(s.invoice(cus, null, { ...lines(PACK), ...owned("org") }), { charge: "ch_1" });
  t.succeed(credits("org"));
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([withPacks(2), []]);
});
