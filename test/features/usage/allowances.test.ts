import { describe, expect, test } from "vitest";
import { DAY, MINUTE, SECOND } from "../../support/billhook.ts";
import { config, setUpCredits, yearly } from "./support.ts";

const secondsOf = (day: string) => Date.parse(`2030-${day}`) / SECOND;
const resetsOn = (day: string) => ({ resets: `2030-${day}T00:00:00.000Z` });
const trialUntil = (day: string) => ({
  status: "trialing",
  trial_end: secondsOf(day),
  billing_cycle_anchor: secondsOf(day),
});

describe("a period that is paid for starts full", () => {
  test("after the default product, and after another subscription", async () => {
    const { s, sent, subscribe, consume, balance, left, on } = await setUpCredits();
    await consume(60);
    const first = await subscribe("pro");
    await consume(1000);
    await on("01-20");
    await sent(s.cancel(first));
    expect(await balance()).toMatchObject({ balance: 40, consumed: 60, ...resetsOn("02-01") });

    await subscribe("pro");
    expect(await balance()).toMatchObject({ balance: 1000, consumed: 0, ...resetsOn("02-20") });
    await on("02-10");
    expect(await left()).toBe(1000);
  });

  test("when a used-up trial ends early, though it was extended before", async () => {
    const { s, sent, subscribe, consume, balance, on } = await setUpCredits();
    const subscription = await subscribe("pro", trialUntil("01-24"));
    expect((await consume(200)).body).toMatchObject({ balance: 0, included: 200, ...resetsOn("01-24") });
    await on("01-12");
    await sent(s.update(subscription, trialUntil("01-31")));
    expect(await balance()).toMatchObject({ balance: 0, ...resetsOn("01-31") });

    await on("01-15");
    await sent(s.update(subscription, { status: "active", trial_end: s.now, billing_cycle_anchor: s.now }));
    expect(await balance()).toMatchObject({ balance: 1000, consumed: 0, ...resetsOn("02-15") });
  });

  test("once, when a trial runs its course and Stripe says so late", async () => {
    const { s, sent, subscribe, consume, left, on } = await setUpCredits();
    const subscription = await subscribe("pro", trialUntil("02-12"));
    await consume(200);
    await on("01-13");
    expect(await left()).toBe(0);
    await on("02-12T03:00Z");
    await consume(150);
    await sent(s.update(subscription, { status: "active" }));
    expect(await left()).toBe(850);

    await on("02-15");
    await sent(s.switchPlan(subscription, yearly("pro"), s.now));
    expect(await left()).toBe(1000);
  });

  test("at most once in 28 days, so switching back and forth gains nothing", async () => {
    const { s, sent, subscribe, consume, balance, left, on } = await setUpCredits();
    const subscription = await subscribe("pro");
    const restartOn = async (day: string, price) => {
      await on(day);
      s.switchPlan(subscription, price, s.now);
      await sent(s.update(subscription, { billing_cycle_anchor: s.now }));
    };
    await restartOn("01-12", yearly("pro"));
    await consume(1000);
    await restartOn("01-13", "price_pro");
    await restartOn("02-08", yearly("pro"));
    expect(await balance()).toMatchObject({ balance: 0, ...resetsOn("02-12") });

    await restartOn("02-09", "price_pro");
    expect(await balance()).toMatchObject({ balance: 1000, ...resetsOn("03-09") });
    await restartOn("02-10", yearly("pro"));
    await on("03-09");
    expect(await balance()).toMatchObject(resetsOn("04-09"));
    await consume(1000);
    await on("03-10");
    expect(await left()).toBe(0);
    await restartOn("03-11", "price_pro");
    expect(await balance()).toMatchObject({ balance: 1000, ...resetsOn("04-11") });
  });
});

