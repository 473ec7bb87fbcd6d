import { describe, expect, it } from "vitest";
import { at, DAY, HOUR, priceOf, setUpStandIn } from "./support.ts";

const NOW_IF_PAID = { proration_behavior: "always_invoice", payment_behavior: "pending_if_incomplete" };

describe("renewals", () => {
  it("keep to the anchor's day, or the month's last, and are charged an hour later", async () => {
    const { api, goTo, subscribe, charged } = setUpStandIn();
    goTo(at("05-31"));
    const { read } = await subscribe();
    goTo(at("06-30"));
    expect([api.all("invoice")[0].status, charged()]).toEqual(["draft", [1000]]);
    goTo(at("07-31") + HOUR);
    expect(charged()).toEqual([1000, 1000, 1000]);
    const period = { current_period_start: at("07-31"), current_period_end: at("08-31") };
    expect((await read()).items.data).toMatchObject([period]);
    const paid = api.account.history.filter(({ type }) => type === "invoice.paid");
    expect(paid.map(({ created }) => created)).toEqual([at("05-31"), at("06-30") + HOUR, at("07-31") + HOUR]);
  });

  it.each([
    ["recover with a new card", "pm_card_visa", "active", [1000, 1000]],
    ["end the subscription after the last retry", "pm_card_chargeCustomerFail", "canceled", [1000]],
  ])("that are declined %s", async (_, card, status, charges) => {
    const { api, goTo, subscribe, charged } = setUpStandIn();
    const { read, customer } = await subscribe();
    api.setCard(customer, "pm_card_chargeCustomerFail");
    goTo(at("05-02"));
    expect((await read()).status).toBe("past_due");
    api.setCard(customer, card);
    goTo(at("05-20"));
    expect([(await read()).status, charged()]).toEqual([status, charges]);
  });

  it("follow a customer's test clock, and not Stripe's", async () => {
    const { api, stripe, goTo, subscribe, newCustomer, charged } = setUpStandIn();
    const { id: test_clock } = await stripe.testHelpers.testClocks.create({ frozen_time: at("01-01") });
    await subscribe("small", { customer: await newCustomer("pm_card_visa", { test_clock }) });
    goTo(at("09-01"));
    expect(charged()).toEqual([1000]);
    await stripe.testHelpers.testClocks.advance(test_clock, { frozen_time: at("02-02") });
    expect(charged()).toEqual([1000, 1000]);
    const refund = await stripe.refunds.create({ charge: api.all("charge")[0].id });
    const dates = [api.all("invoice")[0], api.all("charge")[0], refund].map(({ created }) => created);
    expect(dates).toEqual([at("02-01"), at("09-01"), at("09-01")]);
    expect((await stripe.subscriptions.list()).data).toEqual([]);
    expect((await stripe.subscriptions.list({ test_clock })).data).toHaveLength(1);
  });

  it("take discounts for as long as they last, and add tax", async () => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const once = await stripe.coupons.create({ amount_off: 100, currency: "usd", duration: "once" });
    const half = await stripe.coupons.create({ percent_off: 50, duration: "repeating", duration_in_months: 2 });
    const vat = await stripe.taxRates.create({ display_name: "VAT", percentage: 20, inclusive: false });
    await subscribe("small", { discounts: [{ coupon: half.id }, { coupon: once.id }], default_tax_rates: [vat.id] });
    goTo(at("06-02"));
    expect(charged()).toEqual([480, 600, 1200]);
  });
});

it("a subscription whose first payment is declined expires after 23 hours", async () => {
  const { goTo, subscribe, newCustomer } = setUpStandIn();
  const { read } = await subscribe("small", { customer: await newCustomer("pm_card_chargeCustomerFail") });
  expect((await read()).status).toBe("incomplete");
  goTo(at("04-02"));
  expect((await read()).status).toBe("incomplete_expired");
});

