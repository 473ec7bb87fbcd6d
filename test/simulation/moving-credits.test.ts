// Credit packs change owners while every owner spends, under all the faults.
import { expect, test } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../lib/billing/common/time.ts";
import { StripeAccount } from "../../lib/testing/stripe-account.ts";
import { Callers } from "./callers.ts";
import { USERS } from "./history.ts";
import { CATALOGUE, START, settingsFor } from "./setup.ts";
import { Cloud, type Parts } from "./world/cloud.ts";
import { Dice, withEntropy } from "./world/dice.ts";
import { chooseRates, Faults } from "./world/faults.ts";
import { Loop } from "./world/loop.ts";

const SEEDS = Array.from({ length: 100 }, (_, n) => n + 1);
const [ALLOWANCE, PACK] = [100, 1000];
const PACK_SESSION = { amount_subtotal: 5000, amount_total: 5000, metadata: { productKey: "credits-1000" } };

/** Gives how far what was spent and what is left are from what was ever granted. */
async function surplusOf(dice: Dice, parts: Partial<Parts>) {
  const [loop, faults] = [new Loop(START), new Faults(dice.split(), {})];
  const world = { loop, dice: dice.split(), faults };
  const cloud = new Cloud(world, {
    settings: settingsFor(CATALOGUE, []),
    parts,
    transports: () => ({}),
    stripe: () => null,
    violate: (rule, detail) => expect.soft(detail, rule).toBeUndefined(),
  });
  const callers = new Callers(world, cloud);
  const stripe = new StripeAccount({ random: dice.random, now: (START - DAY_MS) / 1000 });
  const payers = dice.times(1, 3, () =>
    stripe.customer({ metadata: { customerId: dice.pick(USERS) } }, "customer.created"),
  );
  for (const payer of payers) stripe.checkout(payer, PACK_SESSION);
  for (const event of stripe.events) loop.after(0, () => callers.sendEvent(event));
  await loop.run(DAY_MS);

  faults.rates = chooseRates(dice, { withLosses: true });
  const spanMs = dice.pick([40, 400, 3 * MINUTE_MS]);
  const sometime = (work) => loop.after(dice.between(0, spanMs), work);
  const spend = (key: string) => callers.changeUsage("consume", dice.pick(USERS), dice.between(50, 600), key);
  const move = () => callers.post("/v1/customers", { id: dice.pick(USERS), stripeCustomerId: dice.pick(payers).id });
  dice.times(6, 16, (n) => sometime(() => spend(`job ${n}`)));
  dice.times(1, 6, () => sometime(move));
  loop.after(5 * MINUTE_MS, () => {
    faults.rates = {};
  });
  expect(await loop.run(DAY_MS)).toBe(true);

  let total = 0;
  for (const id of USERS) {
    const { balance } = await cloud.observe(`/v1/usage/api-calls/balance?customerId=${id}`);
    total += balance + (callers.spent.get(id)?.least ?? 0);
  }
  return total - USERS.length * ALLOWANCE - payers.length * PACK;
}

async function unbalancedSeeds(parts: Partial<Parts> = {}) {
  const found = [];
  for (const seed of SEEDS) {
    const dice = new Dice(seed);
    const surplus = await withEntropy(dice.split(), () => surplusOf(dice, parts));
    if (surplus !== 0) found.push({ seed, surplus });
  }
  return found;
}

test("no credit is gained or lost", async () => {
  expect(await unbalancedSeeds()).toEqual([]);
});

test("it catches a move that does not stop a spend in progress", async () => {
  const isOfMove = (writes) => writes.some(({ item }) => item?.pk.startsWith("session#"));
  const isMeter = ({ item }) => item?.sk.startsWith("meter#");
  const store = (real) => ({
    ...real,
    write: (writes) => real.write(isOfMove(writes) ? writes.filter((write) => !isMeter(write)) : writes),
  });
  expect((await unbalancedSeeds({ store })).some(({ surplus }) => surplus > 0)).toBe(true);
});
