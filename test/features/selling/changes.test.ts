import { describe, expect, it } from "vitest";
import { DAY, MINUTE, PRO, read, STARTER } from "../../support/billhook.ts";
import { withProduct } from "./config.ts";
import { HOUR, MAY, openShop, refusal, subscribed } from "./shop.ts";

describe("a change that costs more", () => {
  it("charges what its preview showed, once", async () => {
    const { billhook, preview, change, charges, access } = await subscribed("starter");
    const shown = await preview("pro");
    expect(shown).toMatchObject({ when: "now", amountDue: 1400, credit: 0, renewal: { amount: 3000, at: MAY } });
    expect(await access()).toEqual(STARTER);
    await billhook.skip(HOUR);
    const answers = await Promise.all([1, 2].map(() => change("pro", { prorationDate: shown.prorationDate })));
    expect(answers.filter(({ body }) => body.changed)).toMatchObject([
      { body: { planKey: "pro", pendingPayment: null } },
    ]);
    expect(await change("pro")).toMatchObject({ status: 200, body: { planKey: "pro", changed: false } });
    expect([charges(), await access()]).toEqual([[900, 1400], PRO]);
  });

  it("has changed access when it returns, even within the second of the last event", async () => {
    const { billhook, buy, change, access } = await openShop({ stripeApi: { webhooks: false } });
    await buy("starter");
    for (const [planKey, expected] of [
      ["pro", PRO],
      ["starter", STARTER],
      ["pro", PRO],
    ]) {
      await change(planKey, { when: "now" });
      expect(await access()).toEqual(expected);
    }
    await billhook.send(billhook.stripe.take().reverse());
    expect(await access()).toEqual(PRO);
    expect((await read(billhook, "/v1/attention")).items).toEqual([]);
  });

  it("waits for its payment when the card is declined", async () => {
    const { billhook, stripe, customer, change, access, charges } = await subscribed("starter");
    stripe.setCard(customer, "pm_card_chargeCustomerFail");
    const { body } = await change("pro");
    expect(body).toMatchObject({ planKey: "starter", changed: false, pendingPayment: { amountDue: 1400 } });
    expect((await change("pro")).body.pendingPayment).toEqual(body.pendingPayment);
    expect(await access()).toEqual(STARTER);
    stripe.payInvoice(body.pendingPayment.url);
    await billhook.settle();
    expect([charges(), await access()]).toEqual([[900, 1400], PRO]);
  });

  it("can no longer be paid once the customer has chosen to stay", async () => {
    const { stripe, customer, change } = await subscribed("starter");
    stripe.setCard(customer, "pm_card_chargeCustomerFail");
    const { url } = (await change("pro")).body.pendingPayment;
    await change("starter");
    expect(() => stripe.payInvoice(url)).toThrow();
  });

  it("is charged once when Stripe's answer is lost", async () => {
    const { stripe, id, change, charges } = await subscribed("starter");
    stripe.failure = ({ method, path }) => (method === "POST" && path.endsWith(id) ? "after" : undefined);
    expect((await change("pro")).status).toBe(503);
    expect((await change("pro")).body).toMatchObject({ planKey: "pro" });
    expect(charges()).toEqual([900, 1400]);
  });

  it("to a year starts the year now", async () => {
    const { preview, change, charges } = await subscribed("pro");
    const at = "2028-04-11T00:00:00.000Z";
    expect(await preview("pro", { interval: "year" })).toMatchObject({
      amountDue: 28_000,
      renewal: { amount: 30_000, at },
    });
    expect((await change("pro", { interval: "year" })).body).toMatchObject({ currentPeriodEnd: at });
    expect(charges()).toEqual([3000, 28_000]);
  });

  it("in a trial charges nothing, and keeps the trial", async () => {
    const { preview, change, charges } = await subscribed("starter", { trialDays: 14 });
    const at = "2027-04-15T00:00:00.000Z";
    expect(await preview("pro", { interval: "year" })).toMatchObject({ amountDue: 0, renewal: { amount: 30_000, at } });
    expect((await change("pro", { interval: "year" })).body).toMatchObject({
      planKey: "pro",
      status: "trialing",
      trialEnd: at,
    });
    expect(charges()).toEqual([]);
  });

  it("in seats keeps an old price", async () => {
    const { billhook, change, charges, access } = await subscribed("team", { quantity: 2 });
    await billhook.restart({
      config: withProduct("team", { pricing: { type: "per_seat", amount: 9900, currency: "usd", frequency: "month" } }),
    });
    await change("team", { quantity: 5 });
    expect([charges(), (await access()).seats]).toEqual([[4000, 4000], 5]);
  });

  it("tries the new card when it is repeated, for what its preview shows", async () => {
    const { billhook, stripe, customer, preview, change, charges } = await subscribed("starter");
    stripe.setCard(customer, "pm_card_chargeCustomerFail");
    await change("pro");
    stripe.setCard(customer, "pm_card_visa");
    await billhook.skip(HOUR);
    expect((await preview("pro")).amountDue).toBe(1400);
    expect((await change("pro")).body).toMatchObject({ planKey: "pro", changed: true, pendingPayment: null });
    expect(charges()).toEqual([900, 1400]);
  });

  it("takes no prorationDate that is old, or from before another change", async () => {
    const { billhook, preview, change } = await subscribed("starter");
    const old = await preview("pro");
    await billhook.skip(2 * DAY);
    expect(await change("pro", { prorationDate: old.prorationDate })).toMatchObject(refusal(400, "prorationDate"));
    const { prorationDate } = await preview("team", { quantity: 5 });
    await billhook.skip(HOUR);
    await change("pro");
    expect(await change("team", { quantity: 5, prorationDate })).toMatchObject(refusal(400, "prorationDate"));
  });

  it("is refused while the period is unpaid", async () => {
    const { billhook, stripe, customer, change } = await subscribed("starter");
    stripe.setCard(customer, "pm_card_chargeCustomerFail");
    await billhook.skip(21 * DAY);
    expect(await change("pro")).toMatchObject(refusal(409, "past_due"));
  });
});