describe("an event that is heard a second before its time", () => {
  async function setUpEarly(options = {}) {
    const system = await setUpCredits(options);
    const { billhook, s, on } = system;
    async function secondBefore(day: string) {
      await billhook.skip(Date.parse(`2030-${day}`) - SECOND - billhook.clock.now());
      s.now = secondsOf(day);
    }
    async function restartOn(day: string, subscription, price) {
      await on(day);
      s.switchPlan(subscription, price, s.now);
      await system.sent(s.update(subscription, { billing_cycle_anchor: s.now }));
    }
    return { ...system, secondBefore, restartOn };
  }

  test("ends a trial with one allowance, and leaves the restart unused", async () => {
    const { s, sent, subscribe, consume, left, secondBefore, restartOn, on } = await setUpEarly();
    const subscription = await subscribe("pro", trialUntil("01-24"));
    await consume(200);
    await secondBefore("01-24");
    await sent(s.update(subscription, { status: "active" }));
    await consume(1000);
    await on("01-25");
    expect(await left()).toBe(0);
    await restartOn("01-26", subscription, yearly("pro"));
    expect(await left()).toBe(1000);
  });

  test("starts a subscription with no period of a second to roll over", async () => {
    const { subscribe, balance, secondBefore, on } = await setUpEarly();
    await secondBefore("01-24");
    await subscribe("saver");
    await on("01-25");
    expect(await balance()).toMatchObject({ balance: 400, ...resetsOn("02-24") });
  });

  test.each([
    ["01-24", 400],
    ["02-10", 800],
  ])("restarts a cycle on %s with one allowance, and uses the restart unless a reset was due", async (day, next) => {
    const { s, sent, subscribe, consume, left, secondBefore, restartOn } = await setUpEarly();
    const subscription = await subscribe("saver");
    await consume(400);
    await secondBefore(day);
    s.switchPlan(subscription, yearly("saver"), s.now);
    await sent(s.update(subscription, { billing_cycle_anchor: s.now }));
    await restartOn("02-12", subscription, "price_saver");
    expect(await left()).toBe(next);
  });
});

test("a trial that runs its course is no restart on a weekly meter either", async () => {
  const entitlements = { ...config.entitlements, "api-calls": { type: "meter", reset: "weekly" } };
  const { s, sent, subscribe, consume, left, on } = await setUpCredits({ config: { ...config, entitlements } });
  const subscription = await subscribe("pro", trialUntil("01-23"));
  await on("01-23");
  await sent(s.update(subscription, { status: "active" }));
  await consume(1000);
  await on("01-24");
  await sent(s.switchPlan(subscription, yearly("pro"), s.now));
  expect(await left()).toBe(1000);
});

describe("what was spent stays spent", () => {
  test("through a plan change, down and up again", async () => {
    const { s, sent, subscribe, consume, left } = await setUpCredits();
    const subscription = await subscribe("pro");
    await consume(700);
    await sent(s.switchPlan(subscription, "price_saver"));
    expect(await left()).toBe(0);
    await sent(s.switchPlan(subscription, "price_pro"));
    expect(await left()).toBe(300);
  });

  test("when a subscription stops granting and resumes", async () => {
    const { billhook, s, sent, subscribe, consume, balance, told } = await setUpCredits();
    const subscription = await subscribe("pro");
    await consume(700);
    for (const status of ["unpaid", "active"]) {
      await billhook.skip(DAY);
      await sent(s.update(subscription, { status }));
    }
    expect((await consume(1)).body).toMatchObject({ balance: 299, consumed: 701 });
    expect((await balance()).parts).toMatchObject([{ source: "subscription", id: subscription.id }]);
    expect(await told("usage.threshold_reached")).toHaveLength(1);
  });

  test("when a subscription and a pack that expires move to another customer, and back", async () => {
    const { billhook, post, subscribe, buy, consume, meter, left } = await setUpCredits();
    const owners = [await subscribe("pro"), await buy("short-pack")];
    const moveTo = async (customerId: string) => {
      for (const { id } of owners) await post("ownership", { stripeId: id, customerId });
      await billhook.settle();
    };
    await consume(400);
    await moveTo("other");
    expect((await meter("consume", { customerId: "other", amount: 50 })).body.balance).toBe(800);
    expect(await left()).toBe(100);
    await moveTo("acme");
    expect(await left()).toBe(800);
    expect((await meter("consume", { customerId: "other", amount: 1 })).body.balance).toBe(99);
  });

  test("on a gauge, across plans and months", async () => {
    const { s, sent, subscribe, meter, balance, on, told } = await setUpCredits();
    await meter("consume", { amount: 8 }, "storage");
    const subscription = await subscribe("pro");
    await meter("consume", { amount: 50 }, "storage");
    await on("03-01");
    expect(await balance("storage")).toMatchObject({ balance: 42, resets: null });
    await sent(s.cancel(subscription));
    expect((await meter("refund", { amount: 55 }, "storage")).body).toMatchObject({ balance: 7, consumed: 3 });
    expect((await told("usage.threshold_reached")).map(({ balance }) => balance.included)).toEqual([10, 100]);
  });
});

