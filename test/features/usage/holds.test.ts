import { describe, expect, test } from "vitest";
import { TASK_LOG } from "../../../lib/engine/ledger.ts";
import { shardsOf } from "../../../lib/engine/store/keys.ts";
import { MINUTE, SECOND } from "../../support/billhook.ts";
import { PRICE, setUpCredits } from "./support.ts";

async function withOverage() {
  const system = await setUpCredits();
  return { ...system, subscription: await system.proWithOverage() };
}

describe("spends at once", () => {
  test("each keyed one answers with the balance just after it", async () => {
    const { consume } = await setUpCredits();
    await consume(1);
    const answers = await Promise.all([1, 2, 3, 4, 5].map((n) => consume(10, `job ${n}`)));
    expect(answers.map(({ body }) => body.balance).sort()).toEqual([49, 59, 69, 79, 89]);
  });

  test("a twin that is slow to write counts once, though the first has left the journal meanwhile", async () => {
    const { billhook, consume, left } = await setUpCredits();
    for (const _ of [1, 2]) await consume(1);
    const { store } = billhook.system.context;
    const add = store.add.bind(store);
    store.add = async (write) => {
      store.add = add;
      await consume(10, "job");
      for (let n = 0; n < 25; n++) await consume(1);
      return add(write);
    };
    expect([(await consume(10, "job")).status, await left()]).toEqual([200, 63]);
  });

  test("a key still counts once, long after it has left the journal", async () => {
    const { consume, left } = await setUpCredits();
    for (const _ of [1, 2]) for (let n = 0; n < 40; n++) await consume(2, `job ${n}`);
    expect([(await consume(3, "job 0")).status, await left()]).toEqual([409, 20]);
  });
});

describe("a hold", () => {
  test("counts once, and is settled once", async () => {
    const { hold, settle, consume, balance } = await setUpCredits();
    const held = await hold(80, { idempotencyKey: "call" });
    expect(held).toMatchObject({
      balance: 20,
      held: 80,
      consumed: 0,
      status: "held",
      expiresAt: "2030-01-10T00:15:00.000Z",
    });
    expect(await hold(80, { idempotencyKey: "call" })).toEqual(held);
    expect((await consume(21)).status).toBe(429);

    for (const _ of [1, 2]) expect((await settle(held, 30)).body).toMatchObject({ balance: 70, held: 0, consumed: 30 });
    expect((await settle(held, 31)).status).toBe(409);
    expect(await hold(80, { idempotencyKey: "call" })).toMatchObject({ holdId: held.holdId, status: "ended" });
    expect((await balance()).balance).toBe(70);
  });

  test("that lapses is given back, and settling it then records the amount", async () => {
    const { billhook, hold, settle, consume, left } = await setUpCredits();
    const held = await hold(80, { ttlSeconds: 60 });
    billhook.clock.jump(60 * SECOND);
    expect(await left()).toBe(100);
    await consume(90);
    expect((await settle(held, 30)).body).toMatchObject({ balance: 0, debt: 20 });
  });

  test("is found only by its own customer and meter, and bad input is refused", async () => {
    const { hold, settle, meter } = await setUpCredits();
    const { holdId } = await hold(5);
    const answers = [
      await settle({ holdId: "hold_nothing" }, 1),
      await settle({ holdId: "nothing" }, 1),
      await meter(`holds/${holdId}/settle`, { customerId: "other", amount: 1 }),
      await meter(`holds/${holdId}/settle`, { amount: 1 }, "storage"),
      await settle({ holdId }, -1),
      await meter("holds", { amount: 1 }),
      await meter("holds", { amount: 1, idempotencyKey: "k", ttlSeconds: 86_401 }),
      await meter("consume", { amount: 1, note: "unknown" }),
      await meter("holds", { amount: 96, idempotencyKey: "k" }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 404, 400, 400, 400, 400, 429]);
  });

  test("gives credits back after a reset, but no allowance", async () => {
    const { buy, hold, settle, on } = await setUpCredits();
    await buy("pack");
    await on("01-31T23:59Z");
    const held = await hold(250);
    await on("02-01T00:01Z");
    expect((await settle(held, 40)).body).toMatchObject({ balance: 400, consumed: 0 });
  });

  test("leaves no overage behind that only it had caused", async () => {
    const { hold, settle, consume } = await withOverage();
    const held = await hold(1000);
    expect((await consume(100)).body.overage).toBe(100);
    expect((await settle(held, 300)).body).toMatchObject({ balance: 600, consumed: 400, overage: 0 });
  });
});

describe("a batch", () => {
  const records = Array.from({ length: 500 }, (_, n) => ({
    customerId: n % 2 ? "acme" : "other",
    key: "api-calls",
    amount: 1,
  }));

  test("that was cut short is finished by its repeat", async () => {
    const { billhook, post, balance } = await setUpCredits();
    const { store } = billhook.system.context;
    const write = store.write.bind(store);
    store.write = (writes) =>
      writes[0].item?.pk === "customer#other" ? Promise.reject(new Error("Cut short")) : write(writes);
    expect((await post("usage/record", { idempotencyKey: "flush", records })).status).toBe(500);
    store.write = write;

    for (const _ of [1, 2])
      expect((await post("usage/record", { idempotencyKey: "flush", records })).body).toEqual({ recorded: 500 });
    const other = await billhook.api("GET", "/v1/usage/api-calls/balance?customerId=other");
    expect([await balance(), other.body]).toMatchObject(Array(2).fill({ consumed: 250, debt: 150 }));
  });

  test("is refused whole for one bad record, one too many, or a key that was used otherwise", async () => {
    const { post, balance } = await setUpCredits();
    const send = async (some: object[]) =>
      (await post("usage/record", { idempotencyKey: "flush", records: some })).status;
    const [one] = records.slice(1);
    const bad = [
      [one, { ...one, key: "typo" }],
      [one, { ...one, key: "sso" }],
      [one, { ...one, amount: 0 }],
      [one, ...records],
    ];
    expect(await Promise.all(bad.map(send))).toEqual([404, 400, 400, 400]);
    expect([await send([one]), await send([one, one]), (await balance()).consumed]).toEqual([200, 409, 1]);
  });
});

