import { describe, expect, test } from "vitest";
import { setUpApi } from "../../api/support.ts";
import { accessOf, credits, MINUTE, owned, SECOND } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

const at = (time: string) => ({ now: Date.parse(time) });
const statusesOf = async (calls) => (await Promise.all(calls)).map(({ status }) => status).sort();

async function subscribed(time: string, price = "price_pro") {
  const system = await setUpApi(at(time));
  const subscription = system.s.subscribe(system.cus, price, owned("acme"));
  await system.billhook.send();
  return { ...system, subscription };
}

describe("spending", () => {
  test("it is all or nothing, and parallel spenders take exactly what there is", async () => {
    const { consume, balance, get } = await setUpApi();
    expect((await consume(101)).status).toBe(429);
    const statuses = await statusesOf(Array.from({ length: 40 }, (_, n) => consume(4, n % 2 ? `job-${n}` : undefined)));
    expect(statuses).toEqual([...Array(25).fill(200), ...Array(15).fill(429)]);
    expect(await balance()).toMatchObject({ balance: 0, consumed: 100 });
    expect(await get("entitlements/api-calls/has")).toBe(false);
  });

  test("a key counts once, even at once, for the last units, and in the next period", async () => {
    const { consume, balance, meter, travelTo } = await setUpApi(at("2030-01-10"));
    expect(await statusesOf(Array.from({ length: 10 }, () => consume(100, "k")))).toEqual(Array(10).fill(200));
    expect((await consume(99, "k")).status).toBe(409);
    for (let n = 0; n < 2; n++) await meter("refund", { amount: 10, idempotencyKey: "k" });
    expect((await balance()).balance).toBe(10);
    expect((await meter("consume", { customerId: "other", amount: 1, idempotencyKey: "k" })).body.balance).toBe(99);

    await travelTo("2030-02-01");
    expect((await consume(100, "k")).body.balance).toBe(100);
  });

  test("a refused spend leaves its key free, and a refund gives no more than was spent", async () => {
    const { consume, meter } = await setUpApi();
    await consume(500, "k");
    expect((await consume(5, "k")).body.balance).toBe(95);
    expect((await meter("refund", { amount: 50 })).body).toMatchObject({ balance: 100, consumed: 0 });
  });

  test("the allowance goes first, and credits outlive the period", async () => {
    const { billhook, s, cus, consume, balance, travelTo } = await setUpApi(at("2030-01-10"));
    const pack = s.checkout(cus, credits("acme"));
    await billhook.send();
    await consume(400);
    await travelTo("2030-02-01");
    expect(await balance()).toMatchObject({ balance: 800, consumed: 0 });

    s.refund(pack, 5000);
    await billhook.send();
    expect((await balance()).balance).toBe(100);
  });

  test("a key counts in a header too, and a misspelt one is refused", async () => {
    const { billhook, meter, balance } = await setUpApi();
    const headers = { "x-guapocado-key": billhook.serverKey, "Idempotency-Key": "job" };
    const request = { method: "POST", headers, body: JSON.stringify({ customerId: "acme", amount: 10 }) };
    for (const _ of [1, 2]) await fetch(`${billhook.url}/v1/usage/api-calls/consume`, request);
    const { status, body } = await meter("consume", { amount: 1, idempotency_key: "other" });
    expect([status, body.error]).toEqual([400, '"idempotency_key" should be spelt idempotencyKey']);
    expect((await balance()).consumed).toBe(10);
  });

  test("a refund just after a reset gives the credits back, once, and no allowance", async () => {
    const { billhook, s, cus, consume, meter, travelTo } = await setUpApi(at("2030-01-31T23:59:00Z"));
    s.checkout(cus, credits("acme"));
    await billhook.send();
    await consume(400);
    await travelTo("2030-02-01T00:01:00Z");
    for (const _ of [1, 2]) expect((await meter("refund", { amount: 400 })).body.balance).toBe(1100);
  });

  test.each([100, 400, 1400, 2100])(
    "credits stay spent when their packs move, there and back, after a spend of %i",
    async (spent) => {
      const { billhook, s, cus, post, consume } = await setUpApi();
      const moveTo = async (id) => {
        await post("customers", { id, stripeCustomerId: cus.id });
        await billhook.settle();
        return [(await accessOf(billhook, "acme")).calls, (await accessOf(billhook, "other")).calls];
      };
      for (const _ of [1, 2]) s.checkout(cus, { metadata: { productKey: "credits-1000" } });
      s.checkout(s.customer(), credits("other"));
      await billhook.send();
      await moveTo("acme");
      await consume(spent);
      const left = 2100 - spent;
      expect(await moveTo("other")).toEqual([0, 1100 + left]);
      expect(await moveTo("acme")).toEqual([left, 1100]);
      expect(await moveTo("third")).toEqual([0, 1100]);

      s.checkout(s.customer(), credits("acme"));
      await billhook.send();
      expect([(await accessOf(billhook, "acme")).calls, (await accessOf(billhook, "third")).calls]).toEqual([
        1000,
        100 + left,
      ]);
    },
  );

  test("overage needs both the plan and the customer's setting", async () => {
    const { billhook, s, subscription, consume, meter } = await subscribed("2030-01-10", "price_starter");
    await meter("settings", { overageEnabled: true });
    expect((await consume(1001)).status).toBe(429);

    s.switchPlan(subscription, "price_pro");
    await billhook.send();
    expect((await consume(10_005)).body).toMatchObject({ balance: 0, overage: 5 });
    await meter("settings", { overageEnabled: false });
    expect((await consume(1)).status).toBe(429);
  });
});

