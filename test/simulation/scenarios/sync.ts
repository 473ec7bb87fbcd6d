// An account that is older than billhook goes on selling, and most of its events are lost. Reconcile and backfill run
// under faults, side by side or in either order. What each customer should have is kept beside Stripe, as they buy.
import { StripeAccount, StripeStandIn, seeded } from "billhook/testing";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../../lib/billing/common/time.ts";
import { CATALOGUE, settingsFor } from "../setup.ts";
import { type Simulation, scenario } from "../world/scenario.ts";
import { stripeThrough } from "../world/stripe-client.ts";

export const SEEDS = 400;

const KEY = "rk_test_stored1234";
const CARD = "pm_card_visa";
const GOODS = {
  "credits-1000": { price: "price_pack", amount: 5000 },
  lifetime: { price: "price_lifetime", amount: 19_900 },
};

interface Buyer {
  id: string;
  customer: string;
  subscription?: string;
  /** `giveBack` is gone once the money has gone back. */
  purchases: { productKey: string; isLive: boolean; giveBack?: () => Promise<unknown> }[];
}

function openShop({ dice, loop }: Simulation) {
  let agoMs = 20 * DAY_MS;
  const account = new StripeAccount({ random: seeded(dice.between(1, 1e9)) });
  const standIn = new StripeStandIn(account, () => loop.now - agoMs);
  const stripe = standIn.client();
  standIn.price("price_pro");
  for (const [lookup_key, { price, amount }] of Object.entries(GOODS))
    standIn.price(price, { unit_amount: amount, recurring: null, lookup_key });
  const refundOf = (payment_intent: string) => () => stripe.refunds.create({ payment_intent });

  /** Each gives the way to take the purchase back. */
  const ways = [
    async function byCheckout({ customer }: Buyer, productKey: string) {
      const named = { metadata: { productKey } };
      const { id } = await stripe.checkout.sessions.create({
        mode: "payment",
        customer,
        line_items: [{ price: GOODS[productKey].price, quantity: 1 }],
        success_url: "https://app.example.com/",
        ...dice.pick([{}, named, { ...named, payment_intent_data: named }]),
      });
      return refundOf(standIn.completeCheckout(id).payment_intent);
    },
    async function byInvoice({ customer }: Buyer, productKey: string) {
      const { price, amount } = GOODS[productKey];
      const { id: invoice } = await stripe.invoices.create({ customer });
      await stripe.invoiceItems.create({ customer, invoice, pricing: { price } });
      await stripe.invoices.pay(invoice);
      return () =>
        stripe.creditNotes.create({ invoice, amount, [dice.pick(["refund_amount", "credit_amount"])]: amount });
    },
    async function byPaymentIntent({ customer }: Buyer, productKey: string) {
      const payment = { amount: GOODS[productKey].amount, currency: "usd", payment_method: CARD, confirm: true };
      return refundOf((await stripe.paymentIntents.create({ ...payment, customer, metadata: { productKey } })).id);
    },
  ];

  async function signUp(id: string): Promise<Buyer> {
    const paying = { payment_method: CARD, invoice_settings: { default_payment_method: CARD } };
    const { id: customer } = await stripe.customers.create({ ...paying, metadata: { customerId: id } });
    return { id, customer, purchases: [] };
  }

  async function act(buyer: Buyer) {
    // A credit would pay for the next invoice, which then has no payment to refund.
    await stripe.customers.update(buyer.customer, { balance: 0 });
    const kept = buyer.purchases.find(({ giveBack }) => giveBack);
    const action = dice.pick(["subscription", "purchase", "purchase", kept ? "return" : "purchase"]);
    if (action === "purchase") {
      const productKey = dice.pick(Object.keys(GOODS));
      buyer.purchases.push({ productKey, isLive: agoMs === 0, giveBack: await dice.pick(ways)(buyer, productKey) });
    } else if (action === "return") {
      await kept.giveBack();
      kept.giveBack = undefined;
    } else if (buyer.subscription) {
      await stripe.subscriptions.cancel(buyer.subscription);
      buyer.subscription = undefined;
    } else {
      const items = [{ price: "price_pro" }];
      buyer.subscription = (await stripe.subscriptions.create({ customer: buyer.customer, items })).id;
    }
  }

  /** The catalogue knows this price only by its lookup key, which an invoice's line lacks. */
  async function buyUnlistedPrice(buyer: Buyer) {
    const [, byInvoice] = ways;
    await stripe.customers.update(buyer.customer, { balance: 0 });
    buyer.purchases.push({ productKey: "lifetime", isLive: false, giveBack: await byInvoice(buyer, "lifetime") });
  }

  const moveTo = (msAgo: number) => {
    agoMs = msAgo;
  };
  return { standIn, signUp, act, buyUnlistedPrice, moveTo };
}

function owedTo({ subscription, purchases }: Buyer) {
  const kept = purchases.filter(({ giveBack }) => giveBack);
  const packs = kept.filter(({ productKey, isLive }) => productKey === "credits-1000" && isLive);
  const lifetimes = kept.filter(({ productKey }) => productKey === "lifetime");
  return {
    sso: Boolean(subscription),
    seats: (subscription ? 10 : 1) + 5 * lifetimes.length,
    calls: (subscription ? 10_000 : 100) + 1000 * packs.length,
    purchases: purchases.length,
  };
}

