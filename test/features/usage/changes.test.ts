// What was spent stays where it belongs while parts, owners and the config change around it.
import { describe, expect, test } from "vitest";
import { DAY } from "../../support/billhook.ts";
import { PRICE, setUpCredits, until, withCalls } from "./support.ts";

test("a gauge's total lies on the parts that remain", async () => {
  const { grant, revoke, subscribe, meter, balance, on } = await setUpCredits();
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
    const { s, sent, contract, subscribe, consume, balance, on } = await setUpCredits();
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
    const { contract, consume, left, on } = await setUpCredits();
    await contract("2030-01-01");
    await consume(5000);
    await on("01-21");
    await contract("2030-01-21");
    expect(await left()).toBe(5000);
  });
});

describe("a hold that is given back", () => {
  test("after a reset leaves the overage that came before it", async () => {
    const { proWithOverage, consume, credit, hold, closed, on } = await setUpCredits();
    await proWithOverage();
    await consume(1300);
    await credit(500, until("02-10"));
    await on("02-09T23:59Z");
    await hold(500);
    await on("02-11");
    expect(await closed()).toMatchObject([{ overage: 300 }]);
  });

  test("covers a later hold, though the subscription has ended", async () => {
    const { s, sent, proWithOverage, hold, settle, closed } = await setUpCredits();
    const subscription = await proWithOverage();
    const [first, second] = [await hold(1000), await hold(200)];
    await sent(s.cancel(subscription));
    await settle(first, 50);
    await settle(second, 200);
    expect(await closed()).toEqual([]);
  });

  test("returns the credits and the debt that only it had caused, once", async () => {
    const { buy, meter, hold, settle, refund, on } = await setUpCredits();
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

  test.each([
    [[300], [0], 400],
    [[300], [100], 300],
    [[200, 200], [200, 0], 200],
  ])("after a reset rolls over like the rest: %j settled for %j leave %i", async (amounts, used, rolled) => {
    const { subscribe, hold, settle, left, on } = await setUpCredits();
    await subscribe("saver");
    await on("02-09T23:59Z");
    const holds = [];
    for (const amount of amounts) holds.push(await hold(amount));
    await on("02-10T00:01Z");
    for (const [n, held] of holds.entries()) await settle(held, used[n]);
    expect(await left()).toBe(400 + rolled);
  });

  test("after a reset adds no more rollover than its maximum", async () => {
    const { subscribe, hold, settle, on } = await setUpCredits();
    await subscribe("saver");
    await on("03-09T23:59Z");
    const held = await hold(700);
    await on("03-10T00:01Z");
    expect((await settle(held, 0)).body.balance).toBe(400 + 600);
  });

  test("leaves the price of the period's overage", async () => {
    const dearer = withCalls("saver", { included: 1000, overage: { allowed: true, ...PRICE, amount: 900 } });
    const { s, sent, proWithOverage, consume, hold, settle, closed, on } = await setUpCredits({ config: dearer });
    const subscription = await proWithOverage();
    await consume(1200);
    await sent(s.switchPlan(subscription, "price_saver"));
    await settle(await hold(1), 0);
    await on("02-11");
    expect(await closed()).toMatchObject([{ overage: 200, overagePrice: PRICE }]);
  });

  test("covers no overage with credits that were revoked or refunded", async () => {
    const { s, sent, proWithOverage, consume, credit, buy, revoke, hold, settle } = await setUpCredits();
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

describe("a refund undoes the latest use", () => {
  test("and not the debt of an earlier period", async () => {
    const { subscribe, meter, consume, refund, on } = await setUpCredits();
    await subscribe("pro");
    await meter("record", { amount: 2500 });
    await on("02-11");
    await meter("settings", { overageEnabled: true });
    await consume(400);
    expect(await refund(399)).toMatchObject({ overage: 1, debt: 500 });
  });

  test("in the part that it came from, unless that was revoked", async () => {
    const { credit, revoke, consume, refund, left, on } = await setUpCredits();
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

test("rollover is cut to a lower maximum", async () => {
  const { s, sent, subscribe, left, on } = await setUpCredits({
    config: withCalls("pro", { included: 1, rollover: { max: 7 } }),
  });
  const subscription = await subscribe("saver");
  await on("02-11");
  await sent(s.switchPlan(subscription, "price_pro"));
  expect(await left()).toBe(8);
});

test("debt that takes an allowance counts towards its thresholds", async () => {
  const { meter, consume, told, on } = await setUpCredits();
  await meter("record", { amount: 190 });
  await on("02-02");
  await consume(10);
  expect((await told("usage.threshold_reached")).map(({ percent }) => percent)).toEqual([50, 100, 50, 100]);
});

test("a free month of 30 days is one allowance in February too", async () => {
  const { billhook, grant, consume, left, on } = await setUpCredits();
  await on("02-05");
  await grant({ productKey: "pro", ...until("03-07") });
  await consume(1000);
  await billhook.skip(29 * DAY);
  expect(await left()).toBe(0);
});

describe("overage is billed at the price at which it was taken", () => {
  const DEARER = { ...PRICE, amount: 900 };
  const dearer = withCalls("pro", { included: 1000, overage: { allowed: true, ...DEARER, max: 500 } });

  test("when the price changes within a period, which still has one maximum", async () => {
    const { proWithOverage, consume, deploy, closed, get, on } = await setUpCredits();
    await proWithOverage();
    await consume(1200);
    await on("01-20");
    await deploy(dearer);
    await consume(100);
    expect([(await consume(201)).status, (await consume(1)).body.overage, await closed()]).toEqual([429, 301, []]);
    await on("02-11");
    const [first, second] = (await get("usage/api-calls/periods")).periods.reverse();
    expect([first, second]).toMatchObject([
      { consumed: 1200, overage: 200, overagePrice: PRICE, periodStart: "2030-01-10T00:00:00.000Z" },
      { consumed: 101, overage: 101, overagePrice: DEARER, periodEnd: "2030-02-10T00:00:00.000Z" },
    ]);
    expect(first.periodEnd).toBe(second.periodStart);
    expect(await closed()).toHaveLength(2);
  });

  test("less what was refunded, newest first", async () => {
    const { proWithOverage, consume, refund, deploy, closed, on } = await setUpCredits();
    await proWithOverage();
    await consume(1200);
    await deploy(dearer);
    await consume(100);
    await refund(150);
    await consume(20);
    await on("02-11");
    expect((await closed()).map(({ overage, overagePrice }) => [overage, overagePrice.amount]).sort()).toEqual([
      [150, 50],
      [20, 900],
    ]);
  });

  test("or held, though the hold is settled after the period's end", async () => {
    const { proWithOverage, consume, hold, settle, deploy, closed, on } = await setUpCredits();
    await proWithOverage();
    await on("02-09T12:00Z");
    const held = await hold(1200, { ttlSeconds: 86_400 });
    await deploy(dearer);
    await consume(100);
    await on("02-10T01:00Z");
    await settle(held, 1200);
    expect((await closed()).map(({ overage, overagePrice }) => [overage, overagePrice.amount]).sort()).toEqual([
      [100, 900],
      [200, 50],
    ]);
  });
});
