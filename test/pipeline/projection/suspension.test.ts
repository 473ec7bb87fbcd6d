import { expect, vi } from "vitest";
import { config } from "../../simulation/catalogue.ts";
import { DAY, FREE, owned, PRO } from "../../support/billhook.ts";
import { DAY_SECONDS, history, lines, PLAN } from "./histories.ts";

const nextPeriod = ({ items }, start: number) => ({
  items: {
    ...items,
    data: items.data.map((item) => ({
      ...item,
      current_period_start: start,
      current_period_end: start + 30 * DAY_SECONDS,
    })),
  },
});

history("a chargeback suspends until it is won, and an inquiry does not", async ({ s, ...t }) => {
  const { invoice } = t.signUp();
  const dispute = s.dispute(invoice, { status: "warning_needs_response" });
  await t.send();
  expect(await t.access()).toEqual(PRO);
  s.wait();
  s.change("charge.dispute.updated", dispute, { status: "needs_response" });
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([FREE, ["subscription_suspended"]]);
  expect(t.told("subscription.updated").at(-1)).toMatchObject({
    previous: { suspended: null },
    subscription: { suspended: "chargeback" },
  });
  expect((await t.list("invoices"))[0]).toMatchObject({ amountDisputed: 2900, amountRefunded: 0 });
  s.wait();
  s.closeDispute(dispute, "won");
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([PRO, []]);
});

history("a later payment ends a chargeback's suspension, and an invoice for nothing does not", async ({ s, ...t }) => {
  const { sub, invoice } = t.signUp();
  s.closeDispute(s.dispute(invoice), "lost");
  t.paid(sub, lines({ ...PLAN, amount: 0 }));
  await t.send();
  expect(await t.access()).toEqual(FREE);
  t.paid(sub);
  await t.send();
  expect(await t.access()).toEqual(PRO);
});

history("a failed first debit suspends until an invoice is paid", async ({ s, cus, ...t }) => {
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  const first = s.invoice(cus, sub, { billing_reason: "subscription_create" });
  s.failPayment(first);
  s.change("invoice.voided", first, { status: "void" });
  await t.send();
  expect((await t.subscription()).suspended).toBe("payment_failed");
  t.paid(sub);
  await t.send();
  expect(await t.access()).toEqual(PRO);
});

history("the grace period counts from the start of the latest spell, through renewals", async ({ s, ...t }) => {
  const { sub } = t.signUp();
  s.update(sub, { status: "past_due" });
  s.wait(5 * DAY_SECONDS);
  s.update(sub, { status: "active" });
  s.wait(5 * DAY_SECONDS);
  const since = s.now;
  s.update(sub, { status: "past_due" });
  s.wait(20 * DAY_SECONDS);
  s.update(sub, nextPeriod(sub, s.now));
  await t.days(39);
  await t.send();
  expect(await t.subscription()).toMatchObject({ suspended: null, pastDueSince: new Date(since * 1000).toISOString() });
  await t.days(2);
  expect([await t.access(), t.told("subscription.updated").at(-1).subscription.suspended]).toEqual([FREE, "overdue"]);
});

history("a check is right before its timer has fired", async ({ s, billhook, ...t }) => {
  const { sub } = t.signUp();
  s.update(sub, { status: "past_due" });
  await t.send();
  vi.spyOn(billhook.clock, "now").mockReturnValue(billhook.clock.now() + 31 * DAY);
  expect([await t.access(), (await t.subscription()).suspended]).toEqual([FREE, "overdue"]);
  expect(t.told("subscription.updated").at(-1).subscription.suspended).toBe(null);
});

history(
  "with no grace, past due suspends at once",
  async ({ s, ...t }) => {
    const { sub } = t.signUp();
    s.wait();
    s.update(sub, { status: "past_due" });
    await t.send();
    expect(await t.access()).toEqual(FREE);
  },
  { access: { graceDays: 0 } },
);

history("a schedule that is released takes its cancellation back", async ({ s, ...t }) => {
  const { sub } = t.signUp({ schedule: "sub_sched_1", cancel_at: s.now + DAY_SECONDS });
  s.update(sub, { schedule: null, cancel_at: null });
  await t.send();
  await t.days(10);
  expect(await t.access()).toEqual(PRO);
});

history("a test clock's subscription is exempt from time, and still gets its reminder", async ({ s, ...t }) => {
  const longAgo = s.now - 400 * DAY_SECONDS;
  const sub = s.subscribe(t.cus, "price_pro", {
    ...owned("org"),
    test_clock: "clock_1",
    status: "trialing",
    trial_end: longAgo,
    cancel_at: longAgo,
  });
  s.emit("customer.subscription.trial_will_end", sub);
  await t.send();
  expect([await t.access(), t.told("notice.created").map(({ notice }) => notice.kind)]).toEqual([
    PRO,
    ["trial_ending"],
  ]);
});

history(
  "paused collection can end access with the period in which it began",
  async ({ s, ...t }) => {
    const { sub } = t.signUp();
    s.update(sub, { pause_collection: { behavior: "void" } });
    await t.send();
    await t.days(29);
    expect(await t.access()).toEqual(PRO);
    await t.days(2);
    s.update(sub, nextPeriod(sub, s.now));
    await t.send();
    expect((await t.subscription()).suspended).toBe("paused");
    s.wait();
    s.update(sub, { pause_collection: null });
    await t.send();
    expect(await t.access()).toEqual(PRO);
  },
  { access: { whilePaused: false } },
);