describe("a trial", () => {
  it("is free to change, announces its end, and is then billed", async () => {
    const { stripe, goTo, subscribe, charged, told } = setUpStandIn();
    const { id, item, read } = await subscribe("small", { trial_period_days: 14 });
    await stripe.subscriptions.update(id, { items: [{ id: item, price: "large" }], ...NOW_IF_PAID });
    goTo(at("04-12"));
    expect([charged(), told(/trial/)]).toEqual([[], ["customer.subscription.trial_will_end"]]);
    goTo(at("04-16"));
    expect(charged()).toEqual([3000]);
    expect(await read()).toMatchObject({ status: "active", items: { data: [{ current_period_end: at("05-15") }] } });
  });

  it("with no card pauses, until it is resumed and paid", async () => {
    const { api, stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id: customer } = await stripe.customers.create({});
    const trial_settings = { end_behavior: { missing_payment_method: "pause" } };
    const { id, read } = await subscribe("small", { customer, trial_period_days: 7, trial_settings });
    goTo(at("06-01"));
    expect((await read()).status).toBe("paused");
    const { status, latest_invoice } = await stripe.subscriptions.resume(id);
    goTo(at("06-01") + HOUR);
    api.payInvoice(latest_invoice);
    expect([status, (await read()).status, charged()]).toEqual(["paused", "active", [1000]]);
  });
});

describe("a change", () => {
  it("costs what its preview said, when it is made later with the same proration date", async () => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id, item } = await subscribe();
    goTo(at("04-16"));
    const change = { items: [{ id: item, price: "large", quantity: 2 }], proration_date: at("04-16") };
    const subscription_details = { ...change, proration_behavior: "always_invoice" };
    const preview = await stripe.invoices.createPreview({ subscription: id, subscription_details });
    expect(preview.lines.data.map(({ amount }) => amount)).toEqual([-500, 3000]);
    goTo(at("04-17"));
    expect(priceOf(await stripe.subscriptions.update(id, { ...change, ...NOW_IF_PAID }))).toBe("large");
    expect(charged()).toEqual([1000, preview.amount_due]);
  });

  it("by default leaves its prorations to the next invoice, and keeps a credit on the balance", async () => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id, item } = await subscribe("large");
    goTo(at("04-04"));
    await stripe.subscriptions.update(id, { items: [{ id: item, price: "small" }] });
    expect((await stripe.invoices.createPreview({ subscription: id })).total).toBe(-2700 + 900 + 1000);
    goTo(at("06-02"));
    expect(charged()).toEqual([3000, 200]);
  });

  it.each([
    ["classic", {}, 36_600 - 500, "2028-04-16"],
    ["flexible", { billing_cycle_anchor: { type: "now" } }, 36_600 - 500, "2028-04-16"],
    ["flexible", {}, 35_100 - 500, "2028-04-01"],
  ])("to a yearly price in %s mode with %j costs %i", async (type, more, cost, renewal) => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id, item } = await subscribe("small", { billing_mode: { type } });
    goTo(at("04-16"));
    const change = { items: [{ id: item, price: "yearly" }], ...NOW_IF_PAID, ...more };
    const { items } = await stripe.subscriptions.update(id, change);
    expect([charged()[1], items.data[0].current_period_end * 1000]).toEqual([cost, Date.parse(renewal)]);
  });

  async function declinedUpgrade(card = "pm_card_chargeCustomerFail") {
    const world = setUpStandIn();
    const { id, item, customer, read } = await world.subscribe();
    world.api.setCard(customer, card);
    const change = { items: [{ id: item, price: "large" }], ...NOW_IF_PAID, expand: ["latest_invoice"] };
    return { ...world, read, pending: await world.stripe.subscriptions.update(id, change) };
  }

  it("that needs the customer waits until they pay its invoice", async () => {
    const { api, pending, read, told } = await declinedUpgrade("pm_card_authenticationRequired");
    expect([pending.status, priceOf(pending), pending.latest_invoice.status]).toEqual(["active", "small", "open"]);
    api.payInvoice(pending.latest_invoice.hosted_invoice_url, "pm_card_authenticationRequired");
    expect([priceOf(await read()), (await read()).pending_update]).toEqual(["large", null]);
    expect(told(/pending|action_required/)).toEqual([
      "invoice.payment_action_required",
      "customer.subscription.pending_update_applied",
    ]);
  });

  it("that is declined lapses after 23 hours, and its invoice is voided", async () => {
    const { api, goTo, pending, read } = await declinedUpgrade();
    expect(pending.pending_update.expires_at).toBe(at("04-01") + 23 * HOUR);
    goTo(at("04-02"));
    expect([priceOf(await read()), (await read()).pending_update]).toEqual(["small", null]);
    expect(() => api.payInvoice(pending.latest_invoice.id)).toThrow("is void");
  });

  it("with error_if_incomplete and a declined card changes nothing", async () => {
    const { api, stripe, subscribe, told } = setUpStandIn();
    const { id, item, customer } = await subscribe();
    api.setCard(customer, "pm_card_chargeCustomerFail");
    api.account.take();
    const change = { items: [{ id: item, price: "large" }], ...NOW_IF_PAID, payment_behavior: "error_if_incomplete" };
    await expect(stripe.subscriptions.update(id, change)).rejects.toMatchObject({ type: "StripeCardError" });
    expect(told(/./)).toEqual([]);
  });

  it.each([
    [{ description: "x", ...NOW_IF_PAID }, "not supported"],
    [{ items: [{ price: "small" }] }, "same plan"],
    [{ items: [{ price: "pack" }] }, "one_time"],
    [{ items: [{ price: "large" }], proration_date: at("03-01") }, "current period"],
    [{ billing_cycle_anchor: "now" }, "Invalid object"],
  ])("is refused with %j", async (params, reason) => {
    const { stripe, subscribe } = setUpStandIn();
    await expect(stripe.subscriptions.update((await subscribe()).id, params)).rejects.toThrow(reason);
  });
});

