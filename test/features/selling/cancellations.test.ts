import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { DAY, FREE, MINUTE, PRO, read } from "../../support/billhook.ts";
import { MAY, openShop, refusal, subscribed } from "./shop.ts";

describe("a cancellation", () => {
  it("keeps access to the period's end", async () => {
    const { billhook, post, change, access, charges } = await subscribed("pro");
    expect((await post("/v1/subscriptions/cancel")).body).toMatchObject({
      status: "active",
      cancelAtPeriodEnd: true,
      cancelsAt: MAY,
    });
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