test("each subscription's allowance has its own period, and what ends soonest is spent first", async () => {
  const { subscribe, consume, balance, on } = await setUpCredits();
  const booster = await subscribe("booster");
  await on("01-20");
  const pro = await subscribe("pro");
  await consume(70);
  expect(await balance()).toMatchObject({
    included: 1050,
    ...resetsOn("02-20"),
    parts: [
      { id: booster.id, remaining: 0, expiresAt: "2030-02-10T00:00:00.000Z" },
      { id: pro.id, remaining: 980, expiresAt: "2030-02-20T00:00:00.000Z" },
    ],
  });
  await on("02-10");
  expect(await balance()).toMatchObject({ balance: 1030, consumed: 70 });
});

test("rollover gathers up to its maximum with no call, and goes with its subscription", async () => {
  const { s, sent, subscribe, buy, consume, balance, left, on } = await setUpCredits();
  const subscription = await subscribe("saver");
  await buy("pack");
  await on("02-10");
  expect(await left()).toBe(400 + 400 + 300);
  await on("06-10");
  const { parts } = (await consume(500)).body;
  expect(parts.map(({ source, remaining }) => [source, remaining])).toEqual([
    ["subscription", 0],
    ["rollover", 500],
    ["credits", 300],
  ]);
  await sent(s.cancel(subscription));
  expect(await balance()).toMatchObject({ balance: 400 });
});

test("an unlimited allowance spends nothing else", async () => {
  const { s, sent, subscribe, buy, consume, meter, get, left } = await setUpCredits();
  await buy("short-pack");
  const subscription = await subscribe("endless");
  const most = Number.MAX_SAFE_INTEGER;
  expect((await consume(1e12)).body).toMatchObject({ unlimited: true, balance: most, consumed: 1e12, overage: 0 });
  expect(await get("entitlements/api-calls/has")).toBe(true);
  expect((await meter("record", { amount: most })).status).toBe(400);
  await sent(s.cancel(subscription));
  expect(await left()).toBe(350);
});

test("a pack expires on time even if its timer is late, and the app is told", async () => {
  const { billhook, buy, consume, left, told } = await setUpCredits();
  await buy("short-pack");
  await consume(200);
  const before = (await told("entitlements.updated")).length;
  billhook.clock.jump(20 * DAY - 1);
  expect(await left()).toBe(150);
  billhook.clock.jump(1);
  expect(await left()).toBe(100);
  await billhook.advance(10 * MINUTE);
  expect(await told("entitlements.updated")).toHaveLength(before + 1);
});

test("a subscription with more meters than a commit has writes can still move", async () => {
  const each = (value: object) => Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`meter-${n}`, value]));
  const products = [{ ...config.products[2], entitlements: each({ included: 10 }) }];
  const entitlements = each({ type: "meter", reset: "monthly" });
  const { post, meter, subscribe } = await setUpCredits({ config: { entitlements, products } });
  const { id } = await subscribe("pro");
  await meter("consume", { amount: 4 }, "meter-119");
  expect((await post("ownership", { stripeId: id, customerId: "other" })).status).toBe(200);
  expect((await meter("consume", { customerId: "other", amount: 1 }, "meter-119")).body.balance).toBe(5);
});

const periodOf = ({ items }, start: number) => ({
  items: { ...items, data: items.data.map((item) => ({ ...item, current_period_start: start })) },
});

test("on a test clock, each renewal starts full however little of our time has passed", async () => {
  const { s, sent, subscribe, consume, left } = await setUpCredits();
  const subscription = await subscribe("saver", { test_clock: "clock_1" });
  for (const [months, expected] of [
    [1, 500],
    [2, 600],
  ]) {
    await consume(300);
    s.wait();
    await sent(s.update(subscription, periodOf(subscription, subscription.created + months * 31 * 86_400)));
    expect(await left()).toBe(expected);
  }
});

test("a free month that is heard of just after the reset adds no second allowance", async () => {
  const { billhook, s, sent, subscribe, consume, left, on } = await setUpCredits();
  const subscription = await subscribe("saver");
  await consume(300);
  await on("02-10");
  await billhook.advance(5000);
  const [start, end] = ["02-10", "03-10"].map((day) => Date.parse(`2030-${day}`) / 1000);
  const trial = { status: "trialing", trial_end: end, billing_cycle_anchor: end };
  await sent(s.update(subscription, { ...trial, ...periodOf(subscription, start) }));
  expect(await left()).toBe(500);
});