history(
  "a renewal that is written off keeps access, and is listed until a later one is paid",
  async ({ s, cus, ...t }) => {
    const { sub } = t.signUp();
    s.wait();
    const renewal = s.invoice(cus, sub);
    s.failPayment(renewal);
    s.change("invoice.marked_uncollectible", renewal, { status: "uncollectible" });
    await t.send();
    expect([await t.access(), await t.attention()]).toEqual([PRO, ["invoice_written_off"]]);
    t.paid(sub);
    await t.send();
    expect(await t.attention()).toEqual([]);
  },
);

history("a renewal that is paid after the end is listed until it is refunded", async ({ s, ...t }) => {
  const { sub } = t.signUp();
  s.cancel(sub);
  const late = t.paid(sub);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([FREE, ["paid_after_end"]]);
  s.refund(late, 2900);
  await t.send();
  expect(await t.attention()).toEqual([]);
});

history("each end of a trial that is ahead gets one reminder, and a lapse no farewell", async ({ s, cus, ...t }) => {
  const sub = s.subscribe(cus, "price_pro", {
    ...owned("org"),
    status: "trialing",
    trial_end: s.now + 2 * DAY_SECONDS,
  });
  for (const extension of [0, 0, DAY_SECONDS]) {
    s.wait();
    s.update(sub, { trial_end: sub.trial_end + extension });
    s.emit("customer.subscription.trial_will_end", sub);
    await t.send();
  }
  await t.days(4);
  s.emit("customer.subscription.trial_will_end", sub);
  s.cancel(sub);
  await t.send();
  expect(t.told("notice.created").map(({ notice }) => notice.kind)).toEqual(["trial_ending", "trial_ending"]);
});

history("a small proration does not make up for a chargeback, and a renewal leaves it listed", async ({ s, ...t }) => {
  const { sub, invoice } = t.signUp();
  t.paid(sub, { ...lines({ ...PLAN, amount: 100 }), billing_reason: "subscription_update" });
  s.closeDispute(s.dispute(invoice), "lost");
  await t.send();
  expect((await t.subscription()).suspended).toBe("chargeback");
  t.paid(sub);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([PRO, ["invoice_charged_back"]]);
});

history("a trial whose first charge fails is not thanked, though Stripe made it active", async ({ s, cus, ...t }) => {
  const sub = s.subscribe(cus, "price_pro", { ...owned("org"), status: "trialing", trial_end: s.now + 60 });
  s.wait();
  s.update(sub, { status: "active" });
  s.wait(3600);
  s.cancel(sub);
  await t.send();
  expect(t.told("notice.created")).toEqual([]);
});

const fromBalance = { billing_reason: "subscription_cycle", total: 2900, amount_due: 0 };

history("a renewal that is paid from the customer's balance ends a chargeback's suspension", async ({ s, ...t }) => {
  const { sub, invoice } = t.signUp();
  s.dispute(invoice);
  t.paid(sub, fromBalance);
  await t.send();
  expect([await t.access(), await t.attention()]).toEqual([PRO, ["invoice_charged_back"]]);
});

history("it does not when a downgrade made that balance of the charged-back money", async ({ s, ...t }) => {
  const { sub, invoice } = t.signUp();
  t.paid(sub, { billing_reason: "subscription_update", total: -2900, amount_due: 0 });
  s.dispute(invoice);
  t.paid(sub, fromBalance);
  await t.send();
  expect(await t.access()).toEqual(FREE);
});

const expandable = { seats: { included: 10, expansion: { allowed: true, unit: 1, amount: 500, currency: "usd" } } };

history(
  "seats that were bought on top of a plan count only while it grants",
  async ({ billhook, s, ...t }) => {
    const purchase = (customerId: string, purchased: number) =>
      billhook.api("POST", "/v1/entitlements/seats/limit/settings", { customerId, purchased });
    const { sub } = t.signUp();
    await purchase("org", 5);
    await purchase("free", 5);
    await t.send();
    expect((await t.access()).seats).toBe(15);
    s.wait();
    s.cancel(sub);
    await t.send();
    expect([(await purchase("org", 4)).status, (await purchase("org", 6)).status]).toEqual([200, 409]);
    expect([(await t.access()).seats, (await t.access("free")).seats]).toEqual([1, 6]);
  },
  { products: config.products.map((one) => (one.key === "pro" ? { ...one, entitlements: expandable } : one)) },
);

history("a small extra that is paid afterwards does not end a chargeback's suspension", async ({ s, ...t }) => {
  const { sub, invoice } = t.signUp();
  s.dispute(invoice);
  t.paid(sub, { billing_reason: "automatic_pending_invoice_item_invoice", total: 500, amount_due: 500 });
  await t.send();
  expect(await t.access()).toEqual(FREE);
});

history(
  "an item at a quantity of 0 grants nothing beside another, unless a tier bills it",
  async ({ s, cus, ...t }) => {
    const unused = { id: "price_pro", quantity: 0 };
    s.subscribe(cus, ["price_starter", unused], owned("org"));
    s.subscribe(cus, ["price_starter", { ...unused, billing_scheme: "tiered" }], owned("tiered"));
    await t.send();
    expect([await t.access(), (await t.access("tiered")).sso]).toMatchObject([{ sso: false, seats: 3 }, true]);
  },
);
