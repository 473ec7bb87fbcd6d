// Checkouts, plan changes, refunds and overage, while workers crash and Stripe's answers are lost, late or a replayed 500, and
// through outages that outlast its idempotency keys. The oracle is Stripe's own books.
import { sum } from "../../../lib/billing/common/collections.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { addCataloguePrices } from "../../../lib/testing/catalogue-prices.ts";
import { RESTRICTED_KEY, StripeAccount, StripeStandIn } from "../../../lib/testing/index.ts";
import { takeWebhookEvents } from "../../../lib/testing/webhooks.ts";
import { shopConfig } from "../../features/selling/config.ts";
import { settingsFor } from "../setup.ts";
import { type Run, type Simulation, START, scenario } from "../world/scenario.ts";
import { type StripeHandler, stripeThrough } from "../world/stripe-client.ts";

export const SEEDS = 600;

const CATALOGUE = parseConfig(shopConfig);
const URLS = { successUrl: "https://app.example.com/thanks", cancelUrl: "https://app.example.com/pricing" };

/** Lets a test break what stands between billhook and Stripe, to show that the oracle notices. */
export type Tamper = (handle: StripeHandler) => StripeHandler;

function openShop(simulation: Simulation, tamper: Tamper) {
  const { dice, loop } = simulation;
  const account = new StripeAccount({ now: START / 1000, random: dice.split().random });
  const stripe = new StripeStandIn(account, () => loop.now);
  addCataloguePrices(stripe, CATALOGUE);
  const trouble = { until: 0, downFrom: 0, downUntil: 0 };
  const isDown = () => loop.now >= trouble.downFrom && loop.now < trouble.downUntil;
  const strikes = (chance: number) => loop.now < trouble.until && dice.chance(chance);

  function sendEvents() {
    stripe.tick();
    for (const event of takeWebhookEvents(account)) {
      const copies = dice.pick([1, 1, 1, 2]);
      for (let n = 0; n < copies; n++) simulation.sometime(dice.pick([100, 20_000]), () => callers.sendEvent(event));
    }
  }

  stripe.before = () => (isDown() ? 503 : strikes(0.05) ? 429 : undefined);
  stripe.failure = ({ method }) => (method === "POST" && strikes(0.2) ? dice.pick(["before", "after"]) : undefined);
  stripe.after = sendEvents;
  const handle: StripeHandler = async (request) => {
    if (request.method === "GET" || !strikes(0.1)) return stripe.handle(request);
    // The caller has given up by the time that the request arrives.
    simulation.sometime(dice.pick([1000, 20_000]), () => stripe.handle(request));
    throw new Error("timed out");
  };
  // The hourly catch-up meets the outage too, and rightly logs it.
  const { violate } = simulation;
  simulation.violate = (rule, detail) =>
    /^projector \d+: Stripe answered (429|503)/.test(detail) ? undefined : violate(rule, detail);
  const { cloud, callers } = simulation.deploy({
    settings: settingsFor(CATALOGUE, []),
    stripeApiKey: RESTRICTED_KEY,
    stripe: stripeThrough(tamper(handle)),
  });

  /** Tries again after a server's error, and after a refusal that says to. In an outage it waits longer. */
  async function call(path: string, body: object) {
    for (;;) {
      const answer = await cloud.postApi(path, body);
      if (answer.status < 500) return answer;
      await loop.sleep(isDown() ? dice.between(HOUR_MS, 12 * HOUR_MS) : dice.between(1000, MINUTE_MS));
    }
  }

  async function buy(customerId: string, productKey: string) {
    const { body } = await call("/v1/checkout", { customerId, productKey, trialDays: 0, ...URLS });
    const { customer } = stripe.completeCheckout(body.url);
    sendEvents();
    await loop.sleep(MINUTE_MS);
    return customer;
  }

  /** As from a double click. */
  const race = (path: string, body: object) => Promise.all(dice.times(1, 2, () => call(path, body)));
  const first = async (things: string, customerId: string) =>
    (await cloud.observe(`/v1/${things}?customerId=${customerId}`))[things][0];
  const invoicesOf = (customer: string) => stripe.all("invoice").filter((invoice) => invoice.customer === customer);
  const refundsOf = (customer: string) =>
    stripe
      .all("refund")
      .filter((refund) => refund.customer === customer)
      .map(({ amount }) => amount);
  return { simulation, stripe, trouble, cloud, call, race, buy, first, invoicesOf, refundsOf, sendEvents };
}