test("each threshold is announced once in a period, with the balance that reached it", async () => {
  const { consume, meter, told, on } = await setUpCredits();
  await Promise.all(Array.from({ length: 30 }, (_, n) => consume(2, `job ${n}`)));
  await meter("refund", { amount: 60 });
  await consume(60);
  await on("02-01");
  await meter("record", { amount: 130 });
  const reached = (await told("usage.threshold_reached")).map(({ percent, balance }) => [percent, balance.consumed]);
  expect(reached).toEqual([
    [50, 50],
    [50, 130],
    [100, 130],
  ]);
});

describe("overage", () => {
  test("stops at its maximum, with holds counted, and what is recorded beyond it is debt", async () => {
    const { hold, consume, meter } = await withOverage();
    await hold(1200);
    expect([(await consume(301)).status, (await consume(300)).status]).toEqual([429, 200]);
    expect((await meter("record", { amount: 7 })).body).toMatchObject({ overage: 300, debt: 7 });
  });

  test("reads as off while the plan forbids it, and keeps the price at which it was taken", async () => {
    const { s, sent, subscription, consume, balance, closed, on } = await withOverage();
    await consume(1250);
    await sent(s.switchPlan(subscription, "price_saver"));
    expect(await balance()).toMatchObject({ overageAllowed: false, overageEnabled: false, overage: 250 });
    await on("02-10T00:10Z");
    expect(await closed()).toMatchObject([
      { overage: 250, overagePrice: PRICE, stripeSubscriptionId: subscription.id },
    ]);
  });

  test("closes when its subscription ends", async () => {
    const { s, sent, subscription, consume, closed, on } = await withOverage();
    await consume(1100);
    await on("01-20");
    await sent(s.cancel(subscription));
    const bounds = { periodStart: "2030-01-10T00:00:00.000Z", periodEnd: "2030-01-20T00:00:00.000Z" };
    expect(await closed()).toMatchObject([{ ...bounds, consumed: 1100, overage: 100 }]);
    await on("03-01");
    expect(await closed()).toHaveLength(1);
  });

  test("closes only once its holds are over, by being settled or by lapsing", async () => {
    const { billhook, hold, settle, consume, get, closed, on } = await withOverage();
    await consume(1000);
    await on("02-09T23:59Z");
    const [settled] = [await hold(200), await hold(100, { ttlSeconds: 3600 })];
    await billhook.advance(5 * MINUTE);
    await settle(settled, 150);
    expect([await closed(), (await get("usage/api-calls/periods")).periods]).toEqual([[], []]);
    await billhook.advance(60 * MINUTE);
    expect(await closed()).toMatchObject([{ consumed: 1150, overage: 150 }]);
  });

  test("is not needed for a period to be listed with all=true", async () => {
    const { consume, get, on } = await withOverage();
    for (const [month, amount] of [5, 1001, 7, 8].entries()) {
      await consume(amount);
      await on(`0${month + 2}-10`);
    }
    const first = await get("usage/api-calls/periods?all=true&limit=2");
    const rest = await get(`usage/api-calls/periods?all=true&cursor=${first.nextCursor}`);
    expect([...first.periods, ...rest.periods].map(({ consumed }) => consumed)).toEqual([8, 7, 1001, 5]);
    expect((await get("usage/api-calls/periods")).periods).toMatchObject([{ consumed: 1001 }]);
  });
});

test("with no receiver of usage.updated a spend leaves no task, and a new receiver hears of the next", async () => {
  const { billhook, app, consume } = await setUpCredits();
  await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
  await billhook.advance(MINUTE);
  const { store } = billhook.system.context;
  const tasks = async () =>
    (await Promise.all(shardsOf(TASK_LOG).map((pk) => store.queryIndex({ pk, limit: 100 })))).flat();
  const before = await tasks();
  await consume(1);
  expect(await tasks()).toEqual(before);

  const late = await billhook.receiver({ events: ["usage.updated"] });
  await consume(1);
  await billhook.settle();
  expect(late.events()).toMatchObject([{ data: { balance: { consumed: 2 } } }]);
});

test("with no receiver of usage.updated, the spends of many customers share no item", async () => {
  const { billhook, app, meter } = await setUpCredits();
  await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
  const { store } = billhook.system.context;
  const get = store.get.bind(store);
  const reads = new Map<string, number>();
  store.get = (keys, options) => {
    const isOfSpend = keys.some(({ sk }) => sk === "meter#api-calls");
    for (const { pk } of isOfSpend ? keys : []) reads.set(pk, (reads.get(pk) ?? 0) + 1);
    return get(keys, options);
  };
  for (let n = 0; n < 80; n++) await meter("consume", { customerId: `customer ${n}`, amount: 1 });
  expect([reads.size > 80, [...reads].filter(([, count]) => count >= 20)]).toEqual([true, []]);
});
