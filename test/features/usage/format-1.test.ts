// The recorded store in test/upgrade has the usual meters. This is the one whose single allowance becomes two.
import { expect, test } from "vitest";
import { meterKey } from "../../../lib/features/usage/meters.ts";
import { setUpCredits } from "./support.ts";

test("a meter of format 1 with two plans keeps its balance, and is refilled when it would have been", async () => {
  const { billhook, subscribe, buy, consume, balance, left, on } = await setUpCredits();
  await subscribe("booster");
  await on("01-20");
  await subscribe("pro");
  await buy("pack");
  const meter = {
    terms: { included: 1050, credits: 300, overageAllowed: true },
    reset: "monthly",
    lastMoveAt: 0,
    periodStart: Date.parse("2030-01-10"),
    periodEnd: Date.parse("2030-02-10"),
    overageEnabled: false,
    allowanceUsed: 30,
    creditsUsed: 0,
    overage: 0,
    creditsUsedBefore: 120,
    creditsRefundable: 0,
  };
  const data = { meter, announcing: false, writtenAt: billhook.clock.now() };
  const item = { ...meterKey("acme", "api-calls"), version: 4, data, count: 15 };
  await billhook.system.context.store.write([{ op: "put", item }]);

  expect(await balance()).toMatchObject({ balance: 1005 + 180, consumed: 45 });
  expect((await consume(1)).body.balance).toBe(1004 + 180);
  await on("02-10");
  expect(await left()).toBe(1050 + 180);
});