describe("periods", () => {
  test.each([
    ["monthly", "2030-02-01T00:00:00.000Z"],
    ["weekly", "2030-01-14T00:00:00.000Z"],
    ["daily", "2030-01-11T00:00:00.000Z"],
  ])("with no subscription, a %s allowance resets at %s", async (reset, resets) => {
    const entitlements = { ...config.entitlements, "api-calls": { type: "meter", reset } };
    const options = { ...at("2030-01-10T15:00:00Z"), config: { ...config, entitlements } };
    const { billhook, consume, balance, travelTo } = await setUpApi(options);
    expect((await consume(30)).body.resets).toBe(resets);
    await travelTo(new Date(Date.parse(resets) - 1).toISOString());
    expect((await balance()).balance).toBe(70);
    await billhook.advance(1);
    expect((await balance()).balance).toBe(100);
  });

  test("a yearly plan from the 31st resets on each month's anniversary", async () => {
    const { consume, balance, travelTo } = await subscribed("2030-01-31T09:30:00Z", "price_pro_yearly");
    for (const day of ["02-28", "03-31", "04-30"]) {
      const resets = `2030-${day}T09:30:00.000Z`;
      expect((await consume(1)).body).toMatchObject({ balance: 9999, resets });
      await travelTo(resets);
    }
    expect((await balance()).balance).toBe(10_000);
  });

  test("a period that closed while nothing was spent stays closed when the customer subscribes again", async () => {
    const { billhook, s, cus, subscription, consume, meter, get, balance, travelTo } = await subscribed("2030-01-15");
    await meter("settings", { overageEnabled: true });
    await consume(10_500);
    await travelTo("2030-01-28");
    s.cancel(subscription);
    await billhook.send();
    await travelTo("2030-02-03");
    const { periods } = await get("usage/api-calls/periods");
    expect(periods).toMatchObject([{ periodEnd: "2030-01-28T00:00:00.000Z", overage: 500 }]);

    s.subscribe(cus, "price_pro", owned("acme"));
    await billhook.send();
    expect(await balance()).toMatchObject({ balance: 10_000, overage: 0, resets: "2030-03-03T00:00:00.000Z" });
    await consume(7);
    await travelTo("2030-03-04");
    expect((await get("usage/api-calls/periods")).periods).toEqual(periods);
  });

  test.each([
    [undefined, "monthly", "2030-02-01T00:00:00.000Z"],
    ["monthly", "daily", "2030-01-11T00:00:00.000Z"],
    ["daily", "monthly", "2030-01-11T00:00:00.000Z"],
    ["daily", undefined, "2030-01-11T00:00:00.000Z"],
  ])("an empty meter whose reset goes from %s to %s is full again at %s", async (before, after, resets) => {
    const resetting = (reset) => ({
      config: { ...config, entitlements: { ...config.entitlements, "api-calls": { type: "meter", reset } } },
    });
    const { billhook, consume, balance, travelTo } = await setUpApi({ ...at("2030-01-10"), ...resetting(before) });
    await consume(100);
    await billhook.advance(MINUTE);
    await billhook.restart(resetting(after));
    expect(await balance()).toMatchObject({ balance: 0, resets });
    await travelTo(resets);
    expect((await balance()).balance).toBe(100);
  });

  test("closed periods keep their overage, the last one before anything writes it down", async () => {
    const { consume, meter, get, travelTo } = await subscribed("2030-01-10");
    await meter("settings", { overageEnabled: true });
    for (const [month, amount] of [10_001, 5, 10_003, 10_004].entries()) {
      await consume(amount);
      await travelTo(`2030-0${month + 2}-10`);
    }
    const first = await get("usage/api-calls/periods?limit=1");
    const bounds = { periodStart: "2030-04-10T00:00:00.000Z", periodEnd: "2030-05-10T00:00:00.000Z" };
    expect(first.periods).toMatchObject([{ ...bounds, consumed: 10_004, overage: 4 }]);

    await consume(1);
    const rest = await get(`usage/api-calls/periods?cursor=${first.nextCursor}`);
    expect([rest.periods.map(({ overage }) => overage), rest.nextCursor]).toEqual([[3, 1], null]);
    expect((await get("usage/api-calls/periods")).periods).toEqual([...first.periods, ...rest.periods]);
  });
});

test("usage.updated comes at most once in 10 s, and the last has the final balance", async () => {
  const { billhook, app, consume, balance } = await setUpApi(at("2030-01-10"));
  for (const pause of [...Array(25).fill(1), 9, 11, 3, 19, 1]) {
    await consume(1);
    await billhook.advance(pause * SECOND);
  }
  await billhook.advance(60 * SECOND);

  const events = app.events().filter(({ type }) => type === "usage.updated");
  const times = events.map(({ createdAt }) => Date.parse(createdAt));
  expect(times.length).toBeGreaterThan(4);
  expect(Math.min(...times.slice(1).map((time, n) => time - times[n]))).toBeGreaterThanOrEqual(10 * SECOND);
  expect(events.at(-1)).toMatchObject({
    data: { customerId: "acme", key: "api-calls", balance: await balance() },
    source: { provider: "guapocado" },
  });
});
