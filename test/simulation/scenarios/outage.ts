// A receiver is down for days, relapses, and may always refuse one customer. Nobody steps in.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { recordingApp } from "../recording-app.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 400;

const REFUSED = "user_refused";

export const run = scenario(async (simulation) => {
  const { dice, loop } = simulation;
  const outageMs = dice.pick([20 * MINUTE_MS, 5 * HOUR_MS, DAY_MS, 3 * DAY_MS]);
  const backAt = START + outageMs;
  const glimpses = dice.times(0, 3, () => START + dice.between(0, outageMs));
  const isUp = (at: number) => at >= backAt || glimpses.some((from) => at >= from && at < from + 10 * MINUTE_MS);
  const { transports, taken } = recordingApp(({ event, at }) => isUp(at) && event.data.customer.id !== REFUSED);
  const receiver = { kind: "http", address: "https://app.example.com/hook", events: "*", isDeclared: true };
  const { cloud, callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, [receiver], true), transports });

  const ids = dice.times(1, 6, (n) => `user_${n}`);
  const signUp = (id: string) => callers.post("/v1/customers", { id });
  for (const id of ids) simulation.sometime(dice.pick([MINUTE_MS, outageMs]), () => signUp(id));
  // A success in a glimpse is followed by the relapse.
  for (const [n, at] of glimpses.entries()) loop.after(at - START, () => signUp(`passer_by_${n}`));
  const hasRefused = dice.chance(0.5);
  if (hasRefused) simulation.sometime(MINUTE_MS, () => signUp(REFUSED));
  // The faults end with the outage, since an answer that is lost is one more failure.
  loop.after(Math.max(0, outageMs - 3 * HOUR_MS), () => simulation.injectFaults(Math.min(outageMs, 3 * HOUR_MS)));
  cloud.sweepFor(outageMs + 2 * HOUR_MS, 20 * MINUTE_MS);
  await simulation.comeToRest(4 * DAY_MS);

  const inTime = taken.filter(({ at }) => at <= backAt + 2 * HOUR_MS).map(({ event }) => event.data.customer.id);
  simulation.expect(
    "not taken within two hours",
    ids.filter((id) => !inTime.includes(id)),
    [],
  );
  const { deliveries } = await cloud.observe("/v1/deliveries?status=failed");
  simulation.expect(
    "failed",
    deliveries.map(({ customerId }) => customerId),
    hasRefused ? [REFUSED] : [],
  );
});
