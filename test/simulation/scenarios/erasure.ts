// Customers are renamed, change plan and are erased while their events arrive, through faults.
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { StripeAccount } from "../../../lib/testing/stripe-account.ts";
import { CATALOGUE, START, settingsFor } from "../setup.ts";
import { scenario } from "../world/scenario.ts";

export const SEEDS = 500;

export const run = scenario(async (simulation) => {
  const { dice } = simulation;
  const { cloud, callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, []) });
  const stripe = new StripeAccount({ random: dice.random, now: START / 1000 });
  const ids = dice.times(3, 6, (n) => `org_${n}`);
  const erased = ids.filter(() => dice.random() < 0.6);
  await simulation.finish(() => Promise.all(ids.map((id) => callers.call("POST", "/v1/customers", { id }))));

  for (const id of ids) {
    const details = { name: `Old ${id}`, email: `old@${id}.test`, metadata: { customerId: id } };
    const payer = stripe.customer(details, "customer.created");
    const subscription = stripe.subscribe(payer, "price_pro", { metadata: { note: `Note ${id}` } });
    stripe.pay(stripe.invoice(payer, subscription));
    stripe.wait();
    stripe.change("customer.updated", payer, { name: `New ${id}`, email: `new@${id}.test` });
    stripe.update(subscription, { status: "past_due" });
  }
  simulation.injectFaults(5 * MINUTE_MS);
  for (const event of stripe.take()) simulation.sometime(4000, () => callers.sendEvent(event));
  for (const customerId of erased) {
    simulation.sometime(6000, () => callers.call("POST", "/v1/customers/erasure", { customerId }));
  }
  await simulation.comeToRest();

  const found = async (query: string) =>
    (await cloud.observe(`/v1/customers?${query}`)).customers.map(({ id }) => id).sort();
  const kept = ids.filter((id) => !erased.includes(id));
  for (const query of ["", "q=new", "status=past_due"])
    simulation.expect(`the list of ${query}`, await found(query), kept);
  const items = cloud.store.items();
  simulation.expect(
    "no search item is left over",
    items.filter(({ pk }) => pk.startsWith("search#email")).length,
    kept.length,
  );
  for (const id of erased) {
    const { finished } = await cloud.observe(`/v1/customers/erasure?customerId=${id}`);
    simulation.expect(`the erasure of ${id} has finished`, finished, true);
    const personal = new RegExp(`(old|new|note)[ @]${id}`, "i");
    const holding = items.filter((item) => personal.test(JSON.stringify(item)));
    simulation.expect(
      `items with the details of ${id}`,
      holding.map(({ pk, sk }) => `${pk} ${sk}`),
      [],
    );
  }
});
