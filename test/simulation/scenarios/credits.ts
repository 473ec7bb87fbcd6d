// Spends race each other, their own repeats, and whatever changes a meter, under all the faults.
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../../lib/billing/common/time.ts";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { recordKey } from "../../../lib/engine/store/tables.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { settingsFor } from "../setup.ts";
import { type Simulation, START, scenario } from "../world/scenario.ts";

export const SEEDS = 1000;

const [ALLOWANCE, PACK] = [1000, 500];
const USERS = ["ann", "bob"];
const once = { mode: "one_time", amount: 5000, currency: "usd" };

const catalogue = parseConfig({
  entitlements: { calls: { type: "meter", reset: "monthly", alerts: [50, 100] } },
  products: [
    {
      key: "pro",
      pricing: { mode: "recurring", amount: 2900, currency: "usd", frequency: "month" },
      stripe: { prices: ["price_pro"] },
      entitlements: { calls: { included: ALLOWANCE, overage: { allowed: true, unit: 1, amount: 1, currency: "usd" } } },
    },
    { key: "pack", pricing: once, entitlements: { calls: { included: PACK } } },
    { key: "short-pack", pricing: once, expiresAfterDays: 90, entitlements: { calls: { included: PACK } } },
  ],
});

const total = (amounts: number[]) => amounts.reduce((a, b) => a + b, 0);

async function setUp(sim: Simulation, subscribedAt: number) {
  const { dice, loop } = sim;
  const events = [];
  const isWatched = dice.chance(0.5);
  const app = { kind: "http", address: "https://app.example.com/hook", events: "*", isDeclared: true };
  const { cloud, callers } = sim.deploy({
    settings: settingsFor(catalogue, isWatched ? [app] : []),
    transports: () => ({ http: async () => ({ statusCode: 200, error: null, response: null }) }),
    onChange: ({ sk, data }, before) =>
      sk === "outcome" && !before && events.push(...data.emitted.map(({ event }) => event)),
  });
  const stripe = new StripeAccount({ random: dice.random, now: Math.floor(subscribedAt / SECOND_MS) });
  const metadata = { customerId: "ann" };
  const subscription = stripe.subscribe(stripe.customer(), "price_pro", { metadata });
  const spanMs = dice.pick([100, 1000, 20 * SECOND_MS, 2 * MINUTE_MS]);
  const counted = { spent: 0 };

  /** Copies of a call race each other, and one may come long after. Gives an answer that accepted it. */
  async function repeated(path: string, body: object) {
    const copy = (n: number) =>
      loop.sleep(n && dice.pick([0, dice.between(0, spanMs)])).then(() => callers.call("POST", `/v1/${path}`, body));
    const answers = await Promise.all(dice.times(1, 3, copy));
    for (const { status, body } of answers) if (![200, 429].includes(status)) sim.violate(path, body.error);
    return answers.find(({ status }) => status === 200)?.body;
  }

  const spenders = {
    async consume(customerId: string, amount: number, idempotencyKey: string) {
      if (await repeated("usage/calls/consume", { customerId, amount, idempotencyKey })) counted.spent += amount;
    },
    async hold(customerId: string, amount: number, idempotencyKey: string) {
      const held = await repeated("usage/calls/holds", { customerId, amount, idempotencyKey, ttlSeconds: 3600 });
      if (!held || dice.chance(0.1)) return;
      const used = dice.between(0, amount);
      await repeated(`usage/calls/holds/${held.holdId}/settle`, { customerId, amount: used });
      counted.spent += used;
    },
    async batch(customerId: string, amount: number, idempotencyKey: string) {
      await repeated("usage/record", {
        idempotencyKey,
        records: [amount, 1].map((amount) => ({ customerId, key: "calls", amount })),
      });
      counted.spent += amount + 1;
    },
  };

  return {
    cloud,
    callers,
    stripe,
    subscription,
    counted,
    repeated,
    buy: (productKey: string) => stripe.checkout(stripe.customer(), { metadata: { ...metadata, productKey } }),
    sendAll: () => Promise.all(stripe.take().map((event) => callers.sendEvent(event))),
    sometime: (work: () => unknown) => sim.sometime(spanMs, work),
    told: (type: string) => events.filter((event) => event.type === type).map(({ data }) => data),
    balanceOf: (customerId: string) => cloud.observe(`/v1/usage/calls/balance?customerId=${customerId}`),
    spendAtRandom(kinds: (keyof typeof spenders)[], users: string[], most: number) {
      const spend = (n: number) => spenders[dice.pick(kinds)](dice.pick(users), dice.between(1, most), `job ${n}`);
      dice.times(20, 45, (n) => sim.sometime(spanMs, () => spend(n)));
    },
    /** Long enough for the holds that nobody settled to lapse. */
    async play() {
      sim.injectFaults(5 * MINUTE_MS);
      await sim.passTime(90 * MINUTE_MS);
    },
    isWatched,
  };
}

