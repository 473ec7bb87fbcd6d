import { RESTRICTED_KEY, scrambled, seeded, startBillhook } from "billhook/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { eraseCustomer } from "../../../lib/features/erasure/erase.ts";
import { accessOf, credits, DAY, FREE, labels, MINUTE, owned, PRO, read, STARTER } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { watchStore } from "../../support/stored.ts";
import { concernsOf, DAY_SECONDS, jsonFile, lineOf, setUpStripe, stateOf, tie } from "./support.ts";

/** One customer's dealings, of a kind that `n` picks. */
function deal(s, n: number) {
  const id = `user_${n}`;
  const customer = s.customer({ name: `Name ${n}`, ...(n % 3 === 0 && owned(id)) }, "customer.created");
  const subscription = s.subscribe(customer, "price_starter", n % 3 === 1 ? owned(id) : {});
  if (n % 3 === 2) s.subscriptionCheckout(customer, subscription, { client_reference_id: id });
  const invoice = s.invoice(customer, subscription);
  s.finalize(invoice);
  s.wait(1);
  if (n % 5) s.payByCard(invoice);
  else s.failPayment(invoice);
  s.wait(1);
  if (n % 2) s.switchPlan(subscription, "price_pro");
  if (n % 5 === 0) s.update(subscription, { status: "unpaid" });
  if (n % 7 === 0) s.cancel(subscription);
  if (n % 11 === 1 && n % 5) s.dispute(invoice);
  const purchase = s.checkout(customer, credits(id));
  s.wait(1);
  if (n % 4 === 0) s.refund(purchase, 1000);
  if (n % 6 === 1) s.closeDispute(s.dispute(purchase), n % 4 === 1 ? "won" : "lost");
  if (n % 8 === 2) s.change("customer.updated", customer, { email: `${id}@example.com` });
  return id;
}

const subscribed = (events) => events.filter(({ type }) => type !== "invoice.created");
const ofType = (app, type) => app.events().filter((event) => event.type === type);

describe("when a tenth of Stripe's events never arrive", () => {
  async function drill(legacy: boolean, seed: number) {
    const world = await setUpStripe({ legacy, seed, stripeApiKey: undefined });
    const { billhook, s } = world;
    const ids = Array.from({ length: 60 }, (_, n) => deal(s, n));
    // The key comes late, or the hourly catch-up would leave nothing to repair.
    await billhook.advance(5 * MINUTE);
    await billhook.api("POST", "/v1/stripe/connection", { apiKey: RESTRICTED_KEY });
    const events = subscribed(s.take());
    const random = seeded(seed);
    const lost = new Set(events.filter(() => random() < 0.1));
    const arrived = events.filter((event) => !lost.has(event));
    await billhook.send(scrambled(arrived, random), { atOnce: true });

    const whole = await startBillhook({ config, now: billhook.clock.now() });
    onTestFinished(() => whole.close());
    await whole.send(events, { atOnce: true });
    const states = (system) => Promise.all(ids.map((id) => stateOf(system, id)));
    return { ...world, lost, whole, states, expected: await states(whole) };
  }

  it.each([false, true])("reconcile restores the exact state (older API shapes: %s)", async (legacy) => {
    const { billhook, cli, app, lost, whole, states, expected } = await drill(legacy, legacy ? 7 : 8);
    const damaged = await states(billhook);
    expect(damaged).not.toEqual(expected);

    const dry = (await cli("reconcile", "--dry-run", "--json")).json();
    const missed = dry.findings.filter(({ problem }) => problem === "missed").map(({ id }) => id);
    expect(missed.sort()).toEqual([...lost].map(({ id }) => id).sort());
    expect(await states(billhook)).toEqual(damaged);

    const run = await cli("reconcile");
    expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining(`Repaired: missed events ${lost.size},`) });
    expect(await states(billhook)).toEqual(expected);
    expect(await concernsOf(billhook)).toEqual(await concernsOf(whole));
    expect(ofType(app, "purchase.completed")).toHaveLength(60);

    const sent = app.deliveries.length;
    expect((await cli("reconcile")).stdout).toContain("billhook agrees with Stripe.");
    expect(app.deliveries).toHaveLength(sent);
  });

  it("the objects restore it, once the Events API has forgotten them", async () => {
    const { billhook, s, cli, app, states, expected } = await drill(false, 9);
    s.wait(31 * DAY_SECONDS);
    const { status, found } = (await cli("reconcile", "--json")).json();
    expect({ status, missed: found.missed }).toEqual({ status: "succeeded", missed: undefined });
    expect(await states(billhook)).toEqual(expected);
    expect(ofType(app, "purchase.completed")).toHaveLength(60);
  });
});

