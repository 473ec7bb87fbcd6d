// The clock steps back just after a receiver has registered, and events then meet every fault.
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { SWEEP_INTERVAL_MS } from "../../../lib/pipeline/sweeper/sweep.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { accountOf } from "../oracle/views.ts";
import { recordingApp } from "../recording-app.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 2000;

export const run = scenario(async (simulation) => {
  const { dice, loop } = simulation;
  const { transports, taken } = recordingApp();
  const { cloud, callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, []), transports });
  const stripe = new StripeAccount({ random: dice.random, now: START / 1000 });
  const signUp = (customerId: string) => {
    stripe.customer({ metadata: { customerId } }, "customer.created");
    return callers.sendEvent(stripe.events.at(-1));
  };
  // These take the sweeper's place in the ledger past the time that the clock goes back to.
  dice.times(12, 12, (n) => simulation.sometime(5 * MINUTE_MS, () => signUp(`early_${n}`)));
  const lateIds = dice.times(2, 6, (n) => `late_${n}`);
  loop.after(dice.between(6, 14) * MINUTE_MS, async () => {
    await callers.post("/v1/webhook-endpoints/register", { url: "https://app.example.com/hook" });
    loop.stepBack(dice.pick([0.5, 10, 15, 90]) * MINUTE_MS);
    // The sweeper learns of a step by running while the clock is behind, so here none of its turns is skipped.
    cloud.sweepFor(10 * MINUTE_MS, SWEEP_INTERVAL_MS);
    simulation.injectFaults(5 * MINUTE_MS);
    for (const id of lateIds) simulation.sometime(dice.pick([100, 3 * MINUTE_MS]), () => signUp(id));
  });
  await simulation.comeToRest();

  for (const id of lateIds) {
    const { customer } = await accountOf(cloud, id);
    simulation.expect(`${id} was applied`, customer.stripeCustomerId !== null, true);
    simulation.expect(
      `${id} was delivered`,
      taken.some(({ event }) => event.data.customer?.id === id),
      true,
    );
  }
});
