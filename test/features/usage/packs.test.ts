// What was spent of a pack stays with whoever spent it, when the pack moves and when its money goes back.
import { describe, expect, test } from "vitest";
import { lines } from "../../pipeline/projection/histories.ts";
import { owned } from "../../support/billhook.ts";
import { config, setUpCredits, until } from "./support.ts";

const withPackPrice = {
  ...config,
  products: config.products.map((product) =>
    product.key === "short-pack" ? { ...product, stripe: { prices: ["price_short"] } } : product,
  ),
};

describe("a pack that moves", () => {
  test("is the one that was spent, and its spender owes for it when it is refunded", async () => {
    const { s, sent, buy, consume, move, left, leftOfOther, on } = await setUpCredits();
    const first = await buy("pack");
    await consume(300);
    await on("01-12");
    await buy("pack");
    await move(first);
    expect([await left(), await leftOfOther()]).toEqual([300, 200]);
    await sent(s.refund(first, 5000));
    await on("01-13");
    await move(await buy("pack"));
    expect([await left(), await leftOfOther()]).toEqual([100, 400]);
  });

  test.each(["pack", "short-pack"])("arrives whole, though another was spent and refunded: %s", async (key) => {
    const { s, sent, buy, consume, move, leftOfOther, on } = await setUpCredits();
    const spent = await buy("pack");
    await consume(400);
    await sent(s.refund(spent, 5000));
    await on("01-12");
    await move(await buy(key));
    expect(await leftOfOther()).toBe(key === "pack" ? 400 : 350);
  });

  test.each([
    ["pack", 400],
    ["short-pack", 350],
    ["pro", 1000],
  ])("takes along what is only held, and so does a subscription: %s", async (key, arrived) => {
    const { buy, subscribe, hold, settle, move, leftOfOther } = await setUpCredits();
    const owned = await (key === "pro" ? subscribe(key) : buy(key));
    const held = await hold(250);
    await move(owned);
    expect((await settle(held, 130)).body).toMatchObject({ balance: 0, debt: 30, overage: 0 });
    expect(await leftOfOther()).toBe(arrived);
  });
});

test.each([
  ["01-20", "won", 400],
  ["02-15", "won", 400],
  ["01-20", "lost", 150],
  ["02-15", "lost", 150],
])("a dispute of %s that is %s after a spent pack's end leaves %i", async (day, status, expected) => {
  const { s, sent, buy, consume, left, on } = await setUpCredits();
  const pack = await buy("short-pack");
  await consume(250);
  await on(day);
  const dispute = await sent(s.dispute(pack));
  await on("03-15");
  await sent(s.closeDispute(dispute, status));
  await buy("pack");
  expect(await left()).toBe(expected);
});

describe("an expiring pack that moves", () => {
  test.each(["01-12", "02-15"])("on %s is owed by each customer who spent of it", async (day) => {
    const { s, sent, buy, credit, consume, meter, move, left, leftOfOther, on } = await setUpCredits();
    const pack = await buy("short-pack");
    await consume(200);
    await on(day);
    await move(pack);
    const spentByOther = day === "01-12" ? 30 : 0;
    if (spentByOther) await meter("consume", { customerId: "other", amount: spentByOther });
    await on("03-01");
    for (const customerId of ["acme", "other"]) await credit(500, { customerId });
    const refund = await sent(s.refund(pack, 5000));
    expect([await left(), await leftOfOther()]).toEqual([400, 600 - spentByOther]);
    await sent(s.failRefund(pack, refund));
    expect([await left(), await leftOfOther()]).toEqual([600, 600]);
  });

  test("while its money is disputed frees its spender when the dispute is won", async () => {
    const { s, sent, buy, credit, consume, move, left, leftOfOther } = await setUpCredits();
    const pack = await buy("short-pack");
    await consume(200);
    await credit(500);
    const dispute = await sent(s.dispute(pack));
    await move(pack);
    expect([await left(), await leftOfOther()]).toEqual([400, 100]);
    await sent(s.closeDispute(dispute, "won"));
    expect([await left(), await leftOfOther()]).toEqual([600, 150]);
  });
});

describe("a hold that is open on a pack that has ended", () => {
  async function heldOverTheEnd() {
    const system = await setUpCredits();
    const pack = await system.buy("short-pack");
    await system.credit(500);
    await system.consume(50);
    await system.on("01-29T23:00Z");
    return { ...system, pack, held: await system.hold(150, { ttlSeconds: 86_400 }) };
  }

  test.each([0, 100, 150])("and is settled for %i owes nothing after a dispute is won", async (used) => {
    const { s, sent, pack, held, settle, left, on } = await heldOverTheEnd();
    const dispute = await sent(s.dispute(pack));
    await on("01-30T01:00Z");
    await sent(s.closeDispute(dispute, "won"));
    await settle(held, used);
    expect(await left()).toBe(600);
  });

  test.each([0, 100, 150])("and is settled for %i owes that after a chargeback", async (used) => {
    const { s, sent, pack, held, settle, left, on } = await heldOverTheEnd();
    await on("01-30T01:00Z");
    await sent(s.closeDispute(s.dispute(pack), "lost"));
    await settle(held, used);
    expect(await left()).toBe(600 - 50 - used);
  });
});

test("a dispute is still won long after the pack's end, if it was opened in time", async () => {
  const { s, sent, buy, credit, consume, left, on } = await setUpCredits();
  const pack = await buy("short-pack");
  await consume(250);
  await credit(500);
  await on("07-01");
  const dispute = await sent(s.dispute(pack));
  await on("10-01");
  await sent(s.closeDispute(dispute, "won"));
  expect(await left()).toBe(600);
});