/** An overdraft would show too, since a balance is never below 0. */
async function checkConserved(sim: Simulation, { balanceOf, counted }, granted: number) {
  const balances = await Promise.all(USERS.map(balanceOf));
  const left = total(balances.map(({ balance }) => balance));
  sim.expect("no credit is gained or lost", left + counted.spent, granted);
  sim.expect("nothing is owed or held", total(balances.map(({ debt, held, overage }) => debt + held + overage)), 0);
}

async function whileThingsMove(sim: Simulation) {
  const { dice } = sim;
  const world = await setUp(sim, START - DAY_MS);
  const packs = dice.times(1, 3, () => world.buy(dice.pick(["pack", "short-pack"])));
  await sim.finish(world.sendAll);
  world.spendAtRandom(["consume"], USERS, 150);
  const move = () => ({ stripeId: dice.pick([world.subscription, ...packs]).id, customerId: dice.pick(USERS) });
  dice.times(2, 8, () => world.sometime(() => world.callers.post("/v1/ownership", move())));
  await world.play();
  await checkConserved(sim, world, ALLOWANCE + packs.length * PACK);
}

async function whileCreditsComeAndGo(sim: Simulation) {
  const { dice } = sim;
  const world = await setUp(sim, START - DAY_MS);
  await sim.finish(world.sendAll);
  const packs = dice.times(0, 2, () => world.buy(dice.pick(["pack", "short-pack"])));
  world.sometime(world.sendAll);
  // A hold may still spend what was revoked under it, which the totals would not show.
  const hasHolds = dice.chance(0.5);
  const grantIds = [];
  async function grant(n: number) {
    const { grant } = await world.repeated("grants", {
      customerId: "ann",
      key: "calls",
      amount: PACK,
      idempotencyKey: `${n}`,
    });
    grantIds.push(grant.id);
    if (!hasHolds) world.sometime(() => world.callers.call("DELETE", `/v1/grants/${grant.id}`));
  }
  dice.times(0, 3, (n) => world.sometime(() => grant(n)));
  world.spendAtRandom(hasHolds ? ["consume", "hold"] : ["consume"], ["ann"], 150);
  await world.play();

  const records = grantIds.map((id) => world.cloud.store.item(recordKey("grant", id)).data.grant);
  const kept = total(records.map(({ revoked }) => revoked?.kept[0].amount ?? PACK));
  await checkConserved(sim, world, ALLOWANCE + packs.length * PACK + kept);
  const { consumed } = await world.balanceOf("ann");
  sim.expect("what was consumed", consumed, world.counted.spent);
  const percents = world.told("usage.threshold_reached").map(({ percent }) => percent);
  sim.expect(
    "each threshold is announced once",
    percents.sort((a, b) => a - b),
    [50, 100].filter((percent) => consumed >= percent * 10),
  );
  if (world.isWatched)
    sim.expect("the last usage.updated", world.told("usage.updated").at(-1)?.balance.consumed, consumed);
}

async function acrossAReset(sim: Simulation) {
  const { dice, loop } = sim;
  const resetsAt = START + 60 * MINUTE_MS;
  const world = await setUp(sim, resetsAt - 31 * DAY_MS);
  await sim.finish(async () => {
    await world.sendAll();
    await world.callers.post("/v1/usage/calls/settings", { customerId: "ann", overageEnabled: true });
  });
  loop.after(resetsAt - dice.pick([50, 500, 15_000, 100_000]) - loop.now, () => {
    sim.injectFaults(5 * MINUTE_MS);
    world.spendAtRandom(["consume", "hold", "batch"], ["ann"], 250);
  });
  await sim.passTime(180 * MINUTE_MS);

  const { periods } = await world.cloud.observe("/v1/usage/calls/periods?customerId=ann&all=true");
  const all = [...periods, await world.balanceOf("ann")];
  sim.expect("every use is in one period", total(all.map(({ consumed }) => consumed)), world.counted.spent);
  for (const { consumed, overage } of all) sim.expect("overage", overage, Math.max(0, consumed - ALLOWANCE));
  const announced = world.told("usage.period_closed").map(({ period }) => [period.id, period.overage]);
  const withOverage = periods.filter(({ overage }) => overage > 0).map(({ id, overage }) => [id, overage]);
  sim.expect("a period with overage closes once", announced, withOverage);
}

export const run = scenario((sim) => sim.dice.pick([whileThingsMove, whileCreditsComeAndGo, acrossAReset])(sim));