type Shop = ReturnType<typeof openShop>;

/** Each signs up while all is well, and gives what they do in the trouble and what must hold after it. */
type Story = (shop: Shop) => Promise<{ act(): Promise<unknown>; check(): Promise<void> }>;

const changesPlan: Story = async ({ simulation, stripe, buy, race, first, invoicesOf }) => {
  const customer = await buy("ada", "starter");
  const downgrades = simulation.dice.chance(0.5);
  return {
    async act() {
      const statuses = new Set();
      for (const fields of [
        { planKey: "pro" },
        { planKey: "team", quantity: 3 },
        ...(downgrades ? [{ planKey: "starter" }] : []),
      ]) {
        for (const { status } of await race("/v1/subscriptions/change", { customerId: "ada", ...fields }))
          statuses.add(status);
      }
      simulation.expect("the changes' answers", [...statuses], [200]);
    },
    async check() {
      const charged = invoicesOf(customer)
        .filter(({ total }) => total !== 0)
        .map(({ billing_reason }) => billing_reason);
      simulation.expect("one invoice for each upgrade", charged, [
        "subscription_update",
        "subscription_update",
        "subscription_create",
      ]);
      const { planKey, scheduledChange } = await first("subscriptions", "ada");
      simulation.expect("the plan", [planKey, scheduledChange?.planKey], ["team", downgrades ? "starter" : undefined]);
      const active = stripe
        .all("subscription_schedule")
        .filter((each) => each.customer === customer && each.status === "active");
      simulation.expect(
        "the schedules' phases",
        active.map(({ phases }) => phases.length),
        downgrades ? [2] : [],
      );
    },
  };
};

/** Each tab pays as soon as it can, so whether a session is open is Stripe's to say. */
const paysInEveryTab: Story = async ({ simulation, stripe, call, sendEvents }) => {
  const { dice, loop } = simulation;
  async function tab() {
    await loop.sleep(dice.pick([1, 300, 5000]) * dice.random());
    const { body } = await call("/v1/checkout", {
      customerId: "di",
      productKey: dice.pick(["starter", "team"]),
      ...URLS,
    });
    await loop.sleep(dice.pick([1, 300, 5000]) * dice.random());
    const isOpen = stripe.all("checkout.session").some(({ url }) => url && url === body.url);
    if (isOpen) stripe.completeCheckout(body.url);
    sendEvents();
  }
  return {
    act: () => Promise.all(dice.times(2, 4, tab)),
    async check() {
      const held = stripe.all("subscription").filter(({ metadata }) => metadata.customerId === "di");
      simulation.expect("one plan for all tabs", held.length, 1);
    },
  };
};

const staysAfterAll: Story = async ({ simulation, stripe, buy, call, race, first, sendEvents }) => {
  await buy("ed", "pro");
  await call("/v1/subscriptions/change", { customerId: "ed", planKey: "starter" });
  const { stripeSubscriptionId } = await first("subscriptions", "ed");
  const { url } = (await call("/v1/portal", { customerId: "ed", returnUrl: URLS.successUrl })).body;
  return {
    async act() {
      await race("/v1/subscriptions/cancel", { customerId: "ed" });
      if (simulation.dice.chance(0.3)) return race("/v1/subscriptions/resume", { customerId: "ed" });
      // The portal does not wait for a request of billhook's that is still on its way.
      await simulation.loop.sleep(MINUTE_MS);
      const body = new TextEncoder().encode(`subscription=${stripeSubscriptionId}`);
      await stripe.handle({ method: "POST", path: url.slice(url.indexOf("/portal/")), query: "", headers: {}, body });
      return sendEvents();
    },
    async check() {
      const { cancelsAt, scheduledChange } = await first("subscriptions", "ed");
      simulation.expect("the downgrade after a resume", [cancelsAt, scheduledChange?.planKey], [null, "starter"]);
    },
  };
};

/** The app asks once, and never learns or repeats a call that failed. */
const asksOnce: Story = async ({ simulation, stripe, cloud, buy, first, refundsOf }) => {
  const customer = await buy("flo", "starter");
  const { id } = await first("subscriptions", "flo");
  return {
    act: () => cloud.postApi(`/v1/subscriptions/${id}/refunds`, { idempotencyKey: "once", mode: "full" }),
    async check() {
      const { status } = stripe.all("subscription").find((each) => each.customer === customer);
      simulation.expect("refunded if it has ended", refundsOf(customer), status === "canceled" ? [900] : []);
    },
  };
};

