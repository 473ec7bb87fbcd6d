// A deploy changes the declared receivers, while functions with the old config still run and start afresh.
import { DAY_MS, MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { recordingApp } from "../recording-app.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 2000;

const APP = "https://app.example.com/hook";
const OTHER = "https://other.example.com/hook";
const WANTED = "customer.updated";

const app = (events, url = APP) => ({ key: "app", url, events });
const other = { key: "other", url: OTHER, events: [WANTED] };

/** Before and after. The last receiver of the new config gains something by it. */
const DEPLOYS = [
  [[app(["invoice.updated"])], [app(["invoice.updated", WANTED])]],
  [[app(["invoice.updated"])], [app("*")]],
  [[app(["invoice.updated"])], [app([WANTED])]],
  [[app([WANTED])], [app([WANTED], `${APP}/v2`)]],
  [[app([WANTED])], [app([WANTED]), other]],
  [[app([WANTED])], [other]],
];

const declaring = (receivers) => {
  const settings = settingsFor(CATALOGUE, []);
  return { ...settings, catalogue: { ...settings.catalogue, receivers } };
};

export const run = scenario(async (simulation) => {
  const { dice, loop } = simulation;
  const [before, after] = dice.pick(DEPLOYS);
  const { url } = after.at(-1);
  const { transports, taken } = recordingApp();
  // From the moment that any function has declared the new receiver, it is owed every event.
  const owed: string[] = [];
  let declaredAt = Number.POSITIVE_INFINITY;
  const isNew = ({ address, status, since }) => address === url && status === "active" && since[WANTED];
  const onChange = ({ pk, sk, data }) => {
    if (pk === "setting#receivers" && data.some(isNew)) declaredAt = Math.min(declaredAt, loop.now);
    if (sk !== "outcome" || data.at < declaredAt) return;
    owed.push(...data.emitted.filter(({ event }) => event.type === WANTED).map(({ event }) => event.id));
  };
  const { cloud, callers } = simulation.deploy({ settings: declaring(before), transports, onChange });
  await simulation.finish(() => callers.post("/v1/customers", { id: "user_first" }));
  await simulation.passTime(dice.pick([0, DAY_MS]));

  simulation.injectFaults(10 * MINUTE_MS);
  cloud.deploy(declaring(after));
  const stripe = new StripeAccount({ random: dice.random, now: START / 1000 });
  dice.times(6, 12, (n) => {
    stripe.customer({ metadata: { customerId: `user_${n}` } }, "customer.created");
    simulation.sometime(8 * MINUTE_MS, () => cloud.recycle());
    simulation.sometime(8 * MINUTE_MS, () => callers.post("/v1/customers", { id: `visitor_${n}` }));
  });
  for (const event of stripe.events) simulation.sometime(8 * MINUTE_MS, () => callers.sendEvent(event));
  cloud.sweepFor(60 * MINUTE_MS, 10 * MINUTE_MS);
  await simulation.comeToRest();

  const missed = owed.filter((id) => !taken.some(({ address, event }) => address === url && event.id === id));
  simulation.expect(`events that did not reach ${url}`, missed, []);
  const { endpoints } = await cloud.observe("/v1/webhook-endpoints");
  const shapeOf = (receivers) => receivers.map(({ url, events }) => `${url} ${events}`).sort();
  simulation.expect("the receivers in the end", shapeOf(endpoints), shapeOf(after));
});