describe("reconcile", () => {
  it("names the fields that differ in a dry run, and stores none of Stripe's data", async () => {
    const { billhook, s, cli, longAgo } = await setUpStripe();
    const subscription = s.subscribe(s.customer({ name: "Ada Private" }), "price_pro", owned("ada"));
    await billhook.send(s.take());
    longAgo(() => s.update(subscription, { status: "unpaid" }));
    const stored = watchStore(billhook);

    const { code, stdout } = await cli("reconcile", "--dry-run");
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`differs +${subscription.id} +status`));
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
    expect(JSON.stringify(await stored())).not.toMatch(/Ada Private|example\.com/);
  });

  it.each([{}, { test_clock: "clock_1" }])("settles a tie with Stripe (%o)", async (fields) => {
    const { billhook, s, cli } = await setUpStripe();
    const subscription = s.subscribe(s.customer(), "price_pro", { ...owned("ada"), status: "incomplete", ...fields });
    tie(s, subscription);
    await billhook.send(s.take());
    expect(await concernsOf(billhook)).toEqual([`undecided ${subscription.id}`]);

    expect((await cli("reconcile")).code).toBe(0);
    expect(await concernsOf(billhook)).toEqual([]);
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
  });

  it.each([0, -DAY, DAY])("lets no slow read overwrite a newer event, with Stripe's clock %i ms off", async (skew) => {
    const { billhook, stripe, s, cli } = await setUpStripe();
    stripe.now = () => billhook.clock.now() + skew;
    s.now = stripe.now() / 1000 - 100;
    const subscription = s.subscribe(s.customer(), "price_pro", owned("ada"));
    for (const { id } of s.take()) stripe.unlisted.add(id);
    stripe.after = async ({ path }) => {
      if (path !== "/v1/subscriptions") return;
      s.now = Math.floor(stripe.now() / 1000);
      s.switchPlan(subscription, "price_starter");
      await billhook.clock.advance(7000, async () => {});
    };

    expect((await cli("reconcile")).code).toBe(0);
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
    await billhook.send(s.take());
    expect(await accessOf(billhook, "ada")).toEqual(STARTER);
  });

  it("treats what is older than billhook as history, unless told since when", async () => {
    const { billhook, s, cli, app, longAgo } = await setUpStripe();
    longAgo(() => {
      const customer = s.customer(owned("ada"), "customer.created");
      s.subscribe(customer, "price_pro");
      s.checkout(customer, credits("ada"));
    });
    await cli("reconcile");
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
    expect(app.events()).toEqual([]);

    await cli("reconcile", "--since", new Date(billhook.clock.now() - 11 * DAY).toISOString().slice(0, 10));
    expect(await accessOf(billhook, "ada")).toEqual({ ...PRO, calls: 11_000 });
    expect(labels(app.events())).toContain("purchase.completed");
  });

  it("grants a missed purchase, though told to start after it", async () => {
    const { billhook, s, cli, pass } = await setUpStripe();
    await pass(MINUTE);
    s.checkout(s.customer(), credits("ada"));
    s.take();
    await pass(5 * MINUTE);
    await cli("reconcile", "--since", new Date(billhook.clock.now()).toISOString());
    expect((await accessOf(billhook, "ada")).calls).toBe(1100);
  });

  it("refuses to reach back over a backfill, whose opening balances cover those credits", async () => {
    const { billhook, s, cli, longAgo } = await setUpStripe();
    longAgo(() => s.checkout(s.customer(), credits("ada")));
    await cli("backfill", "--balances", jsonFile([{ customerId: "ada", key: "api-calls", credits: 5 }]));
    expect(await cli("reconcile", "--since", "11d")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("twice"),
    });
    expect((await accessOf(billhook, "ada")).calls).toBe(105);
  });

  it("sees no difference in a new draft, an invoice's fresh links or a failed debit", async () => {
    const { billhook, s, cli } = await setUpStripe();
    const customer = s.customer(owned("ada"), "customer.created");
    s.invoice(customer, null);
    const invoice = s.invoice(customer, null);
    s.finalize(invoice);
    const debit = s.checkout(customer, { ...credits("ada"), payment_status: "unpaid" });
    s.wait();
    s.emit("checkout.session.async_payment_failed", debit);
    await billhook.send(subscribed(s.take()));
    invoice.hosted_invoice_url += "?fresh";

    expect((await cli("reconcile", "--json")).json()).toMatchObject({ status: "succeeded", findings: [] });
  });

  it("places a purchase whose line items could not be fetched when it came", async () => {
    const { billhook, stripe, s, cli } = await setUpStripe();
    const session = s.checkout(s.customer(owned("ada"), "customer.created"));
    stripe.before = () => 403;
    await billhook.send(s.take());
    expect(await accessOf(billhook, "ada")).toEqual(FREE);

    stripe.before = () => undefined;
    stripe.lineItems.set(session.id, [lineOf("price_x", 1, { lookup_key: "lifetime" })]);
    await cli("reconcile");
    expect(await accessOf(billhook, "ada")).toMatchObject({ exports: true });
    expect((await read(billhook, "/v1/purchases?customerId=ada")).purchases).toMatchObject([
      { productKey: "lifetime" },
    ]);
  });

  it("brings back nothing of an erased customer", async () => {
    const { billhook, s, cli, pass } = await setUpStripe();
    const customer = s.customer({ ...owned("ada"), name: "Ada Private" }, "customer.created");
    const stored = watchStore(billhook);
    s.finalize(s.invoice(customer, s.subscribe(customer, "price_pro")));
    s.checkout(customer, credits("ada"));
    await billhook.send(subscribed(s.take()));
    await eraseCustomer(billhook.system.context, "ada");
    await pass(20 * MINUTE);
    expect(JSON.stringify(await stored())).not.toContain("Ada Private");

    expect((await cli("reconcile", "--json")).json()).toMatchObject({ status: "succeeded", findings: [] });
    expect(JSON.stringify(await stored())).not.toContain("Ada Private");
  });
});