async function heldBy(cloud, { id }: Buyer) {
  const read = (path: string) => cloud.observe(`/v1/${path}?customerId=${id}`);
  const { purchases } = await read("purchases");
  return {
    sso: await read("entitlements/sso/has"),
    seats: (await read("entitlements/seats/limit")).limit,
    calls: (await read("usage/api-calls/balance")).balance,
    purchases: purchases.filter(({ mergedInto }) => !mergedInto).length,
  };
}

/** Watches the table for a job that succeeds while a task that came of an import has no outcome. */
function earlySuccessWatcher({ violate }: Simulation) {
  const unfinished = new Map<string, string>();
  const running = new Set<string>();
  let isAlone = true;
  return ({ pk, sk, data }) => {
    const { objectId, eventId } = data?.cause?.source ?? {};
    const isOfImport = data?.task?.kind === "import" || (objectId && !eventId);
    if (pk.startsWith("entry#") && isOfImport) unfinished.set(data.id, data.task.kind);
    if (sk === "outcome") unfinished.delete(data.entryId);
    if (pk !== "job#backfill" && pk !== "job#reconcile") return;
    if (data.status === "running") running.add(pk);
    // The tasks of two jobs cannot be told apart.
    isAlone &&= running.size < 2;
    if (data.status !== "succeeded") return;
    running.delete(pk);
    if ((isAlone || !running.size) && unfinished.size)
      violate("a job ends after its tasks", `${pk} left ${[...unfinished.values()]}`);
  };
}

export const run = scenario(async (simulation) => {
  const { dice, loop } = simulation;
  const { standIn, signUp, act, buyUnlistedPrice, moveTo } = openShop(simulation);
  const { cloud, callers } = simulation.deploy({
    settings: settingsFor(CATALOGUE, []),
    stripeApiKey: KEY,
    stripe: stripeThrough((request) => standIn.handle(request)),
    onChange: earlySuccessWatcher(simulation),
  });
  const buyers = await Promise.all(dice.times(1, 4, (n) => signUp(`user_${n}`)));
  for (const days of [19, 15, 12, 9, 6, 4].filter(() => dice.chance(0.6))) {
    moveTo(days * DAY_MS);
    await act(dice.pick(buyers));
  }
  // What an import leaves behind is mostly done before the job's next page. A lookup that Stripe puts off outlasts it.
  const hasSlowLookup = dice.chance(0.5);
  moveTo(3.5 * DAY_MS);
  if (hasSlowLookup) await buyUnlistedPrice(dice.pick(buyers));
  standIn.account.take();
  moveTo(0);
  await simulation.finish(() => callers.post("/v1/customers", { id: "first" }));

  async function sell(shareDelivered: number, shareForgotten: number) {
    await loop.sleep(dice.between(2, 20) * SECOND_MS);
    await act(dice.pick(buyers));
    for (const event of standIn.account.take()) {
      if (dice.chance(shareDelivered)) simulation.sometime(MINUTE_MS, () => callers.sendEvent(event));
      else if (dice.chance(shareForgotten)) standIn.unlisted.add(event.id);
    }
  }

  /** As the command does: it starts the job, follows it, and is run again if the job stops. */
  async function runJob(name: string) {
    for (let status = "stopped"; status !== "succeeded"; ) {
      if (status === "failed") return simulation.violate("a job applies everything", name);
      if (status === "stopped") await callers.post(`/v1/stripe/jobs/${name}`, {});
      await loop.sleep(20 * SECOND_MS);
      status = (await cloud.observe(`/v1/stripe/jobs/${name}`)).job.status;
    }
  }

  const shares = [dice.pick([0, 0.3, 0.9]), dice.pick([0, 0.5, 1])];
  await simulation.finish(async () => {
    for (let sales = dice.between(0, 6); sales > 0; sales--) await sell(shares[0], shares[1]);
    await loop.sleep(5 * SECOND_MS);
    const troubleEndsAt = loop.now + 5 * MINUTE_MS;
    // Faults can hold a job up until the trouble is over, so this outage begins with the first lookup.
    let pricesBackAt: number | undefined;
    standIn.before = ({ method, path }) => {
      if (hasSlowLookup && path.startsWith("/v1/prices/")) {
        pricesBackAt ??= loop.now + 5 * MINUTE_MS;
        if (loop.now < pricesBackAt) return 500;
      }
      return method === "GET" && loop.now < troubleEndsAt && dice.chance(0.2) ? dice.pick([429, 500]) : undefined;
    };
    simulation.injectFaults(5 * MINUTE_MS);
    const [first, second] = dice.chance(0.5) ? ["backfill", "reconcile"] : ["reconcile", "backfill"];
    const jobs = dice.chance(0.3) ? [runJob(first), runJob(second)] : [runJob(first).then(() => runJob(second))];
    // What happens while a job reads must not be undone by it. These events all arrive.
    for (let sales = dice.between(0, 3); sales > 0; sales--) await sell(1, 0);
    await Promise.all(jobs);
  });

  for (const buyer of buyers) simulation.expect(buyer.id, await heldBy(cloud, buyer), owedTo(buyer));
  const { items } = await cloud.observe("/v1/attention");
  const alarming = items.filter(({ kind }) => kind !== "invoice_refunded");
  simulation.expect(
    "attention",
    alarming.map(({ kind, subjectId }) => `${kind} ${subjectId}`),
    [],
  );
});
