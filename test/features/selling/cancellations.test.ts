import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it, vi } from "vitest";
import { DAY, FREE, MINUTE, PRO, read } from "../../support/billhook.ts";
import { HOUR, MAY, openShop, refusal, subscribed } from "./shop.ts";

describe("a cancellation", () => {
  it("keeps access to the period's end", async () => {
    const { billhook, post, change, access, charges } = await subscribed("pro");
    expect((await post("/v1/subscriptions/cancel")).body).toMatchObject({
      status: "active",
      cancelAtPeriodEnd: true,
      cancelsAt: MAY,
    });
    const urls = { successUrl: "https://app.example.com", cancelUrl: "https://app.example.com" };
    expect(await post("/v1/checkout", { productKey: "pro", ...urls })).toMatchObject(refusal(409, "resume"));
    expect(await change("starter")).toMatchObject(refusal(409, "resume"));
    expect(await change("pro", { interval: "year" })).toMatchObject(refusal(409, "resume"));
    expect(await access()).toEqual(PRO);
    await billhook.skip(21 * DAY);
    expect([await access(), charges()]).toEqual([FREE, [3000]]);
    expect(await post("/v1/subscriptions/resume")).toMatchObject(refusal(409, "has ended"));
  });

  it.each([[{ cancel_at_period_end: true }], [{ cancel_at: Date.parse(MAY) / 1000 }]])(
    "set as %j is withdrawn",
    async (ending) => {
      const { billhook, stripe, id, post, access } = await subscribed("pro");
      await stripe.client().subscriptions.update(id, ending);
      expect((await post("/v1/subscriptions/resume")).body).toMatchObject({
        cancelAtPeriodEnd: false,
        cancelsAt: null,
      });
      await billhook.skip(21 * DAY);
      expect(await access()).toEqual(PRO);
    },
  );

  it("that Stripe left unanswered can be repeated at once, and cannot land after the resume that follows", async () => {
    const { billhook, stripe, post, subscription } = await subscribed("pro");
    const late = [];
    const slow = stripe.client(RESTRICTED_KEY, async ({ method }, send) => {
      if (method === "GET" || late.push(send) > 1) return send();
      throw new Error("timed out");
    });
    vi.spyOn(billhook.system.context, "stripe").mockResolvedValue(slow);
    const statuses = [];
    for (const route of ["cancel", "cancel", "resume"])
      statuses.push((await post(`/v1/subscriptions/${route}`)).status);
    await late[0]();
    await billhook.skip(MINUTE);
    statuses.push((await post("/v1/subscriptions/resume")).status);
    expect([statuses, (await subscription()).cancelsAt]).toEqual([[503, 200, 503, 200], null]);
  });

  it("now succeeds when an earlier try reaches Stripe just ahead of it", async () => {
    const { stripe, id, post } = await subscribed("pro");
    stripe.after = () => {
      stripe.after = () => {};
      return stripe.client().subscriptions.cancel(id);
    };
    expect(await post("/v1/subscriptions/cancel", { when: "now" })).toMatchObject({
      status: 200,
      body: { status: "canceled" },
    });
  });

  it("now can be repeated, and never takes a second subscription with it", async () => {
    const { billhook, buy, post, id, access } = await subscribed("pro");
    await buy("extra-seat");
    await billhook.skip(MINUTE);
    expect((await post("/v1/subscriptions/cancel", { when: "now" })).body).toMatchObject({
      planKey: "pro",
      status: "canceled",
    });
    expect(await post("/v1/subscriptions/cancel", { when: "now" })).toMatchObject(refusal(409, "subscriptionId"));
    expect((await post("/v1/subscriptions/cancel", { when: "now", subscriptionId: id })).status).toBe(200);
    expect(await access()).toEqual({ ...FREE, seats: 2 });
  });
});

it("refuses what it cannot do, with the remedy, and logs none of it as a change", async () => {
  const { billhook, stripe, id, change, buy } = await subscribed("starter");
  await buy("starter", { customerId: "bob" });
  for (const [planKey, fields, status, text] of [
    ["nothing", {}, 404, "no product"],
    ["free", {}, 400, "/v1/subscriptions/cancel"],
    ["pack", {}, 400, "/v1/checkout"],
    ["extra-seat", {}, 409, "/v1/checkout"],
    ["enterprise", {}, 409, "contract"],
    ["pro", { customerId: "nobody" }, 409, "/v1/checkout"],
    ["pro", { customerId: "bob", subscriptionId: id }, 404, "no subscription"],
    ["pro", { prorationDate: Date.parse(MAY) / 1000 - 60 }, 400, "prorationDate"],
    ["pro", { quantity: 2 }, 400, "per_seat"],
    ["starter", { quantity: 2 }, 400, "per_seat"],
    ["pro", { seats: 2 }, 400, "seats"],
  ]) {
    expect(await change(planKey, fields)).toMatchObject(refusal(status, text));
  }
  stripe.keys.set(RESTRICTED_KEY, ["Subscriptions Write"]);
  expect(await change("pro")).toMatchObject(refusal(501, "Subscriptions Write"));
  expect((await read(billhook, "/v1/audit?action=subscription.change")).logs).toEqual([]);
});

