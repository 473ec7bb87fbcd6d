// What was spent stays where it belongs while parts, owners and the config change around it.
import { describe, expect, test } from "vitest";
import { DAY, MINUTE } from "../../support/billhook.ts";
import { config, PRICE, setUpCredits } from "./support.ts";

const until = (day: string) => ({ expiresAt: `2030-${day}T00:00:00Z` });
const withCalls = (key: string, calls: object) => ({
  ...config,
  products: config.products.map((plan) =>
    plan.key === key ? { ...plan, entitlements: { "api-calls": calls } } : plan,
  ),
});

async function setUp(options = {}) {
  const system = await setUpCredits(options);
  const { billhook, post, meter } = system;
  return {
    ...system,
    credit: (amount: number, fields = {}) => system.grant({ key: "api-calls", amount, ...fields }),
    refund: async (amount: number) => (await meter("refund", { amount })).body,
    closed: async () => (await system.told("usage.period_closed")).map(({ period }) => period),
    leftOfOther: async () => (await billhook.api("GET", "/v1/usage/api-calls/balance?customerId=other")).body.balance,
    contract: (startsAt: string) =>
      billhook.api("PUT", "/v1/contracts/acme", { startsAt, entitlements: { "api-calls": { included: 5000 } } }),
    async move({ id }: { id: string }) {
      await post("ownership", { stripeId: id, customerId: "other" });
      await billhook.settle();
    },
    async deploy(next: object) {
      await billhook.restart({ config: next });
      await billhook.advance(10 * MINUTE);
    },
    async proWithOverage() {
      const subscription = await system.subscribe("pro");
      await meter("settings", { overageEnabled: true });
      return subscription;
    },
  };
}

test("a gauge's total lies on the parts that remain", async () => {
  const { grant, revoke, subscribe, meter, balance, on } = await setUp();
  await grant({ key: "storage", amount: 50, ...until("01-20") });
  await meter("consume", { amount: 55 }, "storage");
  await on("01-21");
  expect((await meter("refund", { amount: 5 }, "storage")).body).toMatchObject({ consumed: 50, balance: 0, debt: 0 });
  const lasting = await grant({ key: "storage", amount: 45 });
  expect((await balance("storage")).balance).toBe(5);
  await revoke(lasting);
  await subscribe("pro");
  expect(await balance("storage")).toMatchObject({ consumed: 50, balance: 50 });
});

describe("a contract's allowance", () => {
  test("is not refilled by subscriptions that come and go", async () => {
    const { s, sent, contract, subscribe, consume, balance, on } = await setUp();
    await contract("2030-01-01");
    await consume(5000);
    await subscribe("booster");
    const pro = await subscribe("pro");
    expect((await balance()).balance).toBe(50);
    await on("02-01");
    await consume(5050);
    await sent(s.cancel(pro));
    expect(await balance()).toMatchObject({ balance: 0, resets: "2030-03-01T00:00:00.000Z" });
  });

  test("starts full with a new start", async () => {
    const { contract, consume, left, on } = await setUp();
    await contract("2030-01-01");
    await consume(5000);
    await on("01-21");
    await contract("2030-01-21");
    expect(await left()).toBe(5000);
  });
});

describe("a hold that is given back", () => {
  test("after a reset leaves the overage that came before it", async () => {
    const { proWithOverage, consume, credit, hold, closed, on } = await setUp();
    await proWithOverage();
    await consume(1300);
    await credit(500, until("02-10"));
    await on("02-09T23:59Z");
    await hold(500);
    await on("02-11");
    expect(await closed()).toMatchObject([{ overage: 300 }]);
  });

  test("covers a later hold, though the subscription has ended", async () => {
    const { s, sent, proWithOverage, hold, settle, closed } = await setUp();
    const subscription = await proWithOverage();
    const [first, second] = [await hold(1000), await hold(200)];
    await sent(s.cancel(subscription));
    await settle(first, 50);
    await settle(second, 200);
    expect(await closed()).toEqual([]);
  });

  test("returns the credits and the debt that only it had caused, once", async () => {
    const { buy, meter, hold, settle, refund, on } = await setUp();
    await buy("pack");
    await on("01-31T23:59Z");
    const held = await hold(100);
    await meter("record", { amount: 60 });
    await on("02-01T00:01Z");
    expect((await settle(held, 0)).body.balance).toBe(400);
    expect((await refund(60)).balance).toBe(400);

    await on("02-28T23:59Z");
    const all = await hold(400);
    await meter("record", { amount: 30 });
    await on("03-01T00:01Z");
    expect((await settle(all, 0)).body).toMatchObject({ balance: 400, debt: 0 });
  });

  test("leaves the price of the period's overage", async () => {
    const dearer = withCalls("saver", { included: 1000, overage: { allowed: true, ...PRICE, amount: 900 } });
    const { s, sent, proWithOverage, consume, hold, settle, closed, on } = await setUp({ config: dearer });
    const subscription = await proWithOverage();
    await consume(1200);
    await sent(s.switchPlan(subscription, "price_saver"));
    await settle(await hold(1), 0);
    await on("02-11");
    expect(await closed()).toMatchObject([{ overage: 200, overagePrice: PRICE }]);
  });

  test("covers no overage with credits that were revoked or refunded", async () => {
    const { s, sent, proWithOverage, consume, credit, buy, revoke, hold, settle } = await setUp();
    await proWithOverage();
    await consume(1000);
    const [grant, pack] = [await credit(100), await buy("pack")];
    const held = await hold(400);
    await revoke(grant);
    await sent(s.refund(pack, 5000));
    await consume(300);
    expect((await settle(held, 0)).body).toMatchObject({ overage: 300, balance: 0 });
  });
});

