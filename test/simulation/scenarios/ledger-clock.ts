// The clock steps back behind the sweeper, and the stream then loses every event that is acknowledged.
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { sweep } from "../../../lib/pipeline/sweeper/sweep.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 500;

export const run = scenario(async (simulation) => {
  const { dice, loop, faults } = simulation;
  const { cloud, callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, []) });
  const stripe = new StripeAccount({ random: dice.random, now: START / 1000 });
  function subscribe(customerId: string) {
    stripe.subscribe(stripe.customer(), "price_pro", { metadata: { customerId } });
    return callers.sendEvent(stripe.events.at(-1));
  }
  const sweepNow = () => cloud.invoke("sweeper", sweep).ending;
  const lateIds = dice.times(1, 6, (n) => `late_${n}`);

  // Enough to give most shards of the log a cursor.
  dice.times(20, 20, (n) => simulation.sometime(MINUTE_MS, () => subscribe(`early_${n}`)));
  loop.after(7 * MINUTE_MS, async () => {
    await sweepNow();
    loop.stepBack(dice.between(8, 600) * MINUTE_MS);
    faults.rates = { "lost record": 1 };
    await Promise.all(lateIds.map(subscribe));
    faults.rates = {};
    // The world skips sweeps to save time, and AWS does not.
    await loop.sleep(MINUTE_MS);
    await sweepNow();
    simulation.injectFaults(10 * MINUTE_MS);
  });
  await simulation.comeToRest();

  for (const id of lateIds) {
    simulation.expect(`${id} has access`, await cloud.observe(`/v1/entitlements/sso/has?customerId=${id}`), true);
  }
});