const returnsPack: Story = async ({ simulation, cloud, buy, call, race, first, refundsOf }) => {
  const customer = await buy("bob", "pack");
  // The first 100 are the default product's. Under half of the pack is left, so Stripe would allow a second refund.
  await call("/v1/usage/api-calls/consume", { customerId: "bob", amount: 900, idempotencyKey: "spend" });
  const path = `/v1/purchases/${(await first("purchases", "bob")).id}/refunds`;
  return {
    act: () =>
      Promise.all(simulation.dice.times(1, 2, (n) => race(path, { idempotencyKey: `key ${n}`, mode: "prorated" }))),
    async check() {
      simulation.expect("the pack's refunds", refundsOf(customer), [1000]);
      simulation.expect("its credits", (await cloud.observe("/v1/usage/api-calls/balance?customerId=bob")).balance, 0);
    },
  };
};

const leavesWithOverage: Story = async ({
  simulation,
  stripe,
  cloud,
  buy,
  call,
  race,
  first,
  invoicesOf,
  refundsOf,
}) => {
  const customer = await buy("cy", "pro");
  await call("/v1/usage/api-calls/settings", { customerId: "cy", overageEnabled: true });
  await call("/v1/usage/api-calls/consume", { customerId: "cy", amount: 12_001, idempotencyKey: "spend" });
  const { id } = await first("subscriptions", "cy");
  return {
    act: () => race(`/v1/subscriptions/${id}/refunds`, { idempotencyKey: "goodbye" }),
    async check() {
      const { ended_at, items } = stripe.all("subscription").find((each) => each.customer === customer);
      const { current_period_start: start, current_period_end: end } = items.data[0];
      simulation.expect("the unused time's refunds", refundsOf(customer), [
        Math.floor((3000 * (end - ended_at)) / (end - start)),
      ]);
      const overage = invoicesOf(customer).filter(({ metadata }) => metadata.billhook_overage);
      simulation.expect("the overage invoiced", sum(overage.map(({ total }) => total)), 450);
      const issued = overage.filter(({ status }) => status !== "draft").map((invoice) => invoice.id);
      const { periods } = await cloud.observe("/v1/usage/api-calls/periods?customerId=cy");
      simulation.expect(
        "the period's invoice",
        periods.map(({ invoice }) => invoice?.stripeInvoiceId),
        issued,
      );
    },
  };
};

/** Whatever an outage has held up for hours is under attention. */
async function expectNoSilence({ simulation, cloud }: Shop) {
  const { periods } = await cloud.observe("/v1/usage/api-calls/periods?customerId=cy");
  const waiting = periods.filter(({ invoice }) => invoice?.status !== "invoiced").map(({ id }) => id);
  const { items } = await cloud.observe("/v1/attention");
  const listed = items.filter(({ kind }) => kind === "overage_unbilled").map(({ subjectId }) => subjectId);
  simulation.expect("unbilled periods under attention", listed, waiting);
}

export const runWith = (tamper: Tamper): Run =>
  scenario(async (simulation) => {
    const { dice, loop } = simulation;
    const shop = openShop(simulation, tamper);
    const stories = await simulation.finish(() =>
      Promise.all(
        [changesPlan, paysInEveryTab, staysAfterAll, asksOnce, returnsPack, leavesWithOverage].map((story) =>
          story(shop),
        ),
      ),
    );

    const outageMs = dice.pick([0, 0, 40 * MINUTE_MS, 26 * HOUR_MS, 50 * HOUR_MS]);
    const downFrom = loop.now + dice.pick([300, 1500, 20_000, 2 * MINUTE_MS]) * dice.random();
    Object.assign(shop.trouble, { until: loop.now + HOUR_MS, downFrom, downUntil: downFrom + outageMs });
    simulation.injectFaults(10 * MINUTE_MS);
    if (outageMs > DAY_MS) loop.after(20 * HOUR_MS, () => expectNoSilence(shop));
    let finished = 0;
    for (const { act } of stories) simulation.sometime(200, () => act().then(() => finished++));
    await simulation.passTime(outageMs + DAY_MS);
    shop.sendEvents();
    await simulation.comeToRest();

    simulation.expect("stories finished", finished, stories.length);
    for (const { check } of stories) await check();
    const { items } = await shop.cloud.observe("/v1/attention");
    simulation.expect(
      "attention",
      items.map(({ kind, detail }) => `${kind} ${detail}`),
      [],
    );
  });

export const run = runWith((handle) => handle);