describe("a change that costs less", () => {
  const toStarter = { planKey: "starter", interval: "month", quantity: 1, effectiveAt: MAY };

  it("waits for the period's end, and then leaves no schedule behind", async () => {
    const { billhook, stripe, preview, change, access, charges, subscription } = await subscribed("pro");
    expect(await preview("starter")).toMatchObject({
      when: "period_end",
      effectiveAt: MAY,
      amountDue: 0,
      renewal: { amount: 900, at: MAY },
    });
    expect((await change("starter")).body).toMatchObject({ planKey: "pro", changed: true, scheduledChange: toStarter });
    expect((await change("starter")).body).toMatchObject({ scheduledChange: toStarter });
    await billhook.skip(19 * DAY);
    expect([await access(), stripe.all("subscription_schedule").length]).toEqual([PRO, 1]);
    await billhook.skip(2 * DAY);
    expect([await access(), charges()]).toEqual([STARTER, [3000, 900]]);
    expect(await subscription()).toMatchObject({ planKey: "starter", scheduledChange: null });
    expect(stripe.all("subscription")[0].schedule).toBeNull();
  });

  it.each([
    ["change", { planKey: "pro" }, [3000, 3000]],
    ["cancel", {}, [3000]],
    ["change", { planKey: "team", quantity: 3 }, [3000, 2000, 6000]],
  ])("is withdrawn by %s %j", async (route, fields, paid) => {
    const { billhook, change, post, charges } = await subscribed("pro");
    await change("starter");
    expect((await post(`/v1/subscriptions/${route}`, fields)).body).toMatchObject({ scheduledChange: null });
    await billhook.skip(21 * DAY);
    expect(charges()).toEqual(paid);
  });

  it.each([
    ["lapses", [3000, 900]],
    ["is paid", [3000, 2000, 6000]],
  ])("stands or goes by whether a declined upgrade %s", async (fate, paid) => {
    const { billhook, stripe, customer, change, charges } = await subscribed("pro");
    await change("starter");
    stripe.setCard(customer, "pm_card_chargeCustomerFail");
    const { body } = await change("team", { quantity: 3 });
    expect(body).toMatchObject({ changed: false, scheduledChange: toStarter });
    stripe.setCard(customer, "pm_card_visa");
    if (fate === "is paid") stripe.payInvoice(body.pendingPayment.url);
    await billhook.skip(HOUR);
    await billhook.skip(21 * DAY);
    expect(charges()).toEqual(paid);
  });

  it("stands until another has replaced it", async () => {
    const { billhook, stripe, change, charges, subscription } = await subscribed("pro");
    await change("starter");
    stripe.before = ({ method, path }) => (method === "POST" && !path.endsWith("/release") ? 503 : undefined);
    expect((await change("team")).status).toBe(503);
    stripe.before = () => undefined;
    await billhook.skip(HOUR);
    expect((await subscription()).scheduledChange).toEqual(toStarter);
    expect((await change("team")).body.scheduledChange).toEqual({ ...toStarter, planKey: "team" });
    await billhook.skip(21 * DAY);
    expect(charges()).toEqual([3000, 2000]);
  });

  it("does not show in the preview of a change that would replace it", async () => {
    const { change, preview } = await subscribed("pro");
    await change("starter");
    for (const [planKey, fields, amount] of [
      ["team", {}, 2000],
      ["team", { quantity: 3 }, 6000],
      ["pro", {}, 3000],
      ["pro", { interval: "year" }, 30_000],
    ]) {
      expect((await preview(planKey, fields)).renewal.amount).toBe(amount);
    }
  });

  it("credits nothing of a renewal that is still a draft", async () => {
    const { billhook, change } = await subscribed("pro");
    await billhook.skip(20 * DAY + 10 * MINUTE);
    expect(await change("starter", { when: "now" })).toMatchObject(refusal(409, "draft"));
    await billhook.skip(2 * HOUR);
    expect((await change("starter", { when: "now" })).status).toBe(200);
  });

  it("from a year to months waits for the year's end", async () => {
    const { billhook, preview, change, charges } = await subscribed("pro", { interval: "year" });
    expect(await preview("pro", { interval: "month" })).toMatchObject({
      when: "period_end",
      renewal: { amount: 3000 },
    });
    await change("pro", { interval: "month" });
    await billhook.skip(357 * DAY);
    expect(charges()).toEqual([30_000, 3000]);
  });

  it("applies now when told to, with a credit", async () => {
    const { preview, change, access } = await subscribed("pro");
    expect(await preview("starter", { when: "now" })).toMatchObject({ amountDue: 0, credit: 1400 });
    await change("starter", { when: "now" });
    expect(await access()).toEqual(STARTER);
  });

  it("keeps add-ons, discounts and tax rates", async () => {
    const { billhook, stripe, id, change, access, charges } = await subscribed("pro");
    const client = stripe.client();
    const [seat] = (await client.prices.list({ lookup_keys: ["extra-seat"] })).data;
    const coupon = await client.coupons.create({ percent_off: 50, duration: "forever" });
    const tax = await client.taxRates.create({ display_name: "VAT", percentage: 20, inclusive: false });
    const extras = { discounts: [{ coupon: coupon.id }], default_tax_rates: [tax.id] };
    await client.subscriptions.update(id, {
      items: [{ price: seat.id, quantity: 2 }],
      proration_behavior: "none",
      ...extras,
    });
    await change("starter");
    expect(await change("extra-seat", { quantity: 3 })).toMatchObject(refusal(409, "waits for the period's end"));
    await billhook.skip(21 * DAY);
    expect([(await access()).seats, charges().at(-1)]).toEqual([5, 1140]);
  });

  it("is not refused when an earlier try's request reaches Stripe just ahead of it", async () => {
    const { stripe, id, change } = await subscribed("pro");
    let late = () => stripe.client().subscriptionSchedules.create({ from_subscription: id });
    stripe.after = ({ path }) => {
      if (path !== "/v1/prices" || !late) return undefined;
      const send = late;
      late = undefined;
      return send();
    };
    expect((await change("starter")).status).toBe(503);
    expect((await change("starter")).body.scheduledChange).toEqual(toStarter);
  });

  it("touches no schedule but billhook's", async () => {
    const { stripe, id, change, post } = await subscribed("pro");
    await stripe.client().subscriptionSchedules.create({ from_subscription: id });
    for (const answer of [
      await change("starter"),
      await change("team", { quantity: 9 }),
      await post("/v1/subscriptions/cancel"),
    ]) {
      expect(answer).toMatchObject(refusal(409, "did not make"));
    }
    expect(stripe.all("subscription_schedule")).toMatchObject([{ status: "active", phases: [{}] }]);
  });

  it.each([
    ["created", (path) => path === "/v1/subscription_schedules", null, false],
    ["filled in", (path) => path.startsWith("/v1/subscription_schedules/"), toStarter, true],
  ])("that was cut short once its schedule was %s is put right", async (_, isCut, scheduledChange, isAttached) => {
    const { billhook, stripe, change, subscription } = await subscribed("pro");
    stripe.failure = ({ method, path }) => (method === "POST" && isCut(path) ? "after" : undefined);
    expect((await change("starter")).status).toBe(503);
    stripe.failure = () => undefined;
    await billhook.skip(20 * MINUTE);
    expect((await subscription()).scheduledChange).toEqual(scheduledChange);
    expect(stripe.all("subscription")[0].schedule !== null).toBe(isAttached);
  });
});
