// Plays random histories through the API, and compares each balance with a plain list of parts.
import { expect, test } from "vitest";
import { Dice } from "../../simulation/world/dice.ts";
import { DAY, MINUTE, SECOND } from "../../support/billhook.ts";
import { ListOfParts } from "./list-of-parts.ts";
import { setUpCredits } from "./support.ts";

const SEEDS = Number(process.env.SEEDS ?? 20);
const STEPS = 80;

async function play(seed: number) {
  const dice = new Dice(seed);
  const system = await setUpCredits();
  const { billhook, s, meter, sent } = system;
  const model = new ListOfParts(billhook.clock.now());
  const [holds, grants, packs, history] = [[], [], [], []];
  let subscription: ReturnType<typeof s.subscribe>;
  const amount = () => dice.between(1, dice.pick([30, 300, 900]));
  const takeOne = (list) => list.splice(dice.between(0, list.length - 1), 1)[0] ?? [];

  async function wait(ms: number) {
    // Sometimes no timer fires before the next step.
    if (dice.chance(0.3)) billhook.clock.jump(ms);
    else await billhook.skip(ms);
    s.now = billhook.clock.now() / SECOND;
    model.passTime(billhook.clock.now());
  }

  const steps = {
    async consume(wanted = amount()) {
      const status = model.canTake(wanted) ? 200 : 429;
      expect((await meter("consume", { amount: wanted, idempotencyKey: `${history.length}` })).status).toBe(status);
      if (status === 200) model.record(wanted);
    },
    async record(used = amount()) {
      await meter("record", { amount: used });
      model.record(used);
    },
    async refund(given = Math.min(amount(), model.period.consumed)) {
      if (given === 0) return;
      await meter("refund", { amount: given });
      model.refund(given);
    },
    async hold(wanted = amount(), ttlSeconds = dice.pick([30, 86_400, 86_400])) {
      const held = await system.hold(wanted, { ttlSeconds });
      expect(held.holdId !== undefined).toBe(model.canTake(wanted));
      if (held.holdId) holds.push([held, model.hold(wanted, model.now + ttlSeconds * SECOND)]);
    },
    async settle([held, modelled] = takeOne(holds)) {
      // A hold is remembered for as long as a key is.
      if (!held || model.now - modelled.lapsesAt > 89 * DAY) return;
      const used = dice.pick([0, dice.between(0, modelled.amount), dice.between(0, 2 * modelled.amount)]);
      expect((await system.settle(held, used)).status).toBe(200);
      model.settle(modelled, used);
    },
    async grant(size = amount(), endsAt = dice.chance(0.5) ? model.now + dice.between(1, 40 * DAY) : undefined) {
      const expiresAt = endsAt && new Date(endsAt).toISOString();
      grants.push([await system.grant({ key: "api-calls", amount: size, expiresAt }), model.add(size, endsAt)]);
    },
    async revoke([grant, part] = takeOne(grants)) {
      if (!grant) return;
      await system.revoke(grant);
      model.revoke(part);
    },
    async buy(isShort = dice.chance(0.5)) {
      const session = await system.buy(isShort ? "short-pack" : "pack");
      packs.push([session, isShort ? model.add(250, model.now + 20 * DAY) : model.add(300)]);
    },
    async refundPayment([session, part] = takeOne(packs)) {
      if (!session) return;
      await sent(s.refund(session, 5000));
      model.refundPayment(part);
    },
    /** It must leave no trace, so the model does nothing. */
    async refundAndFail([session] = packs.length ? dice.pick(packs) : []) {
      if (!session) return;
      const refund = await sent(s.refund(session, 5000));
      s.wait(1);
      await sent(s.failRefund(session, refund));
    },
    async changePlan(plan = dice.pick(["free", "pro", "pro", "saver"] as const)) {
      if (plan === model.plan || new Date(model.now).getUTCDate() > 28) return;
      if (plan === "free") await sent(s.cancel(subscription));
      else if (model.plan === "free") subscription = await system.subscribe(plan);
      else await sent(s.switchPlan(subscription, `price_${plan}`));
      model.changePlan(plan);
    },
    async setOverage(overageEnabled = dice.chance(0.8)) {
      await meter("settings", { overageEnabled });
      model.overageEnabled = overageEnabled;
    },
    waitDays: () => wait(dice.between(1, dice.pick([3, 70])) * DAY),
    waitUntilNearReset: () => wait(Math.max(0, Date.parse(model.balance.resets) - 3 * MINUTE - model.now)),
  };
  const names = [...Object.keys(steps), "consume", "consume", "hold", "hold", "settle", "changePlan"];

  for (let n = 0; n < STEPS; n++) {
    history.push(dice.pick(names));
    await steps[history.at(-1)]();
    await wait(dice.between(1, 90) * SECOND);
    expect(await system.balance(), history.join(" ")).toMatchObject(model.balance);
  }
  await wait(40 * DAY);
  await billhook.advance(10 * MINUTE);
  const closed = (await system.told("usage.period_closed")).map(({ period }) => period);
  const inOrder = closed.sort((a, b) => a.periodStart.localeCompare(b.periodStart));
  expect(inOrder.map(({ overage }) => overage)).toEqual(model.closedOverage);
  expect((await system.get("usage/api-calls/periods")).periods.reverse()).toMatchObject(inOrder);
}

test.each(Array.from({ length: SEEDS }, (_, n) => n + 1))("history %i gives what a list of parts gives", play);
