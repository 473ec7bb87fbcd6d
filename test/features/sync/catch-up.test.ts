import { RESTRICTED_KEY, SECRET_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { accessOf, credits, DAY, FREE, labels, MINUTE, owned, PRO, read } from "../../support/billhook.ts";
import { concernsOf, setEnvironment, setUpStripe, tie } from "./support.ts";

const HOUR = 60 * MINUTE;

describe("the hourly catch-up", () => {
  it("fetches missed events and settles ties, in three requests an hour when there is little to list", async () => {
    const { billhook, stripe, s, app, pass } = await setUpStripe();
    await pass(10 * MINUTE);
    tie(s, s.subscribe(s.customer(), "price_pro", { ...owned("bob"), status: "incomplete" }));
    await billhook.send(s.take());
    s.checkout(s.customer(), credits("ada"));
    await pass(45 * MINUTE);
    expect(await accessOf(billhook, "ada")).toEqual(FREE);

    await pass(10 * MINUTE);
    expect(await accessOf(billhook, "ada")).toEqual({ ...FREE, calls: 1100 });
    expect(await concernsOf(billhook)).toEqual([]);

    stripe.requests.length = 0;
    await pass(3 * HOUR);
    expect(stripe.requests).toHaveLength(9);
    expect(labels(app.events()).filter((label) => label === "purchase.completed")).toHaveLength(1);
  });

  it.each([
    ["was canceled", (s, subscription) => s.cancel(subscription), FREE],
    ["was renewed after all", (s, subscription) => s.update(subscription, { cancel_at: null }), PRO],
  ])("asks about a subscription that is suspended as ended, and %s", async (_, change, access) => {
    const { billhook, stripe, s, pass } = await setUpStripe();
    const overdue = s.subscribe(s.customer(), "price_pro", { ...owned("bob"), status: "past_due" });
    const ending = s.subscribe(s.customer(), "price_pro", { ...owned("ada"), cancel_at: s.now + 60 });
    await billhook.send(s.take());
    s.wait();
    change(s, ending);
    s.take();
    stripe.before = () => 503;
    await billhook.skip(31 * DAY);
    await pass(10 * MINUTE);
    expect(await concernsOf(billhook)).toContain(`subscription_suspended ${ending.id}`);

    stripe.before = () => undefined;
    await pass(HOUR);
    expect(await accessOf(billhook, "ada")).toEqual(access);
    expect(await concernsOf(billhook)).toEqual([`subscription_suspended ${overdue.id}`]);
    expect(stripe.requests.filter(({ path }) => path.includes("/subscriptions/"))).toHaveLength(1);
  });

  it("finds an event that Stripe lists only after the run that should have had it", async () => {
    const { billhook, stripe, s, pass } = await setUpStripe();
    await pass(2 * HOUR - 5 * MINUTE);
    s.subscribe(s.customer(), "price_pro", owned("ada"));
    stripe.unlisted.add(s.take()[0].id);
    await pass(30 * MINUTE);
    stripe.unlisted.clear();
    await pass(HOUR);
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
  });

  it("covers all the hours in which Stripe could not be reached, and logs each", async () => {
    const { billhook, stripe, s, pass } = await setUpStripe();
    await pass(2 * MINUTE);
    s.subscribe(s.customer(), "price_pro", owned("ada"));
    stripe.before = () => 503;
    await pass(4 * HOUR + 10 * MINUTE);
    expect(billhook.reports.filter(({ during }) => during === "catch-up")).toHaveLength(4);
    stripe.before = () => undefined;
    await pass(HOUR);
    expect(await accessOf(billhook, "ada")).toEqual(PRO);
  });

  it("leaves alone what happened before billhook was installed", async () => {
    const { billhook, s, app, pass, longAgo } = await setUpStripe();
    longAgo(() => s.checkout(s.customer(), credits("ada")), 1 / 48);
    await pass(2 * HOUR);
    expect((await read(billhook, "/v1/stripe/jobs/catch-up")).job.status).toBe("succeeded");
    expect(app.events()).toEqual([]);
  });

  it.each(["stripe connect", "storing the secrets by hand"])("leaves alone what happened before %s", async (way) => {
    const { billhook, s, cli, pass } = await setUpStripe({ stripeApiKey: undefined });
    const { secrets } = billhook.system.context;
    await secrets.storeStripeSecrets({ webhookSecrets: [] });
    await pass(MINUTE);
    s.checkout(s.customer(), credits("early"));
    await pass(10 * MINUTE);
    setEnvironment({ STRIPE_API_KEY: SECRET_KEY, STRIPE_RESTRICTED_KEY: RESTRICTED_KEY });
    if (way === "stripe connect") await cli("stripe", "connect");
    else await secrets.storeStripeSecrets({ webhookSecrets: ["whsec_pasted"], apiKey: RESTRICTED_KEY });
    await pass(MINUTE);
    s.checkout(s.customer(), credits("late"));
    await pass(HOUR + 2 * MINUTE);
    expect([(await accessOf(billhook, "early")).calls, (await accessOf(billhook, "late")).calls]).toEqual([100, 1100]);
  });

  it("does not count as missed an event that may still be on its way", async () => {
    const { billhook, s, pass } = await setUpStripe();
    await pass(50_000);
    s.customer({}, "customer.created");
    await pass(MINUTE);
    expect((await read(billhook, "/v1/stripe/jobs/catch-up")).job).toMatchObject({ status: "succeeded", applied: 0 });
  });

  it("does not run without a key", async () => {
    const { billhook, pass } = await setUpStripe({ stripeApiKey: undefined });
    await pass(2 * HOUR);
    expect(await read(billhook, "/v1/stripe/jobs/catch-up")).toEqual({ job: null });
  });
});
