// A table is rebuilt, as after an upgrade, while every fault strikes and its customers go on changing.
import { features } from "../../../lib/api/features.ts";
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { updateSingleton } from "../../../lib/engine/singletons.ts";
import { recordKey } from "../../../lib/engine/store/tables.ts";
import { deployment } from "../../../lib/pipeline/deployment/deployment.ts";
import { REBUILDS, readRebuilds, rebuildsTable } from "../../../lib/pipeline/deployment/rebuild-progress.ts";
import { sweep } from "../../../lib/pipeline/sweeper/sweep.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 500;

export const run = scenario(async (simulation) => {
  const { dice } = simulation;
  const rebuildTasks = new Set<string>();
  const outcomes = new Map();
  let isOver = false;
  function onChange({ pk, sk, data }) {
    if (sk === "entry" && data.cause?.rebuild) rebuildTasks.add(data.id);
    if (sk === "outcome") outcomes.set(data.entryId, data);
    if (pk !== recordKey(rebuildsTable.kind, REBUILDS).pk) return;
    isOver = data.progress.length > 0 && data.progress.every(({ status }) => status === "finished");
    const left = [...rebuildTasks].filter((id) => !outcomes.has(id));
    if (isOver) simulation.expect("tasks left when the rebuilds finish", left, []);
  }
  const { cloud, callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, []), onChange });
  const stripe = new StripeAccount({ random: dice.random, now: START / 1000 });
  const accounts = dice.times(1, 8, (n) => {
    const customer = stripe.customer();
    const subscription = stripe.subscribe(customer, "price_pro", { metadata: { customerId: `user_${n}` } });
    stripe.payByCard(stripe.invoice(customer, subscription));
    return { customerId: `user_${n}`, subscription, cancels: dice.chance(0.3) };
  });
  await simulation.finish(() => Promise.all(stripe.take().map((event) => callers.sendEvent(event))));

  // What marks a table as an earlier release's.
  await updateSingleton(cloud.observer, deployment, ({ format: _, ...earlier }) => earlier);
  await cloud.store.write([{ op: "delete", key: recordKey(rebuildsTable.kind, REBUILDS) }]);
  simulation.injectFaults(20 * MINUTE_MS);
  simulation.sometime(0, () => cloud.invoke("sweeper", sweep));
  simulation.sometime(0, () => callers.call("GET", "/v1/entitlements/sso/has?customerId=user_0"));
  for (const { subscription } of accounts.filter(({ cancels }) => cancels)) {
    simulation.sometime(6 * MINUTE_MS, () => callers.sendEvent(stripe.cancel(subscription)));
  }
  await simulation.comeToRest();

  const progress = await readRebuilds(cloud.store);
  const finished = features.rebuilds.map(({ name }) => [name, "finished", 0]);
  simulation.expect(
    "rebuilds",
    progress.map(({ name, status, failed }) => [name, status, failed]),
    finished,
  );
  simulation.expect("subscriptions rebuilt", progress[0]?.done, accounts.length);
  simulation.expect(
    "events of a rebuild",
    [...rebuildTasks].flatMap((id) => outcomes.get(id)?.emitted ?? []),
    [],
  );
  for (const { customerId, cancels } of accounts) {
    simulation.expect(customerId, await cloud.observe(`/v1/entitlements/sso/has?customerId=${customerId}`), !cancels);
  }
});
