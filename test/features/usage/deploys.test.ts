// A deploy's terms apply from the deploy, whether or not a customer spends.
import { describe, expect, test } from "vitest";
import { config, setUpCredits, withCalls } from "./support.ts";

const withReset = (reset?: string) => ({
  ...config,
  entitlements: { ...config.entitlements, "api-calls": { type: "meter", reset } },
});

describe("a deploy leaves past periods as they were", () => {
  test.each([0, 1])("when it adds rollover, after a spend of %i", async (amount) => {
    const { subscribe, consume, deploy, left, on } = await setUpCredits();
    await subscribe("pro");
    if (amount) await consume(amount);
    await on("04-15");
    await deploy(withCalls("pro", { included: 1000, rollover: { max: 5000 } }));
    expect(await left()).toBe(1000);
    await on("06-15");
    expect(await left()).toBe(3000);
  });

  test.each([0, 300])("when it lowers an allowance that rolls over, after a spend of %i", async (amount) => {
    const { subscribe, consume, deploy, left, on } = await setUpCredits();
    await subscribe("saver");
    if (amount) await consume(amount);
    await on("02-15");
    await deploy(withCalls("saver", { included: 50, rollover: { max: 600 } }));
    expect(await left()).toBe(50 + 400 - amount);
  });
});

describe("a customer who has only the default product", () => {
  async function afterDeploy(amount: number, next: object, options = {}) {
    const system = await setUpCredits(options);
    await system.meter("record", { amount });
    await system.on("01-20T12:00Z");
    await system.deploy(next);
    return system;
  }

  test("gathers a new rollover from the next reset", async () => {
    const next = withCalls("free", { included: 100, rollover: { max: 500 } });
    const { left, consume, on } = await afterDeploy(30, next);
    await on("03-05");
    expect([await left(), (await consume(1)).body.balance]).toEqual([270, 269]);
  });

  test("gathers no more of a rollover that was removed", async () => {
    const before = { config: withCalls("free", { included: 100, rollover: { max: 500 } }) };
    const { left, on } = await afterDeploy(30, config, before);
    await on("03-05");
    expect(await left()).toBe(100);
  });

  test("pays debt from the new allowance in each period since", async () => {
    const { balance, on } = await afterDeploy(1000, withCalls("free", { included: 400 }));
    await on("03-05");
    expect(await balance()).toMatchObject({ balance: 200, debt: 0 });
  });

  test("keeps what was spent until the first end of a new reset", async () => {
    const { left, on } = await afterDeploy(30, withReset("daily"));
    expect(await left()).toBe(70);
    await on("01-21");
    expect(await left()).toBe(100);
  });

  test("does not get a past period's use back when the meter becomes a gauge", async () => {
    const { left } = await afterDeploy(30, withReset(), { config: withReset("daily") });
    expect(await left()).toBe(100);
  });

  test("is not written by a deploy that leaves their terms alone, and still takes the next", async () => {
    const { billhook, deploy, left, on } = await afterDeploy(30, withCalls("pro", { included: 5 }));
    const [stored] = await billhook.system.context.store.get([{ pk: "customer#acme", sk: "meter#api-calls" }]);
    expect(stored.version).toBe(1);
    await deploy(withCalls("free", { included: 50, rollover: { max: 500 } }));
    await on("02-05");
    expect(await left()).toBe(70);
  });
});