describe("a cancellation", () => {
  it("at the period's end can be taken back, and otherwise bills nothing more", async () => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id, read } = await subscribe();
    await stripe.subscriptions.update(id, { cancel_at_period_end: true });
    await stripe.subscriptions.update(id, { cancel_at_period_end: false });
    goTo(at("05-10"));
    await stripe.subscriptions.update(id, { cancel_at_period_end: true });
    goTo(at("08-01"));
    expect(await read()).toMatchObject({ status: "canceled", canceled_at: at("05-10"), ended_at: at("06-01") });
    expect(charged()).toEqual([1000, 1000]);
  });

  it("at once can credit the unused time, and cannot be repeated", async () => {
    const { stripe, goTo, subscribe } = setUpStandIn();
    const { id, customer } = await subscribe("large");
    goTo(at("04-21"));
    await stripe.subscriptions.cancel(id, { prorate: true, invoice_now: true });
    expect((await stripe.customers.retrieve(customer)).balance).toBe(-1000);
    await expect(stripe.subscriptions.cancel(id)).rejects.toMatchObject({ code: "resource_missing" });
  });
});

describe("a schedule", () => {
  async function deferredDowngrade({ restatesDiscount = true } = {}) {
    const world = setUpStandIn();
    const { stripe } = world;
    const coupon = await stripe.coupons.create({ percent_off: 10, duration: "forever" });
    const subscription = await world.subscribe("large", { discounts: [{ coupon: coupon.id }] });
    const { id, phases } = await stripe.subscriptionSchedules.create({ from_subscription: subscription.id });
    const [{ start_date, end_date }] = phases;
    const discounts = phases[0].discounts.map(({ discount }) => ({ discount }));
    const next = {
      items: [{ price: "small" }],
      duration: { interval: "month" },
      ...(restatesDiscount && { discounts }),
    };
    const present = { items: [{ price: "large" }], start_date, end_date, discounts };
    await stripe.subscriptionSchedules.update(id, { end_behavior: "release", phases: [present, next] });
    return { ...world, ...subscription, schedule: id };
  }

  it.each([
    [true, 900],
    [false, 1000],
  ])("changes the price at the renewal, and lets go (discount restated: %s)", async (restatesDiscount, renewal) => {
    const { stripe, goTo, id, read, charged } = await deferredDowngrade({ restatesDiscount });
    expect((await stripe.invoices.createPreview({ subscription: id })).total).toBe(renewal);
    goTo(at("05-01") - 1);
    expect(priceOf(await read())).toBe("large");
    goTo(at("06-01") + DAY);
    expect([priceOf(await read()), (await read()).schedule]).toEqual(["small", null]);
    expect(charged()).toEqual([2700, renewal, renewal]);
  });

  it("changes nothing once it is released, and until then refuses a second one and a cancellation", async () => {
    const { stripe, goTo, id, schedule, charged } = await deferredDowngrade();
    await expect(stripe.subscriptionSchedules.create({ from_subscription: id })).rejects.toThrow("already attached");
    await expect(stripe.subscriptions.update(id, { cancel_at_period_end: true })).rejects.toThrow("managed by");
    await stripe.subscriptionSchedules.release(schedule);
    goTo(at("05-02"));
    expect(charged()).toEqual([2700, 2700]);
  });
});