it("sells no seats of a plan that has none", async () => {
  const { checkout } = await openShop();
  expect(await checkout("pro", { quantity: 3 })).toMatchObject(refusal(400, "per_seat"));
});

it("leaves a year for a monthly plan only when told to", async () => {
  const { change } = await subscribed("starter", { interval: "year" });
  expect(await change("team")).toMatchObject(refusal(400, "no yearly price"));
  expect((await change("team", { interval: "month" })).body).toMatchObject({ planKey: "team" });
});

describe("a downgrade that waited when the subscription was cancelled", () => {
  async function cancelled({ from = {}, to = { planKey: "starter" } as object } = {}) {
    const shop = await subscribed("pro", from, { stripeApi: { webhooks: false } });
    await shop.post("/v1/subscriptions/change", to);
    await shop.post("/v1/subscriptions/cancel");
    const { url } = (await shop.post("/v1/portal", { returnUrl: "https://app.example.com" })).body;
    const renewInPortal = () => fetch(url, { method: "POST", body: `subscription=${shop.id}`, redirect: "manual" });
    async function pass(ms: number) {
      await shop.billhook.skip(ms);
      for (const _ of [1, 2]) await shop.billhook.send();
    }
    return { ...shop, renewInPortal, pass };
  }

  it("comes back with a resume, however often and late that is repeated", async () => {
    const { post, pass, charges } = await cancelled();
    for (const _ of [1, 2]) {
      await pass(DAY);
      expect((await post("/v1/subscriptions/resume")).body.scheduledChange).toMatchObject({ planKey: "starter" });
    }
    await pass(21 * DAY);
    expect(charges()).toEqual([3000, 900]);
  });

  it.each([
    ["after", DAY],
    ["before", 0],
  ])("comes back from Stripe's portal, %s the cancellation's own events have come", async (_, wait) => {
    const { renewInPortal, pass, subscription, charges } = await cancelled();
    if (wait) await pass(wait);
    await renewInPortal();
    await pass(MINUTE);
    expect((await subscription()).scheduledChange).toMatchObject({ planKey: "starter", effectiveAt: MAY });
    await pass(21 * DAY);
    expect(charges()).toEqual([3000, 900]);
  });

  it.each([
    ["creating", "/v1/subscription_schedules"],
    ["filling in", "/v1/subscription_schedules/sub_sched"],
  ])("comes back although Stripe fails at %s its schedule", async (_, failing) => {
    const { stripe, renewInPortal, pass, charges } = await cancelled();
    await renewInPortal();
    stripe.failure = ({ method, path }) => (method === "POST" && path.startsWith(failing) ? "after" : undefined);
    await pass(MINUTE);
    stripe.failure = () => undefined;
    await pass(HOUR);
    await pass(21 * DAY);
    expect(charges()).toEqual([3000, 900]);
  });

  it.each([
    ["is a draft", {}, 20 * DAY + 10 * MINUTE, [3000, 900, 900]],
    ["is paid", {}, 21 * DAY, [3000, 3000]],
    [
      "of a year is a draft",
      { from: { interval: "year" }, to: { planKey: "pro", interval: "month" } },
      356 * DAY + 10 * MINUTE,
      [30_000, 3000, 3000],
    ],
  ])("is backdated if billhook hears only when the renewal %s", async (_, terms, delay, paid) => {
    const { billhook, stripe, renewInPortal, pass, charges, subscription } = await cancelled(terms);
    await renewInPortal();
    stripe.before = () => 503;
    await billhook.skip(delay);
    stripe.before = () => undefined;
    await pass(0);
    expect(await subscription()).toMatchObject({ scheduledChange: null });
    await pass(32 * DAY);
    expect(charges()).toEqual(paid);
  });

  it("stays away once the customer has asked to keep their plan", async () => {
    const { change, renewInPortal, pass, charges } = await cancelled();
    await renewInPortal();
    await change("pro");
    await pass(MINUTE);
    await pass(21 * DAY);
    expect(charges()).toEqual([3000, 3000]);
  });

  it("is under attention if the key can no longer bring it back", async () => {
    const { stripe, renewInPortal, pass, attention } = await cancelled();
    await pass(MINUTE);
    stripe.keys.set(RESTRICTED_KEY, ["Subscriptions Write"]);
    await renewInPortal();
    await pass(MINUTE);
    expect(await attention()).toMatchObject([{ detail: expect.stringContaining("Subscriptions Write") }]);
  });

  it("comes back if the cancellation broke off halfway", async () => {
    const { billhook, stripe, id, change, post, charges } = await subscribed("pro");
    await change("starter");
    stripe.before = ({ method, path }) => (method === "POST" && path.endsWith(id) ? 503 : undefined);
    expect((await post("/v1/subscriptions/cancel")).status).toBe(503);
    await billhook.skip(HOUR);
    await billhook.skip(21 * DAY);
    expect(charges()).toEqual([3000, 900]);
  });
});