describe.each([
  ["pack", 300],
  ["short-pack", 250],
])("expiring credits that paid for a refunded %s", (key, size) => {
  /** A grant of 400, until 25 January, has paid for all of the pack. */
  async function paidByGrant(use = "consume") {
    const system = await setUpCredits();
    const { s, sent, buy, consume, hold, credit } = system;
    await consume(100);
    const pack = await buy(key);
    const held = await (use === "hold" ? hold(size) : consume(size));
    const refund = await sent(s.refund(pack, 5000));
    await credit(400, until("01-25"));
    const lastingAndGranted = async () => {
      const { parts } = await system.balance();
      return ["credits", "grant"].map((source) => parts.find((part) => part.source === source)?.remaining ?? 0);
    };
    return { ...system, held, lastingAndGranted, restore: () => sent(s.failRefund(pack, refund)) };
  }

  test("come back as they were when the refund fails", async () => {
    const { restore, lastingAndGranted } = await paidByGrant();
    expect(await lastingAndGranted()).toEqual([0, 400 - size]);
    await restore();
    expect(await lastingAndGranted()).toEqual([0, 400]);
  });

  test("come back as they were when the use is undone", async () => {
    const [spent, held] = [await paidByGrant(), await paidByGrant("hold")];
    await spent.refund(size);
    await held.settle(held.held, 0);
    expect([await spent.lastingAndGranted(), await held.lastingAndGranted()]).toEqual(Array(2).fill([0, 400]));
  });

  test("do not outlast their end, and leave newer credits alone", async () => {
    const { credit, consume, restore, lastingAndGranted, on } = await paidByGrant();
    await on("01-26");
    await credit(500);
    await consume(200);
    await restore();
    expect(await lastingAndGranted()).toEqual([300, 0]);
  });

  test.each([
    ["first", [0, 300]],
    ["second", [100, 500]],
    ["first second", [100, 500]],
    ["second first", [100, 500]],
  ])("and for a second one come back for each refund that fails: %s", async (order, expected) => {
    const { s, sent, buy, credit, consume, restore, lastingAndGranted, on } = await paidByGrant();
    await on("01-26");
    const pack = await buy("pack");
    await consume(200);
    await credit(500, until("01-30"));
    const refund = await sent(s.refund(pack, 5000));
    for (const which of order.split(" ")) await (which === "first" ? restore() : sent(s.failRefund(pack, refund)));
    expect(await lastingAndGranted()).toEqual(expected);
  });

  test.each(["pack", "short-pack"])("get nothing when the refund of a later %s fails", async (laterKey) => {
    const { s, sent, buy, credit, consume, left, on } = await paidByGrant();
    await on("01-26");
    const later = await buy(laterKey);
    await consume(50);
    await credit(500);
    const before = await left();
    const refund = await sent(s.refund(later, 5000));
    await sent(s.failRefund(later, refund));
    expect(await left()).toBe(before);
  });
});

test("a pack keeps what was spent of it when a late event shows that it was paid earlier", async () => {
  const { billhook, s, cus, credit, consume, balance } = await setUpCredits();
  await credit(500);
  const fields = owned("acme", { productKey: "short-pack" });
  const session = s.checkout(cus, fields);
  const late = s.take();
  s.wait(5);
  s.emit("checkout.session.async_payment_succeeded", session);
  await billhook.send();
  const before = (await consume(200)).body.parts[0];
  await billhook.send(late);
  const { parts } = await balance();
  expect(parts[0].expiresAt < before.expiresAt).toBe(true);
  expect(parts.map(({ remaining }) => remaining)).toEqual([50, 100, 500]);
});

test.each([
  ["one of them", 200, [50, 100, 500]],
  ["both", 300, [0, 100, 450]],
])("two purchases that turn out to be one keep what was spent of %s", async (_, spent, expected) => {
  for (const isInvoiceFirst of [true, false]) {
    const { s, cus, sent, credit, consume, balance } = await setUpCredits({ config: withPackPrice });
    await credit(500);
    const invoice = s.invoice(cus, null, { ...lines({ price: "price_short", amount: 5000 }), ...owned("acme") });
    const intent = { id: "pi_1", object: "payment_intent", customer: cus.id, amount: 2500, currency: "usd" };
    const fields = { ...intent, status: "succeeded", ...owned("acme", { productKey: "short-pack" }) };
    const payments = [() => s.pay(invoice), () => s.emit("payment_intent.succeeded", { ...fields, created: s.now })];
    for (const pay of isInvoiceFirst ? payments : payments.toReversed()) {
      s.wait(5);
      await sent(pay());
    }
    expect((await consume(spent)).body.balance).toBe(1100 - spent);
    await sent(
      s.emit("invoice_payment.paid", { id: "inpay_1", invoice: invoice.id, payment: { payment_intent: "pi_1" } }),
    );
    expect((await balance()).parts.map(({ remaining }) => remaining)).toEqual(expected);
  }
});

test("a pack that moves while its money is disputed keeps what was spent, once the dispute is won", async () => {
  const { s, sent, buy, consume, move, left, leftOfOther } = await setUpCredits();
  const pack = await buy("pack");
  await consume(300);
  const dispute = await sent(s.dispute(pack));
  await move(pack);
  s.wait();
  await sent(s.closeDispute(dispute, "won"));
  await buy("pack");
  expect([await left(), await leftOfOther()]).toEqual([300, 200]);
});