describe("a pack that moves", () => {
  test("is the one that was spent, and its spender owes for it when it is refunded", async () => {
    const { s, sent, buy, consume, move, left, leftOfOther, on } = await setUp();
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
    const { s, sent, buy, consume, move, leftOfOther, on } = await setUp();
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
    const { buy, subscribe, hold, settle, move, leftOfOther } = await setUp();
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
  const { s, sent, buy, consume, left, on } = await setUp();
  const pack = await buy("short-pack");
  await consume(250);
  await on(day);
  const dispute = await sent(s.dispute(pack));
  await on("03-15");
  await sent(s.closeDispute(dispute, status));
  await buy("pack");
  expect(await left()).toBe(expected);
});

describe("a refund undoes the latest use", () => {
  test("and not the debt of an earlier period", async () => {
    const { subscribe, meter, consume, refund, on } = await setUp();
    await subscribe("pro");
    await meter("record", { amount: 2500 });
    await on("02-11");
    await meter("settings", { overageEnabled: true });
    await consume(400);
    expect(await refund(399)).toMatchObject({ overage: 1, debt: 500 });
  });

  test("in the part that it came from, unless that was revoked", async () => {
    const { credit, revoke, consume, refund, left, on } = await setUp();
    const lasting = await credit(500);
    await consume(500);
    await credit(300, until("01-20"));
    await consume(300);
    await refund(300);
    await on("01-21");
    expect(await left()).toBe(100);
    await revoke(lasting);
    expect((await refund(410)).balance).toBe(10);
  });
});

describe("a deploy leaves past periods as they were", () => {
  test.each([0, 1])("when it adds rollover, after a spend of %i", async (amount) => {
    const { subscribe, consume, deploy, left, on } = await setUp();
    await subscribe("pro");
    if (amount) await consume(amount);
    await on("04-15");
    await deploy(withCalls("pro", { included: 1000, rollover: { max: 5000 } }));
    expect(await left()).toBe(1000);
    await on("06-15");
    expect(await left()).toBe(3000);
  });

  test.each([0, 300])("when it lowers an allowance that rolls over, after a spend of %i", async (amount) => {
    const { subscribe, consume, deploy, left, on } = await setUp();
    await subscribe("saver");
    if (amount) await consume(amount);
    await on("02-15");
    await deploy(withCalls("saver", { included: 50, rollover: { max: 600 } }));
    expect(await left()).toBe(50 + 400 - amount);
  });
});

test("rollover is cut to a lower maximum", async () => {
  const { s, sent, subscribe, left, on } = await setUp({
    config: withCalls("pro", { included: 1, rollover: { max: 7 } }),
  });
  const subscription = await subscribe("saver");
  await on("02-11");
  await sent(s.switchPlan(subscription, "price_pro"));
  expect(await left()).toBe(8);
});

test("debt that takes an allowance counts towards its thresholds", async () => {
  const { meter, consume, told, on } = await setUp();
  await meter("record", { amount: 190 });
  await on("02-02");
  await consume(10);
  expect((await told("usage.threshold_reached")).map(({ percent }) => percent)).toEqual([50, 100, 50, 100]);
});

test("a free month of 30 days is one allowance in February too", async () => {
  const { billhook, grant, consume, left, on } = await setUp();
  await on("02-05");
  await grant({ productKey: "pro", ...until("03-07") });
  await consume(1000);
  await billhook.skip(29 * DAY);
  expect(await left()).toBe(0);
});
